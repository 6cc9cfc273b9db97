"""A job worker: huey's consumer, and a round every few seconds for what nobody asks for by name."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time

from flask import Flask

from webapp.runner import bell, execution
from webapp.runner.registry import KINDS, WATCHERS
from webapp.store import claims, jobs, projects
from webapp.store.database import db, settings

log = logging.getLogger(__name__)

ROUND_SECONDS = 2.0
RING_AGAIN_SECONDS = 10.0
THREADS = 4

_children: set[subprocess.Popen[bytes]] = set()


def work(app: Flask, parent: int | None = None) -> None:
    """Run until told to stop, or until the process `parent` is gone. Unfinished jobs run again later."""
    os.nice(execution.NICENESS)
    with app.app_context():
        consumer = bell.task().huey.create_consumer(
            workers=THREADS, periodic=False, initial_delay=0.05, max_delay=0.4, scheduler_interval=30
        )
    consumer.start()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    while not stop.is_set() and parent in (None, os.getppid()):
        try:
            with app.app_context():
                make_round()
            consumer.check_worker_health()
        except Exception:
            log.exception("The worker's round failed; it will try again.")
        stop.wait(ROUND_SECONDS)
    consumer.stop(graceful=False)
    for child in list(_children):
        child.kill()
        child.wait()


def make_round() -> None:
    jobs.recover_dead()
    claims.expire_everywhere(time.time())
    _ring_for_waiting(older_than=RING_AGAIN_SECONDS)
    # Nobody can reach such a project to ask again, should removing it have failed.
    for project in projects.being_deleted():
        if not jobs.active(project.id, "purge"):
            execution.request("purge", project)
    for project in projects.everything():
        if project.status != "archived":
            for check in WATCHERS:
                check(project)


def take(job_id: int) -> None:
    job = jobs.get(job_id)
    if job is None or job.status != "queued" or job.attended:
        return
    if execution.lane_of(job) in {other.lane for other in jobs.active()}:
        return
    if KINDS[job.kind].isolated:
        db.session.close()
        ran = _in_own_process(job_id)
    else:
        ran = execution.execute(job_id)
    if ran:
        _ring_for_waiting(older_than=0)


def _in_own_process(job_id: int) -> bool:
    command = [sys.executable, "-P", "-m", "webapp.runner.child", str(job_id)]
    with subprocess.Popen(command, env=os.environ | settings().as_environment()) as child:
        _children.add(child)
        child.wait()
        _children.discard(child)
    return child.returncode == 0


def _ring_for_waiting(older_than: float) -> None:
    for job in jobs.active():
        if job.status == "queued" and not job.attended and job.seen_at <= time.time() - older_than:
            jobs.mark_seen(job.id)
            execution.ring(job.id)
