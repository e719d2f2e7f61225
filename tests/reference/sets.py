"""Reading and describing sets, one cell at a time."""

import math
from collections import Counter
from fractions import Fraction
from itertools import pairwise


def named(sets):
    """The rows of a `Sets` as sets of item names."""
    return [set(row) for row in sets]


def numbered(rows):
    """`ItemRows` as lists of item numbers, which must also pass their own checks."""
    rows._validate()
    return [rows.indices[start:end].tolist() for start, end in pairwise(rows.indptr)]


def table_items(rows):
    """Item numbers of a table of categories: by column, then by rising value."""
    cells = [
        [(column, value) for column, value in enumerate(row) if value == value] for row in rows
    ]
    return basket_items(cells)


def basket_items(baskets):
    order = {item: number for number, item in enumerate(sorted(set().union(*baskets)))}
    return [sorted({order[item] for item in basket}) for basket in baskets]


def series_items(series):
    return [
        [
            3 * step + (0 if after < before else 1 if after == before else 2)
            for step, (before, after) in enumerate(pairwise(row))
            if not math.isnan(before + after)
        ]
        for row in series
    ]


def ancestors(item, taxonomy):
    return {taxonomy[item]} | ancestors(taxonomy[item], taxonomy) if item in taxonomy else set()


def item_scores(rows, members):
    """(support, lift, score) of each item that may describe the cluster."""
    overall = Counter(item for row in rows for item in row)
    inside = Counter(item for member in members for item in rows[member])
    supports = {item: Fraction(count, len(members)) for item, count in inside.items()}
    lifts = {item: supports[item] / Fraction(overall[item], len(rows)) for item in inside}
    raised = {i: supports[i] * math.log(lift) for i, lift in lifts.items() if lift > 1}
    scores = raised or supports
    return {i: (float(supports[i]), float(lifts[i]), float(score)) for i, score in scores.items()}


def likeness(rows, members, row, weights):
    """The row's mean intersection with the members, over its mean union."""
    own = set(rows[row])
    shared = sum(weights[item] for other in members for item in own & set(rows[other]))
    either = sum(weights[item] for other in members for item in own | set(rows[other]))
    return shared / either if shared else 0
