"""Runs scikit-learn's own clustering tests with fastclust's estimators in place of its classes.

It counts, by class, the cases that fit one of them, and lists those that fail.
"""

import functools
import os
import sys
import tempfile
from collections import Counter
from typing import Any

import pytest
import sklearn.cluster

from fastclust import estimators

MODULES = {
    "DBSCAN": "test_dbscan",
    "KMeans": "test_k_means",
    "Birch": "test_birch",
    "AgglomerativeClustering": "test_hierarchical",
}


class Tally:
    """A pytest plugin."""

    def __init__(self) -> None:
        self.fitted: str | None = None
        self.counts: Counter[tuple[str, str]] = Counter()
        self.failures: list[str] = []

    def watch(self, cls: Any, method: str) -> None:
        original = getattr(cls, method)

        @functools.wraps(original)
        def noted(*arguments: Any, **options: Any) -> Any:
            self.fitted = self.fitted or cls.__name__
            return original(*arguments, **options)

        setattr(cls, method, noted)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" and self.fitted:
            self.counts[self.fitted, report.outcome] += 1
            if report.failed:
                cause = report.longrepr.reprcrash.message.splitlines()[0]
                self.failures.append(f"{report.head_line}: {cause:.120}")
        self.fitted = None


def main() -> None:
    tally = Tally()
    for name in MODULES:
        cls = getattr(estimators, name)
        for method in {"fit", "partial_fit"} & set(dir(cls)):
            tally.watch(cls, method)
        # Its own module too, whose functions, such as `dbscan`, make an estimator.
        for module in (sys.modules[getattr(sklearn.cluster, name).__module__], sklearn.cluster):
            setattr(module, name, cls)
    os.environ["SKLEARN_RUN_FLOAT32_TESTS"] = "1"
    modules = [f"sklearn.cluster.tests.{module}" for module in MODULES.values()]
    with tempfile.NamedTemporaryFile(suffix=".ini") as no_settings:
        options = ["-c", no_settings.name, "-p", "no:cacheprovider", "-qq", "--tb=line", "-rN"]
        pytest.main([*options, "--no-summary", "--pyargs", *modules], plugins=[tally])
    print(*tally.failures, sep="\n", end="\n\n")
    for name in MODULES:
        print(f"{name}: {tally.counts[name, 'passed']} pass, {tally.counts[name, 'failed']} fail")


if __name__ == "__main__":
    main()
