"""A job worker: it answers the bell, and makes a round every few seconds for what nobody asks for by name.

Each job runs in a fork. That starts at once, shares the libraries that are loaded, and gives the job's
memory back when it ends. To fork safely the worker has one thread, and closes its connections first.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
from multiprocessing.process import BaseProcess

from flask import Flask

from training.cores import usable_cores
from webapp.installation import close_installation
from webapp.projects import projects
from webapp.runner import bell, execution, job_queue
from webapp.runner.registry import WATCHERS, kind_named, load
from webapp.voting.queries import claims

log = logging.getLogger(__name__)

LISTEN_SECONDS = 0.05
ROUND_SECONDS = 2.0
RING_AGAIN_SECONDS = 3.0
MOST_RUNNING = 4
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def work(app: Flask, parent: int | None = None) -> None:
    """Run until told to stop, or until the process `parent` is gone. Unfinished jobs run again later."""
    os.nice(execution.NICENESS)
    stop = threading.Event()
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.set())
    worker = _Worker(app)
    while not stop.is_set() and parent in (None, os.getppid()):
        try:
            worker.step()
        except Exception:
            log.exception("The worker's round failed; it will try again.")
            stop.wait(ROUND_SECONDS)
    for process in worker.running.values():
        process.kill()
        process.join()


def make_round() -> None:
    load()
    job_queue.recover_dead()
    claims.expire_everywhere(time.time())
    _ring_for_waiting(older_than=RING_AGAIN_SECONDS)
    # Nobody can reach such a project to ask again, should removing it have failed.
    for project in projects.being_deleted():
        if not job_queue.active(project.id, "purge"):
            execution.request("purge", project)
    for project in projects.everything():
        if project.status != "archived":
            for check in WATCHERS:
                check(project)


class _Worker:
    def __init__(self, app: Flask) -> None:
        self.app = app
        self.running: dict[int, BaseProcess] = {}
        self.next_round = 0.0

    def step(self) -> None:
        with self.app.app_context():
            self._collect_ended()
            if time.monotonic() >= self.next_round:
                self.next_round = time.monotonic() + ROUND_SECONDS
                make_round()
            job_id = bell.answer() if len(self.running) < MOST_RUNNING else None
            can_start = job_id is not None and self._can_start(job_id)
        if job_id is None:
            time.sleep(LISTEN_SECONDS)
        elif can_start:
            close_installation(self.app)
            process = multiprocessing.get_context("fork").Process(target=self._run, args=[job_id])
            process.start()
            self.running[job_id] = process

    def _collect_ended(self) -> None:
        ended = [self.running.pop(job) for job, own in list(self.running.items()) if not own.is_alive()]
        if any(process.exitcode == 0 for process in ended):
            _ring_for_waiting(older_than=0)

    def _can_start(self, job_id: int) -> bool:
        job = job_queue.get(job_id)
        if job is None or job.status != "queued" or job.attended or job_id in self.running:
            return False
        if kind_named(job.kind).needs_spare_core and len(self.running) >= usable_cores():
            return False
        return not execution.lane_in_use(job)

    def _run(self, job_id: int) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        with self.app.app_context():
            raise SystemExit(0 if execution.execute(job_id) else 1)


def _ring_for_waiting(older_than: float) -> None:
    for job in job_queue.active():
        if job.status == "queued" and not job.attended and job.seen_at <= time.time() - older_than:
            job_queue.mark_seen(job.id)
            execution.ring(job.id)
