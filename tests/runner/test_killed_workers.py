"""A worker is killed at the worst moments; another finishes the job, and nothing half done shows."""

import csv
import os
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
import requests
from sqlalchemy import func, select

from tests.support.crowd import Crowd
from tests.support.processes import Process, Server, wait_for
from webapp.corpus import corpus
from webapp.db.database import db
from webapp.db.tables.corpus import Item, Post
from webapp.db.tables.sampling import Lineup
from webapp.members import members
from webapp.models import models, training
from webapp.models.queries import predictions
from webapp.runner import job_queue
from webapp.sampling import samples
from webapp.voting import voting

# Runs a job as a worker's child does, and dies by SIGKILL right after a chosen function has returned.
DOOMED = """
import importlib, os, signal, sys
from webapp.installation import open_installation
from webapp.runner import execution

job, place, name = sys.argv[1:]
module = importlib.import_module(place)
original = getattr(module, name)

def fatal(*args, **kwargs):
    original(*args, **kwargs)
    os.kill(os.getpid(), signal.SIGKILL)

setattr(module, name, fatal)
with open_installation().app_context():
    execution.execute(int(job))
"""


def die_after(installation, job, module, function):
    command = [sys.executable, "-c", DOOMED, str(job), module, function]
    assert (
        subprocess.run(command, env=os.environ | installation.as_environment()).returncode == -signal.SIGKILL
    )
    assert job_queue.get(job).status == "running"


def finish_on_a_real_worker(installation, job):
    with Process(installation, "worker") as worker:
        wait_for(lambda: job_queue.get(job).status not in job_queue.ACTIVE, what="the job")
        assert (job_queue.get(job).status, job_queue.get(job).attempt) == ("done", 2), worker.output
    db.session.expire_all()


def count(table):
    return db.session.scalar(select(func.count()).select_from(table))


def live_lineups():
    return db.session.execute(select(Lineup.size, Lineup.scored).where(Lineup.live)).all()


def made_up(number):
    return f"{('lovely', 'dreadful')[number % 2]} plan number {number}"


@pytest.fixture
def tweets(tmp_path):
    with (tmp_path / "tweets.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *((number, made_up(number)) for number in range(300))])
    return tmp_path / "tweets.csv"


@pytest.mark.parametrize(
    "moment", [("webapp.imports.queries.additions", "write"), ("webapp.sampling.strata", "add")], ids=str
)
def test_an_import_survives_its_worker(site, installation, tweets, moment):
    project = site.project()
    member = site.member(project, "ana", "coordinator")
    with tweets.open("rb") as file:
        job = site.api(member).post("/api/v1/projects/study/imports", data={"file": file}).json["id"]
    die_after(installation, job, *moment)
    db.session.expire_all()
    assert count(Post) == 300 and voting.submit(member, [], 1)["state"] == "empty"
    finish_on_a_real_worker(installation, job)
    assert (
        count(Post) == count(Item) == corpus.live_items(project) == len(samples.read(project).item_ids) == 300
    )


@pytest.mark.parametrize(
    "moment", [("webapp.models.fitting", "fit"), ("webapp.sampling.lineups", "put_in_place")], ids=str
)
def test_training_survives_its_worker(site, installation, moment):
    project = site.project(votes="1", repeat_share=0)
    site.add_items(project, [made_up(number) for number in range(200)])
    member = site.member(project, "ana")
    site.label(member, lambda claim: "positive" if "lovely" in claim["text"] else "negative", 60)
    job = training.request(project, None)
    die_after(installation, job, *moment)
    assert models.active(project) is None and len(live_lineups()) == 1
    assert site.label(member, "positive", 2) == 2
    finish_on_a_real_worker(installation, job)
    assert (len(predictions.load(project).item_ids), live_lineups()) == (200, [(138, True)])


@pytest.mark.database("postgres")
def test_two_servers_and_two_workers_share_nothing_but_the_database(site, installation, tweets, tmp_path):
    project = site.project(votes="1", auto_discard=False)
    headers = {"Authorization": f"Bearer {members.token_for(project, 'ana', 'coordinator')}"}
    machines = [replace(installation, data=tmp_path / name) for name in "abcd"]

    def result_of(started):
        def ended():
            job = requests.get(f"{second.url}/api/v1/jobs/{started.json()['id']}", headers=headers).json()
            return job["status"] not in job_queue.ACTIVE and job

        job = wait_for(ended)
        assert job["status"] == "done", job
        return job["result"]

    with (
        Server(machines[0], "--no-worker") as first,
        Server(machines[1], "--no-worker") as second,
        Process(machines[2], "worker"),
        Process(machines[3], "worker"),
    ):
        api = f"{first.url}/api/v1/projects/study"
        result_of(
            requests.post(f"{api}/imports", headers=headers, files={"file": ("t.csv", tweets.read_bytes())})
        )
        with Crowd([first.url, second.url], project, 6) as crowd:
            crowd.join()
        assert crowd.failures == [] and crowd.stored() == crowd.acknowledged
        model = result_of(requests.post(f"{api}/train", headers=headers))["model"]
        assert result_of(requests.post(f"{api}/models/{model}/try", headers=headers, json={"text": "plan"}))[
            "label"
        ]

        cookie = site.client(site.member(project, "ben")).get_cookie("tagvote").value
        for server in (first, second):
            assert requests.get(f"{server.url}/p/study/label", cookies={"tagvote": cookie}).url.endswith(
                "/label"
            )
    files = [path for machine in machines for path in machine.data.rglob("*") if path.is_file()]
    assert {(path.name, path.stat().st_size) for path in files} <= {("waiting.lock", 0)}
