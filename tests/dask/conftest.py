import pytest

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="session")
def cluster():
    # By default Dask tries to reach a killed worker for half a minute.
    impatient = {"distributed.p2p.comm.retry.count": 0, "distributed.comm.timeouts.connect": "3s"}
    with (
        dask.config.set(impatient),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as cluster,
    ):
        yield cluster


@pytest.fixture
def client(cluster):
    """Runs a test on two worker processes. Other tests use Dask's local scheduler."""
    with distributed.Client(cluster) as client:
        yield client
