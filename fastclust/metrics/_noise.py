"""How the measures without ground truth read labels and treat noise."""

from typing import Any, Literal, TypeAlias

from fastclust._inputs.labels import Groups, read_labels
from fastclust._inputs.parameters import check_choice

Noise: TypeAlias = Literal["omit", "singletons"]


def read_clusters(labels: Any, n_rows: int, noise: Noise, at_least: int = 1) -> Groups:
    check_choice(noise, "noise", ("omit", "singletons"))
    groups = read_labels(labels, n_rows)
    if noise == "singletons":
        groups = groups.with_singletons()
    if len(groups) == 0:
        raise ValueError("labels has no cluster to score: every row is noise")
    if len(groups) < at_least:
        raise ValueError("labels has only one cluster, noise aside, and this measure needs two")
    return groups
