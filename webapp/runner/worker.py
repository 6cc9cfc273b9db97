"""A job worker: it takes jobs from the queue, and every few seconds lets the watchers ask for more.

Each job runs in a fork. That starts at once, shares the libraries that are loaded, and gives the job's
memory back when it ends. To fork safely the worker has one thread, and closes its connections first.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess

from flask import Flask

from webapp import scratch
from webapp.db import erasing
from webapp.db.database import db, give_way_to_clicks, settings
from webapp.db.tables.server import Job
from webapp.installation import close_installation
from webapp.projects import projects
from webapp.runner import execution, job_queue
from webapp.runner.registry import WATCHERS, kind_named, load

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1
ROUND_SECONDS = 2.0
MOST_RUNNING = 4
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def work(
    app: Flask, parent: int | None = None, only: int | None = None, goes_on: Callable[[], bool] = lambda: True
) -> None:
    """Run until told to stop, or until the process `parent` is gone. Unfinished jobs run again later.

    With `only`, it serves just the project with that id.
    """
    stop = threading.Event()
    handlers = {number: signal.signal(number, lambda *_: stop.set()) for number in _STOP_SIGNALS}
    worker = _Worker(app, only)
    try:
        while not stop.is_set() and parent in (None, os.getppid()) and goes_on():
            try:
                worker.step()
            except Exception:
                log.exception("The worker's round failed; it will try again.")
                stop.wait(ROUND_SECONDS)
    finally:
        for process in (*worker.running, *worker.endless):
            process.kill()
            process.join()
        for number, handler in handlers.items():
            signal.signal(number, handler)


def is_orphaned() -> bool:
    """Whether this is a job's process whose worker was killed. An endless job then has to end by itself."""
    parent = multiprocessing.parent_process()
    return parent is not None and parent.pid != os.getppid()


def make_round(only: int | None = None) -> None:
    load()
    job_queue.recover_dead()
    # Nobody can reach such a project to ask again, should removing it have failed.
    for project in projects.being_deleted():
        if not job_queue.active(project.id, "purge"):
            execution.request("purge", project)
    for project in projects.everything():
        if project.status != "archived" and only in (None, project.id):
            for check in WATCHERS:
                try:
                    check(project)
                except Exception:  # One project's trouble must not stop the jobs of all.
                    db.session.rollback()
                    log.exception("%s failed; it will try again.", check.__name__)
    erasing.wipe()
    scratch.sweep(settings().data)


class _Worker:
    def __init__(self, app: Flask, only: int | None = None) -> None:
        self.app, self.only = app, only
        self.running: list[BaseProcess] = []
        self.endless: list[BaseProcess] = []
        self.next_round = 0.0

    def step(self) -> None:
        self.running = [process for process in self.running if process.is_alive()]
        self.endless = [process for process in self.endless if process.is_alive()]
        with self.app.app_context():
            if time.monotonic() >= self.next_round:
                self.next_round = time.monotonic() + ROUND_SECONDS
                make_round(self.only)
            job = self._take_job()
        if job is None:
            time.sleep(POLL_SECONDS)
            return
        close_installation(self.app)
        process = multiprocessing.get_context("fork").Process(target=self._run, args=[job])
        process.start()
        (self.endless if kind_named(job.kind).endless else self.running).append(process)

    def _take_job(self) -> Job | None:
        active = job_queue.active(self.only)
        held, has_slot = {job.mutex for job in active}, len(self.running) < MOST_RUNNING
        for job in active:
            is_free = job.status == "queued" and not job.foreground and execution.mutex_of(job) not in held
            if is_free and (has_slot or kind_named(job.kind).endless):
                return job_queue.start(job.id, execution.mutex_of(job))
        return None

    def _run(self, job: Job) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        with self.app.app_context(), scratch.as_temporary_folder(settings().data):
            # An endless job writes all the time, and clicks would wait while it waits for the processor.
            if not kind_named(job.kind).endless:
                os.nice(execution.NICENESS)
                give_way_to_clicks()
            job_queue.adopt(job.id, job.attempt)
            execution.run_started(job)
