import numpy as np
import pytest

from fastclust._base import parameters as p


def test_numpy_scalars_become_plain_values():
    checked = [
        p.check_integer(np.uint8(3), "k"),
        p.check_real(np.float32(0.5), "eps"),
        p.check_real(2, "eps"),
        p.check_flag(np.True_, "flag"),
        p.check_choice(np.str_("a"), "method", ["a", "b"]),
    ]
    assert checked == [3, 0.5, 2.0, True, "a"]
    assert list(map(type, checked)) == [int, float, float, bool, str]


@pytest.mark.parametrize("value", [2.0, "2", None, True, np.True_, [2]])
def test_an_integer_is_not_guessed_from_another_type(value):
    with pytest.raises(TypeError, match="k must be an integer"):
        p.check_integer(value, "k")


@pytest.mark.parametrize(("value", "bound"), [(0, "at least 1"), (2**31, "at most 2147483647")])
def test_integer_bounds(value, bound):
    with pytest.raises(ValueError, match=f"k must be {bound}, not {value}"):
        p.check_integer(value, "k")


@pytest.mark.parametrize("value", [-1e-9, np.nan, np.inf, 10**400])
def test_a_real_is_finite_and_in_range(value):
    with pytest.raises(ValueError, match="eps must be at least 0 and finite"):
        p.check_real(value, "eps")


def test_real_bounds_are_included_unless_above():
    assert [p.check_real(value, "theta", 0, 1) for value in (0, 1)] == [0, 1]
    with pytest.raises(ValueError, match="theta must be above 0 and at most 1, not 0"):
        p.check_real(0, "theta", 0, 1, above=True)


@pytest.mark.parametrize("value", ["1", None, True, 1j])
def test_a_real_is_not_guessed_from_another_type(value):
    with pytest.raises(TypeError, match="eps must be a number"):
        p.check_real(value, "eps")


def test_flags_choices_and_cluster_counts_name_the_fault():
    with pytest.raises(TypeError, match="refine must be True or False, not 'no'"):
        p.check_flag("no", "refine")
    with pytest.raises(ValueError, match=r"method must be one of 'a', 'b', not \['a'\]"):
        p.check_choice(["a"], "method", {"a": 1, "b": 2})
    assert p.check_n_clusters(4, 4) == 4
    with pytest.raises(ValueError, match="n_clusters is 5, but the number of rows is only 4"):
        p.check_n_clusters(5, 4)


def test_threads(monkeypatch):
    monkeypatch.setattr(p, "default_threads", lambda: 7)
    assert [p.check_threads(n) for n in (None, -1, 1, 64)] == [7, 7, 1, 64]
    for wrong in (0, -2, 10**6):
        with pytest.raises(ValueError, match="n_threads must be"):
            p.check_threads(wrong)


@pytest.mark.parametrize(
    ("memory", "expected"),
    [
        (None, 4000),
        (1000, 1000),
        (2e9, 2 * 10**9),
        ("500MB", 500 * 10**6),
        (" 1.5 GiB ", 3 * 2**29),
        ("80kb", 80_000),
        ("2G", 2 * 10**9),
        ("64 B", 64),
        (1e30, 2**62),
    ],
)
def test_memory_sizes(memory, expected, monkeypatch):
    monkeypatch.setattr(p, "usable_memory", lambda: 8000)
    assert p.check_memory(memory) == expected


@pytest.mark.parametrize("memory", ["", "lots", "-1GB", "1,5GB", "5iB", "0MB", 0, 0.5, np.nan])
def test_unclear_memory_sizes_are_refused(memory):
    with pytest.raises(ValueError, match="memory must be"):
        p.check_memory(memory)


def test_random_state():
    def draw(state):
        return p.check_random_state(state).integers(2**62)

    assert draw(3) == draw(np.int64(3)) == draw(np.random.default_rng(3)) != draw(4)
    assert draw(np.random.RandomState(3)) == draw(np.random.RandomState(3))
    assert draw(None) != draw(None)
    with pytest.raises(ValueError, match="random_state must be at least 0"):
        draw(-1)
