"""Acknowledged votes are never lost or doubled, and the system recovers by itself."""

import os
import random
import resource
import signal
import time
from dataclasses import replace

import psutil
import pytest
import requests
from sqlalchemy.exc import OperationalError

from tests.support import postgres
from tests.support.crowd import Crowd
from tests.support.processes import Process, Server, wait_for
from tests.support.site import Site
from webapp.config import Settings
from webapp.db.database import db
from webapp.db.query import Query
from webapp.installation import close_installation, open_installation
from webapp.runner import execution, job_queue


def more_votes(crowd, count=10):
    goal = len(crowd.acknowledged) + count
    wait_for(lambda: len(crowd.acknowledged) >= goal, what="more votes")


def family(server):
    leader = psutil.Process(server.process.pid)
    return [leader, *leader.children(recursive=True)]


def worker_answers(project):
    job = execution.request("settle", project)
    return wait_for(lambda: job_queue.get(job).status == "done", what="a worker")


@pytest.mark.database("sqlite")
def test_killing_the_server_twenty_times_loses_and_doubles_nothing(site, server):
    project = site.project(votes="5", items=2000, auto_discard=False)
    rng = random.Random(0)
    with Crowd([server.url], project, 6) as crowd:
        for _ in range(20):
            more_votes(crowd)
            time.sleep(rng.random() / 20)
            server.kill()
            server.start()
        more_votes(crowd)
    assert crowd.failures and all(
        isinstance(failure, requests.RequestException) for failure in crowd.failures
    )
    assert crowd.stored() == crowd.acknowledged


def test_labelling_and_jobs_go_on_after_postgresql_crashes(postgres_server, tmp_path):
    with postgres.Cluster(durable=True) as cluster:
        installation = Settings(tmp_path, cluster.new_database())
        app = open_installation(installation)
        with app.app_context(), Server(installation) as server:
            project = Site(app).project(votes="5", items=1000, auto_discard=False)
            with Crowd([server.url], project, 4) as crowd:
                more_votes(crowd)
                cluster.crash()
                assert requests.get(f"{server.url}/healthz", timeout=30).status_code == 503
                cluster.start()
                more_votes(crowd, 30)
            assert {failure.response.status_code for failure in crowd.failures} == {503}
        with app.app_context():
            assert crowd.stored() == crowd.acknowledged
        close_installation(app)


@pytest.mark.database("sqlite")
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Filling the disk is imitated on Linux only.")
def test_a_full_disk_refuses_votes_truthfully_and_takes_them_later(site, server):
    def limit_files_to(size):
        for process in family(server):
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    project = site.project(votes="5", items=1000, auto_discard=False)
    with Crowd([server.url], project, 3) as crowd:
        more_votes(crowd)
        limit_files_to(8192)
        wait_for(lambda: all(annotator.failures for annotator in crowd.annotators))
        assert crowd.stored() == crowd.acknowledged
        limit_files_to(resource.RLIM_INFINITY)
        more_votes(crowd)
    assert all("disk is full" in failure.response.json()["error"]["message"] for failure in crowd.failures)
    assert crowd.stored() == crowd.acknowledged


@pytest.mark.database("sqlite")
def test_serve_replaces_its_dead_processes_and_stops_them_all_cleanly(site, server):
    project = site.project(items=1)
    wait_for(lambda: len(family(server)) == 4, what="two web processes and a worker")
    for child in family(server)[1:]:
        os.kill(child.pid, signal.SIGKILL)
    assert worker_answers(project)
    assert requests.get(f"{server.url}/healthz", timeout=30).ok
    running = family(server)
    server.process.terminate()
    assert server.process.wait(30) == 0
    assert not any(process.is_running() for process in running)
    assert "Traceback" not in server.output


@pytest.mark.database("sqlite")
def test_a_port_in_use_gets_one_clear_message(server, cli):
    done = cli("serve", "--port", server.url.rpartition(":")[2], expect=1)
    assert done.stderr.startswith("Error: Cannot listen on") and done.stderr.count("\n") == 1


@pytest.mark.database("postgres")
def test_jobs_run_whatever_the_database_url_holds(site, installation):
    url = installation.database_url.replace("tagvote@", "tagvote:a%20b@") + "&options=-c%20lock_timeout%3D9s"
    with Process(replace(installation, database_url=url), "worker"):
        assert worker_answers(site.project(items=1))


@pytest.mark.database("postgres")
def test_a_connection_that_breaks_under_a_clicks_statement_can_be_rolled_back(site):
    with pytest.raises(OperationalError):
        Query("SELECT pg_terminate_backend(pg_backend_pid())").rows()
    db.session.rollback()
    assert site.project().id
