from tests.interpreter import run_python

PROGRAM = """
import time, numpy
start = time.perf_counter()
import fastclust
print(time.perf_counter() - start)
"""


def test_import_time(bench):
    seconds = min(float(run_python("-c", PROGRAM)) for _ in range(5))
    bench.figure("`import fastclust`", "after NumPy", "time", seconds, "s", at_most=0.03)
