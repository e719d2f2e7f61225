"""Nearly all of the time here is the peer's."""

from bench.harness import Bench
from bench.test_hdbscan import beside_the_tree_alone
from bench.workloads import real_vectors, workload


def test_sentences(bench: Bench, data_dir):
    beside_the_tree_alone(bench, "sentences", real_vectors(data_dir, "sentences"), 15)


def test_topics(bench: Bench):
    beside_the_tree_alone(bench, "topics-20kx384", workload("topics-20kx384")["X"], 15)
