"""Real clusters on loopback."""

import multiprocessing
import os
import signal
import socket
import ssl
import time
from contextlib import suppress
from functools import partial

import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

from labeling.errors import InputError
from tests.cluster.test_files_and_parts import write
from tests.models.made_up import made_up
from tests.support.processes import Process, wait_for
from training import streaming
from training.cluster import connecting
from training.cluster.connecting import connected
from training.cluster.running import run

pytestmark = pytest.mark.database("sqlite")


def square_or_die_once(mark, number):
    if number == 5 and not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number**2


class SlowToSend(int):
    def __reduce__(self):
        time.sleep(0.1)
        return int, (int(self),)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_a_local_cluster_is_private_outlives_a_worker_and_can_be_cancelled(tmp_path, monkeypatch):
    def cancel(share):
        raise InputError("cancelled")

    environment = dict(os.environ)
    with connected(workers=1) as client:
        work = partial(square_or_die_once, tmp_path / "died")
        assert list(run(client, work, range(12))) == [(number, number**2) for number in range(12)]
        assert (tmp_path / "died").exists()
        with pytest.raises(ValueError, match="seven"):
            list(run(client, int, ["seven"]))
        with pytest.raises(InputError, match="cancelled"):
            list(run(client, abs, range(100), cancel))
        monkeypatch.setattr("training.cluster.running._TICK_SECONDS", 0.01)
        assert list(run(client, SlowToSend, [1, 2])) == [(1, 1), (2, 2)]

        worker = psutil.Process(*client.run(os.getpid).values())
        sockets = [each for process in (psutil.Process(), worker) for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        keyless = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        keyless.check_hostname, keyless.verify_mode = False, ssl.CERT_NONE
        address = ("127.0.0.1", int(client.scheduler.address.rpartition(":")[2]))
        with (
            suppress(ssl.SSLError, ConnectionError),
            keyless.wrap_socket(socket.create_connection(address)) as link,
        ):
            assert link.recv(1) == b""  # A client with the keys is greeted.
    assert not is_running(worker) and dict(os.environ) == environment


def sleep_in_a_cluster(mark):
    with connected(workers=1) as client:
        list(run(client, time.sleep, [600], lambda share: mark.touch()))


def test_a_forked_job_that_is_killed_leaves_no_process(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    job = multiprocessing.get_context("fork").Process(target=sleep_in_a_cluster, args=[tmp_path / "started"])
    job.start()
    try:
        wait_for((tmp_path / "started").exists)
        family = psutil.Process(job.pid).children(recursive=True)
    finally:
        job.kill()
        job.join()
    assert family
    wait_for(lambda: not any(map(is_running, family)), what="the workers to end")


def test_ctrl_c_ends_a_command_and_its_workers_and_leaves_no_half_result(study, installation, tmp_path):
    write(tmp_path / "in/a.parquet", text=["zorp"])
    write(tmp_path / "in/b.parquet", text=["lotor miban grax " * 9] * 3_000_000)
    with Process(
        installation, "classify", "study", tmp_path / "in", "-o", tmp_path / "out", "--workers", 1
    ) as run:
        wait_for((tmp_path / "out/a.parquet").exists)
        family = psutil.Process(run.process.pid).children(recursive=True)
        os.killpg(run.process.pid, signal.SIGINT)
        assert run.process.wait(60) == 1
        wait_for(lambda: not any(map(is_running, family)), what="the workers to end")
        assert run.output.endswith("Classifying 2 of 2 files\n\nAborted!\n")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a.parquet"]


@pytest.fixture
def existing(tmp_path):
    """A cluster of someone else's, in this process, whose worker has two threads."""
    options = {"host": "127.0.0.1", "protocol": "tcp", "local_directory": tmp_path / "dask"}
    options |= {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        yield cluster


def test_an_existing_cluster_gives_the_same_results_and_is_left_running(
    study, command, existing, tmp_path, monkeypatch
):
    monkeypatch.setattr(streaming, "PART_ROWS", 7)
    write(tmp_path / "in/a.parquet", text=[f"Ada {text}" for text in made_up(60)[0]])
    joining = ("--scheduler", existing.scheduler_address)
    command("classify", "study", tmp_path / "in", "-o", tmp_path / "here")
    command("classify", "study", tmp_path / "in", "-o", tmp_path / "there", *joining)
    command("classify", "study", tmp_path / "in/a.parquet", "-o", tmp_path / "one.parquet", *joining)
    for name in ("there", "one.parquet"):
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / name), pd.read_parquet(tmp_path / "here"))
    with Client(existing, set_as_default=False) as client:
        (plugins,) = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    assert existing.scheduler.n_tasks >= 10 and not [name for name in plugins if "tagvote" in name]


def test_the_next_command_clears_what_a_killed_one_left_on_a_cluster_and_nothing_else(existing):
    def sent():
        return [name for name in existing.scheduler.worker_plugins if "tagvote" in name]

    address = existing.scheduler_address
    with connected(address) as living:
        with connected(address) as killed:
            going_on, cut_short = run(living, abs, range(-30, 0)), run(killed, abs, range(30))
            next(going_on), next(cut_short)
        wait_for(lambda: killed.id not in existing.scheduler.clients)
        assert len(sent()) == 2
        with connected(address):
            assert len(sent()) == 1
        assert [result for _, result in going_on] == list(range(29, 0, -1))


def test_what_is_wrong_with_an_existing_cluster_is_said(existing, tmp_path, monkeypatch):
    def refusal(address, folder=None):
        with pytest.raises(InputError) as error, connected(address, folder=folder):
            pass
        return str(error.value)

    address = existing.scheduler_address
    assert "cannot read" in refusal(address, tmp_path / "unseen")
    with monkeypatch.context() as patch:
        patch.setattr(connecting, "version", lambda name: "99")
        assert "has Tagvote 0." in refusal(address)
        patch.setattr("importlib.metadata.distributions", lambda **_: iter(()))
        assert "lacks Tagvote" in refusal(address)
    monkeypatch.setattr(connecting, "WAIT_SECONDS", 1)
    existing.scale(0)
    wait_for(lambda: not existing.scheduler.workers)
    assert "has no workers" in refusal(address)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "No Dask scheduler answers" in refusal(f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert "An address looks like" in refusal("tcp://127.0.0.1:port")


def test_losing_the_scheduler_is_said(existing, monkeypatch):
    monkeypatch.setattr(connecting, "WAIT_SECONDS", 1)
    with (
        pytest.raises(InputError, match="scheduler was lost"),
        connected(existing.scheduler_address) as client,
    ):
        for _ in run(client, abs, range(100)):
            existing.close()
