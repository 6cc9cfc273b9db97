import pytest
from distributed import LocalCluster

from tests.support.folders import Folder


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """A thread of this process, which starts at once. `test_killed_runs` has real workers."""
    options = {"host": "127.0.0.1", "protocol": "tcp", "local_directory": tmp_path_factory.mktemp("dask")}
    options |= {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def folder(tmp_path, scheduler):
    return Folder(tmp_path / "posts", scheduler)
