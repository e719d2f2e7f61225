"""Parquet data several times the workers' memory, on a cluster of processes on this machine."""

import os
import shutil
import time
from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np
import pytest

import fastclust as fc
from bench.harness import MIB, THREADS
from bench.peak_memory import peak_bytes
from bench.report import TIMES
from bench.workloads import SEED

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")
pd = pytest.importorskip("pandas")

N_FILES, FILE_ROWS, COLUMNS = 340, 500_000, ["x", "y", "z"]
WORKER_BYTES = 640 * MIB
SIDE, SPACING = 3, 10.0  # the clusters are cubes of side 2 on a cubic lattice
K = SIDE**3
EPS = 0.05  # about 200 neighbours a row
# By default Dask's shuffle buffers, and Arrow's allocator keeps, more than such small workers have.
SMALL_WORKERS = {
    "distributed.p2p.comm.buffer": "16MiB",
    "distributed.p2p.storage.buffer": "16MiB",
    "distributed.nanny.pre-spawn-environ.ARROW_DEFAULT_MEMORY_POOL": "system",
}
FITS = {
    "BIRCH": partial(fc.dask.birch, n_clusters=K),
    "CURE": partial(fc.dask.cure, n_clusters=K),
    "k-means": partial(fc.dask.kmeans, n_clusters=K),
    "ROCK": partial(
        fc.dask.rock,
        n_clusters=K,
        theta=0.9,
        refine=True,
        sample_size=3000,
        read_as=partial(fc.Sets.from_table, bins=dict.fromkeys(COLUMNS, (5, 15))),
    ),
}


def write_file(folder, number):
    """Returns how many rows each cluster got."""
    rng = np.random.default_rng([SEED, number])
    truth = rng.integers(K, size=FILE_ROWS)
    cells = rng.uniform(-1, 1, (3, FILE_ROWS)) + SPACING * np.array(
        np.unravel_index(truth, [SIDE] * 3)
    )
    frame = pd.DataFrame(dict(zip(COLUMNS, cells, strict=True)))
    frame.to_parquet(folder / f"{number:03}.parquet", compression=None, use_dictionary=False)
    return np.bincount(truth, minlength=K)


class Files:
    def __init__(self, folder):
        self.sizes = dask.compute(*(dask.delayed(write_file)(folder, n) for n in range(N_FILES)))
        self.paths = sorted(map(str, folder.iterdir()))

    def frame(self, n_files=N_FILES):
        return dd.read_parquet(self.paths[:n_files])

    def check(self, result, n_files=N_FILES):
        assert result.sizes.tolist() == sorted(sum(self.sizes[:n_files]), reverse=True)


def name_of(n_files):
    return f"parquet-{n_files * FILE_ROWS // 10**6}Mx{len(COLUMNS)}"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    yield Files(folder)
    shutil.rmtree(folder)


@contextmanager
def workers(count, folder):
    with (
        mock.patch.dict(os.environ),  # Dask sets its workers' variables in this process too
        dask.config.set(SMALL_WORKERS | {"temporary-directory": str(folder)}),
        distributed.LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=40,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        started = set(client.nthreads())
        yield client
        assert set(client.nthreads()) == started, "a worker ran out of memory"


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


@pytest.mark.parametrize("job", ["BIRCH", "DBSCAN"])
def test_more_data_than_memory(bench, files, tmp_path, job):
    fit = partial(fc.dask.dbscan, eps=EPS) if job == "DBSCAN" else FITS[job]
    with workers(2, tmp_path):
        seconds, result = timed(lambda: fit(files.frame()))
        files.check(result)
        last = result.labels.blocks[-1].compute()
        assert sorted(np.bincount(last)) == sorted(files.sizes[-1])
    job, data = f"{job} on Dask", name_of(N_FILES)
    bench.figure(job, data, "time on two one-thread workers", seconds, "s")
    on_disk = sum(map(os.path.getsize, files.paths))
    what = f"data over the memory of both workers, {WORKER_BYTES // MIB} MiB each"
    bench.figure(job, data, what, on_disk / (2 * WORKER_BYTES), TIMES, at_least=3)


def test_two_workers(bench, files, tmp_path):
    if THREADS < 2:
        pytest.skip("needs two processors")
    n_files, best = 16, {}
    for count in (1, 2):
        with workers(count, tmp_path):
            FITS["BIRCH"](files.frame(2 * count))  # the workers' imports
            runs = [timed(lambda: FITS["BIRCH"](files.frame(n_files))) for _ in range(2)]
        files.check(runs[0][1], n_files)
        best[count] = min(seconds for seconds, _ in runs)
    what = f"speed of two one-thread workers ({best[2]:.1f} s) over one ({best[1]:.1f} s)"
    bench.figure("BIRCH on Dask", name_of(n_files), what, best[1] / best[2], TIMES, at_least=1.6)


def fit_elsewhere(address, fit, paths, sizes):
    with distributed.Client(address):
        assert fit(dd.read_parquet(paths)).sizes.tolist() == sorted(sizes, reverse=True)


def test_driver_memory(bench, files, tmp_path):
    """The driver is a process of its own. The labels of the added rows alone would take 25 MiB."""
    few, many = 3, 16
    with workers(2, tmp_path) as client:
        for job, fit in FITS.items():
            peaks = [
                peak_bytes(
                    partial(
                        fit_elsewhere,
                        client.scheduler.address,
                        fit,
                        files.paths[:n],
                        sum(files.sizes[:n]),
                    )
                )
                for n in (few, many)
            ]
            what = f"growth of the driver's peak memory from {few * FILE_ROWS:,} rows"
            growth = max(peaks[1] - peaks[0], 0)
            bench.figure(f"{job} on Dask", name_of(many), what, growth, "bytes", at_most=10 * MIB)
