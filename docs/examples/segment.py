"""Segment generated shopping baskets, or the rows of a CSV file, and print the segments."""

import argparse
import sys
import warnings

import fastclust as fc


def read_table(options: argparse.Namespace) -> fc.Sets:
    import pandas as pd

    table = pd.read_csv(options.file, sep=options.sep, skiprows=options.skip_rows)
    if len(table.columns) == 1 or table.columns[1].startswith("Unnamed"):
        raise ValueError(
            f"the header reads as just {table.columns[0]!r}: name the separator with --sep, or "
            "skip the lines above the header with --skip-rows"
        )
    table = table.drop(columns=options.drop).dropna(how="all").dropna(how="all", axis=1)
    return fc.Sets.from_table(table, missing=options.missing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a UTF-8 CSV file with a header")
    parser.add_argument("-k", "--clusters", type=int, default=5, help="how many segments (5)")
    parser.add_argument("--sep", default=",", help="the separator (a comma)")
    parser.add_argument("--skip-rows", type=int, default=0, help="lines above the header")
    parser.add_argument("--drop", nargs="+", default=[], metavar="COLUMN", help="leave these out")
    parser.add_argument("--missing", nargs="+", default=[], metavar="MARK", help="such as '?'")
    options = parser.parse_args()
    sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"

    try:
        if options.file:
            data = read_table(options)
        else:
            data, _ = fc.datasets.make_baskets(20_000, options.clusters)
        result = fc.rock(data, options.clusters)
    except (OSError, KeyError, ValueError) as error:
        sys.exit(f"can't segment {options.file or 'the baskets'}: {error}")
    print(result, result.describe(), sep="\n\n")


if __name__ == "__main__":
    main()
