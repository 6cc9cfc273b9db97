"""Real workers collect from stand-ins on loopback, and are killed while they do."""

import json
import os
import signal
import threading
import time

import pytest

from labeling.collecting.mastodon_server import TOKEN, TOKEN_HOSTS
from tests.support.collecting import is_stored, shown, texts
from tests.support.jetstream_server import JetstreamServer
from tests.support.mastodon_server import MastodonServer
from tests.support.processes import Process, wait_for
from webapp.collecting import collectors, foreground
from webapp.runner import job_queue, worker


def running():
    return [job for job in job_queue.active(kind=collectors.JOB) if job.status == "running"]


def test_a_killed_collector_resumes_with_no_loss_and_no_doubles(site, installation):
    project, sent, ended = site.project(), [], threading.Event()

    def send():
        while not ended.wait(0.005):
            sent.append(f"Vega, take {len(sent)}")
            network.post(sent[-1])
            network.delete(network.post("About something else"))

    def wait_for_more():
        so_far = len(sent)
        wait_for(lambda: shown(project)["posts"] > so_far, what="new posts")

    with JetstreamServer() as network, Process(installation, "worker") as first:
        collectors.save(project, None, True, "bluesky", server=network.address, keywords="vega")
        wait_for(lambda: network.requests, what="a subscription")
        doomed = network.post("Vega in Zanzibar")
        (sender := threading.Thread(target=send, daemon=True)).start()
        wait_for(texts, what="the inbox to move by itself")
        first.kill()
        network.delete(doomed)
        first.start()
        with Process(installation, "worker"):
            wait_for_more()
            network.hang_up("cut")
            wait_for_more()
            ended.set()
            sender.join()
            wait_for(lambda: shown(project)["posts"] >= len(sent) + 1, what="the last posts")
            assert len(running()) == 1 and len(network.requests) == 3
            assert shown(project)["state"] == "collecting" and shown(project)["posts_a_minute"] > 0
            collectors.pause(project, None, collectors.listed(project)[0])
            wait_for(lambda: not running(), what="the pause")
            foreground.catch_up(project)
            wait_for(lambda: not is_stored("zanzibar"), what="the erasure")
            assert texts() == sorted(sent)
            assert [shown(project)[name] for name in ("posts", "deleted", "gaps")] == [len(sent) + 1, 1, []]

            network.post("Vega, while nobody listens", at=(lost_at := time.time()))
            network.forget()
            network.post("Vega, within the window")
            collectors.resume(project, None, True, collectors.listed(project)[0])
            (gap,) = wait_for(lambda: shown(project)["gaps"], what="the gap")
    assert gap["start"] <= lost_at <= gap["end"] and shown(project)["posts"] == len(sent) + 2


@pytest.mark.database("sqlite")
def test_collectors_take_no_slots_and_end_with_their_worker(site, installation, tmp_path):
    project = site.project()
    for number in range(worker.MOST_RUNNING):
        (folder := tmp_path / f"folder {number}").mkdir()
        collectors.save(project, None, True, "folder", path=str(folder))
    with Process(installation, "worker") as only:
        wait_for(lambda: len(running()) == worker.MOST_RUNNING, what="all collectors")
        (folder / "a.csv").write_text("id,text\n1,A made-up tweet\n")
        assert wait_for(texts, what="a job beside them") == ["A made-up tweet"]
        # At a lower priority, one would keep the clicks waiting whenever the processor is busy.
        assert {os.getpriority(os.PRIO_PROCESS, job.pid) for job in running()} == {os.nice(0)}
        os.kill(only.process.pid, signal.SIGKILL)
        wait_for(lambda: not running(), what="the orphans to end")


@pytest.mark.database("sqlite")
def test_the_command_collects_in_the_foreground_until_it_is_interrupted(site, installation, monkeypatch):
    project, elsewhere = site.project(), site.project("elsewhere")
    with MastodonServer() as server:
        monkeypatch.setenv(TOKEN, "made-up-secret")
        monkeypatch.setenv(TOKEN_HOSTS, server.address)
        server.token = "made-up-secret"
        server.post("Mi #voto", at=time.time() + 60)  # so that the first request finds it
        given = {"server": server.address, "hashtags": ["otro"]}
        collectors.save(elsewhere, None, True, "mastodon", **given)
        arguments = ("mastodon", "--server", server.address, "--hashtag", "voto", "--foreground", "--json")
        with Process(installation, "collect", "study", *arguments) as command:
            wait_for(lambda: server.requests and shown(project)["posts"], what="the post")
            assert [job.project_id for job in running()] == [project.id]
            os.killpg(command.process.pid, signal.SIGINT)
            assert command.process.wait(60) == 0, command.output
            (printed,) = json.loads(command.output[command.output.index("[\n") :])
            assert "secret" in str(server.requests) and "made-up-secret" not in command.output
    assert not is_stored("made-up-secret")
    assert (printed["posts"], printed["waiting"], texts()) == (1, 0, ["Mi #voto"])
