"""Shows that a job is alive, stores its progress, and stops it once it is cancelled or no longer ours."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import Context

from flask import Flask, current_app
from sqlalchemy.exc import OperationalError

from webapp.db.database import describe_failure, is_writing, write_guard
from webapp.runner import job_queue
from webapp.runner.registry import Cancelled, Progress

log = logging.getLogger(__name__)

BEAT_SECONDS = 1.0
# A thread beats only for a job that has been silent this long. It holds the write lock while it waits for
# the interpreter, which a busy job is slow to give up.
SILENT_BEATS = 4
# Well within `job_queue.SILENT_SECONDS`.
SELDOM_SECONDS = 10.0


@contextmanager
def beating(job_id: int, attempt: int, listener: Progress | None, seldom: bool = False) -> Iterator[Progress]:
    """Yields the function by which the job reports progress."""
    outer = write_guard.get()

    def guard() -> None:
        if outer:
            outer()
        if not job_queue.still_ours(job_id, attempt):
            raise Cancelled

    heart = _Heart(job_id, attempt, listener, SELDOM_SECONDS if seldom else BEAT_SECONDS)
    thread = threading.Thread(target=heart.beat_when_silent, daemon=True)
    thread.start()
    token = write_guard.set(guard)
    try:
        yield heart.progress
    finally:
        write_guard.reset(token)
        heart.ended.set()
        thread.join()


class _Heart:
    def __init__(self, job_id: int, attempt: int, listener: Progress | None, interval: float) -> None:
        self.app: Flask = current_app._get_current_object()  # type: ignore[attr-defined]
        self.job_id, self.attempt, self.listener, self.interval = job_id, attempt, listener, interval
        self.fraction, self.message = 0.0, ""
        self.last_beat = time.monotonic()
        self.stopping = False
        self.ended = threading.Event()

    def progress(self, fraction: float, message: str) -> None:
        self.fraction, self.message = min(max(float(fraction), 0.0), 1.0), message
        if self._silent_for(self.interval) and not is_writing():
            # Apart from the job's own session, which may be in the middle of a read.
            Context().run(self._beat)
        if self.stopping:
            raise Cancelled
        if self.listener:
            self.listener(self.fraction, message)

    def beat_when_silent(self) -> None:
        while not self.ended.wait(BEAT_SECONDS):
            if self._silent_for(self.interval + (SILENT_BEATS - 1) * BEAT_SECONDS):
                self._beat()

    def _silent_for(self, seconds: float) -> bool:
        return time.monotonic() >= self.last_beat + seconds

    def _beat(self) -> None:
        with self.app.app_context():
            try:
                self.stopping = not job_queue.beat(self.job_id, self.attempt, self.fraction, self.message)
            except OperationalError as error:
                log.warning("Job %s could not report progress. %s", self.job_id, describe_failure(error))
        self.last_beat = time.monotonic()
