"""The demo names what is wrong with a file, and its advice works."""

import runpy

import pytest

from tests.interpreter import ROOT

ROWS = "town,plan,spend\n" + "Ayr,free,1\nBath,gold,9\n" * 10


@pytest.fixture
def segment(tmp_path, monkeypatch, capsys):
    def run(text, *options):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        monkeypatch.setattr(
            "sys.argv", ["segment.py", str(tmp_path / "table.csv"), "-k2", *options]
        )
        monkeypatch.setattr("warnings.formatwarning", None)  # so that the demo's own is undone
        runpy.run_path(ROOT / "docs/examples/segment.py", run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("above", "below"), [("Sales, May\n\n", ""), ("Sales,,\nitem 1,item 2\n", "Total,20\n")]
)
def test_lines_around_the_baskets_are_left_out(above, below, tmp_path, monkeypatch, capsys):
    def run(text):
        (tmp_path / "baskets.txt").write_text(text, encoding="utf-8")
        monkeypatch.setattr("sys.argv", ["groceries.py", str(tmp_path / "baskets.txt"), "2"])
        runpy.run_path(ROOT / "docs/examples/groceries.py")
        return capsys.readouterr()

    baskets = "tea,jam\nale,nuts,dip\n" * 10
    printed, clean = run(above + baskets + below), run(baskets)
    assert printed.out == clean.out
    assert "Sales" in printed.err and not clean.err


@pytest.mark.parametrize(
    ("text", "option", "value"),
    [
        ("Customers\n" + ROWS, "--skip-rows", "1"),
        ("Customers,,\n" + ROWS, "--skip-rows", "1"),
        ("Customers, May\n" + ROWS, "--skip-rows", "1"),
        ("Customers\nMay\n" + ROWS, "--skip-rows", "2"),
        (ROWS + "Total,,\n", "--skip-last", "1"),
        (ROWS + "Summe,,100\n", "--skip-last", "1"),
        (ROWS.replace(",", ";"), "--sep", ";"),
    ],
    ids=["title", "padded title", "title with a comma", "two titles", "total", "sum", "semicolons"],
)
def test_the_demo_names_the_option_that_reads_a_file(segment, text, option, value):
    with pytest.raises(SystemExit, match=option):
        segment(text)
    assert segment(text, option, value) == segment(ROWS)
