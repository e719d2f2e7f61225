import pickle
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._describe.items import profile_clusters
from fastclust._inputs.sets import read_sets
from tests.reference.sets import item_scores, likeness, numbered

ORDERS = {"a": {"tea", "milk"}, "b": {"tea", "jam"}, "c": {"oil", "milk"}, "d": {"milk"}}


def describe(data, labels, n_clusters=None, n_threads=1, **options):
    n_clusters = max(labels) + 1 if n_clusters is None else n_clusters
    with start_run(n_threads) as run:
        description = profile_clusters(run, read_sets(data, **options), labels, int(n_clusters))
    description._validate()
    return description


@pytest.mark.parametrize("seed", range(12))
def test_against_the_reference(seed):
    rng = np.random.default_rng(seed)
    n_clusters = 1 + seed % 4
    baskets = [set(rng.integers(3 + 4 * seed, size=rng.integers(9)).tolist()) for _ in range(60)]
    sets = read_sets(baskets, item_weights="idf" if seed % 3 == 0 else None)
    labels = rng.integers(-(seed > 0), n_clusters, size=60)
    rows = numbered(sets.rows)
    weights = np.ones(sets.n_items) if sets.rows.weights is None else sets.rows.weights
    description = describe(sets, labels)
    for cluster, profile in enumerate(description):
        members = np.flatnonzero(labels == cluster).tolist()
        assert (profile.size, profile.share) == (len(members), len(members) / 60)
        figures = item_scores(rows, members)
        listed = [item for item in description.items[cluster].tolist() if item >= 0]
        best = sorted((score for *_, score in figures.values()), reverse=True)[:10]
        assert [figures[item][2] for item in listed] == pytest.approx(best)
        assert len(set(listed)) == len(listed)
        for place, (item, shown) in enumerate(zip(listed, profile.items, strict=True)):
            assert shown == (sets.item_names[item], *figures[item][:2])
            assert description.support[cluster, place] == shown.support
            assert description.lift[cluster, place] == shown.lift
        scores = {row: likeness(rows, members, row, weights) for row in members}
        assert scores[profile.typical_row] == pytest.approx(max(scores.values()))
        assert profile.typical_items == sets[profile.typical_row]


def test_many_clusters_and_threads():
    rng = np.random.default_rng(0)
    sets = fc.Sets.from_pairs(np.arange(600_000) // 6, rng.integers(50_000, size=600_000))
    labels = rng.integers(-1, 5000, size=len(sets))
    one, three = (describe(sets, labels, n_threads=count) for count in (1, 3))
    for field in ("sizes", "items", "counts_inside", "counts_overall", "typical_rows"):
        assert np.array_equal(getattr(one, field), getattr(three, field))
    assert np.array_equal(one.counts_overall, np.bincount(sets.rows.indices)[one.items])
    assert repr(one).endswith("... and 4,975 more: see .to_frame()")


def test_printed_form():
    assert repr(describe(ORDERS, [0, 0, 1, -1])).splitlines() == [
        "2 clusters in 4 rows, 1 of them in none (25.0%)",
        "",
        "cluster 0: 2 rows (50.0%)  support    lift",
        "  tea                         100%    2.00",
        "  jam                          50%    2.00",
        "  typical: row 0 (a): milk, tea",
        "",
        "cluster 1: 1 row (25.0%)   support    lift",
        "  oil                         100%    4.00",
        "  milk                        100%    1.33",
        "  typical: row 2 (c): milk, oil",
    ]


def test_wide_letters_line_up_and_long_rows_wrap(monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    common = {f"item {number:02}" for number in range(20)}
    lines = repr(describe([common | {"緑茶", "teas"}, common], [0, 1])).splitlines()
    assert lines[3].replace("teas", "緑茶") == lines[4]
    assert lines[5:8] == [
        "  typical: row 0: teas, 緑茶, item 00, item 01,",
        "    item 02, item 03, item 04, item 05, item 06,",
        "    item 07, item 08, item 09, and 10 more",
    ]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_frames(library):
    frame = describe(ORDERS, [0, 0, -1, -1]).to_frame(library)
    assert type(frame).__module__.startswith(library)
    frame = frame if library == "pandas" else frame.to_pandas()
    assert " ".join(frame) == "cluster size item support lift typical_row typical_id"
    assert frame.to_numpy().tolist() == [[0, 2, "tea", 1, 2, 0, "a"], [0, 2, "jam", 0.5, 2, 0, "a"]]


def test_no_clusters_empty_clusters_and_empty_rows():
    nothing = describe(ORDERS, [-1] * 4)
    assert repr(nothing) == "0 clusters in 4 rows, 4 of them in none (100.0%)"
    assert len(nothing.to_frame()) == 0
    sparse = describe([set(), {1}], [0, 2])
    assert [(c.size, len(c.items), c.typical_row) for c in sparse] == [
        (1, 0, 0),
        (0, 0, -1),
        (1, 1, 1),
    ]
    assert sparse.to_frame()["item"].isna().tolist() == [True, True, False]
    assert "row 0: no items" in repr(sparse) and "row 0: no items" in sparse._repr_html_()


def test_user_text_stays_text():
    text = "<img src=x>&amp;\x1b[2J\n!"
    description = describe(pd.DataFrame({"<b>": [text, "y"]}, index=["<i>", "z"]), [0, 1])
    tags, words = set(), []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), words.append
    parser.feed(description._repr_html_())
    assert tags == {"table", "caption", "tr", "th", "td"}
    shown = r"<b>=<img src=x>&amp;\x1b[2J\n!"
    assert shown in words and f"row 0 (<i>): {shown}" in words
    assert shown in repr(description) and "\x1b" not in repr(description)
    assert description[0].items[0].name == f"<b>={text}"


def test_a_description_pickles():
    description = describe(ORDERS, [0, 0, 1, 1])
    assert list(pickle.loads(pickle.dumps(description))) == list(description)


@pytest.mark.parametrize("labels", [[0, 0, 0], [0, 0, 0, 2], [0, 0, 0, -2], [0, 0, 0, 2**32]])
def test_labels_are_checked(labels):
    with pytest.raises(ValueError, match="labels must give each of 4 rows"):
        describe(ORDERS, labels, 2)
