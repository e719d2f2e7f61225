"""Cluster generated shopping baskets, or the rows of a CSV file, and print the segments."""

import argparse
import math
import re
import sys
import warnings

import pandas as pd

import fastclust as fc

TOTAL = re.compile(r"((grand |sub)?totals?|sum):?", re.IGNORECASE)
ABOVE_HEADER = "name the separator with --sep, or skip the lines above the header with --skip-rows"


def read_table(options: argparse.Namespace) -> pd.DataFrame:
    try:
        table = pd.read_csv(
            options.file,
            sep=options.sep,
            na_values=options.missing,
            skiprows=options.skip_rows,
            skipfooter=options.skip_last,
            engine="python" if options.skip_last else "c",
        ).rename(columns=str.strip)
    except pd.errors.ParserError as error:
        message = f"a line doesn't fit the header ({str(error).strip()}): {ABOVE_HEADER}"
        raise ValueError(f"{message}. For a basket a line, run groceries.py beside this") from error
    has_short_header = not isinstance(table.index, pd.RangeIndex)
    if has_short_header or len(table.columns) == 1 or table.columns[1].startswith("Unnamed"):
        raise ValueError(f"the header reads as just {list(table.columns)!r:.80}: {ABOVE_HEADER}")
    table = table.dropna(how="all").dropna(how="all", axis=1)
    if ends_with_totals(table):
        raise ValueError("the last row holds totals: leave it out with --skip-last 1")
    return table.drop(columns=options.drop)


def ends_with_totals(table: pd.DataFrame) -> bool:
    """Whether the last row alone is called a total, or holds the sum of a column's other cells."""
    for _, cells in table.items():
        above, last = cells.iloc[:-1], cells.iloc[-1]
        if cells.dtype.kind in "if":
            if (above > 0).sum() > 2 and above.min() >= 0 and math.isclose(above.sum(), last):
                return True
        elif TOTAL.fullmatch(str(last).strip()) and not (above == last).any():
            return True
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a UTF-8 CSV file with a header")
    parser.add_argument("-k", "--clusters", type=int, help="how many segments (chosen)")
    parser.add_argument("--sep", default=",", help="the separator (a comma)")
    parser.add_argument("--skip-rows", type=int, default=0, help="lines above the header")
    parser.add_argument("--skip-last", type=int, default=0, help="lines below the last row")
    parser.add_argument("--drop", nargs="+", default=[], metavar="COLUMN", help="leave these out")
    parser.add_argument("--missing", nargs="+", default=[], metavar="MARK", help="such as '?'")
    options = parser.parse_args()
    sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"

    try:
        if options.file:
            data = read_table(options)
        else:
            data, _ = fc.datasets.make_baskets(20_000, options.clusters or 5)
        result = fc.cluster(data, options.clusters)
    except (OSError, KeyError, ValueError) as error:
        sys.exit(f"can't segment {options.file or 'the baskets'}: {error}")
    print(result, result.describe(), sep="\n\n")


if __name__ == "__main__":
    main()
