"""Segments shopping baskets with no tuning: python groceries.py [FILE [SEGMENTS]]

FILE has one basket on each line, with commas between the items, as the Groceries data does.
Without it, the baskets are generated.
"""

import csv
import sys
from collections import Counter

import fastclust as fc


def read_baskets(path: str) -> list[set[str]]:
    with open(path, encoding="utf-8-sig", newline="") as file:
        baskets = [{item.strip() for item in line} - {""} for line in csv.reader(file)]
    baskets = [basket for basket in baskets if basket]
    if not baskets:
        sys.exit(f"{path} is empty")
    if sum(len(basket) > 1 for basket in baskets) <= len(baskets) / 10:
        sys.exit(f"most lines of {path} hold one item: the items must have commas between them")
    # A title, a header or a footer is known by having no item of any other line.
    counts = Counter(item for basket in baskets for item in basket)
    shared = [at for at, basket in enumerate(baskets) if any(counts[item] > 1 for item in basket)]
    if not shared:
        sys.exit(f"no two lines of {path} share an item")
    for line in baskets[: shared[0]] + baskets[shared[-1] + 1 :]:
        print(f"left out {sorted(line)!a:.80}: no other line has these items", file=sys.stderr)
    return baskets[shared[0] : shared[-1] + 1]


try:
    baskets = read_baskets(sys.argv[1]) if sys.argv[1:] else fc.datasets.make_baskets(5000, 8)[0]
    result = fc.rock(baskets, int(sys.argv[2]) if sys.argv[2:] else 8)
except (OSError, ValueError) as error:
    sys.exit(f"can't segment the baskets: {error}")
print(result, result.describe(), sep="\n\n")
