"""Requesting jobs and running them, in a worker or in the caller's own process."""

import logging
import time
from typing import Any

from flask import has_request_context
from sqlalchemy.exc import OperationalError

from labeling.errors import InputError
from webapp.db.database import db, describe_failure
from webapp.db.tables.projects import Project
from webapp.db.tables.server import Job
from webapp.errors import JobFailed
from webapp.projects import archive, projects, questions
from webapp.runner import heartbeat, job_queue
from webapp.runner.registry import Cancelled, Progress, Run, kind_named

log = logging.getLogger(__name__)

MANY_VOTES, MANY_ITEMS = 50_000, 100_000
# Background processes run this much below the web's priority, so that clicks come first.
NICENESS = 10


def request(kind: str, project: Project, **arguments: Any) -> int:
    """Ask a worker to run a job, and return its id. Call it after your own transaction has committed."""
    return job_queue.add(project.id, project.variable.number, kind, arguments, foreground=False).id


def run_now(
    kind: str, project: Project, progress: Progress | None = None, **arguments: Any
) -> dict[str, Any]:
    """Run a job in this process once its mutex is free, and return its result.

    A web process leaves large jobs to a worker, and all that fit models.
    """
    if would_slow_clicks(project) or (has_request_context() and kind_named(kind).fits_models):
        return _run_on_worker(kind, project, arguments)
    job_id = job_queue.add(project.id, project.variable.number, kind, arguments, foreground=True).id
    while not execute(job_id, progress, raising=True):
        waiting = job_queue.get(job_id)
        if waiting is None or waiting.status != "queued":
            break
        if progress:
            progress(0.0, "Waiting for another job to finish")
        if waiting.seen_at < time.time() - heartbeat.BEAT_SECONDS:
            job_queue.mark_seen(job_id)
        job_queue.recover_dead()
        time.sleep(0.1)
    return _result(job_id)


def would_slow_clicks(project: Project) -> bool:
    """Whether going through the whole project here would keep a web process busy for seconds."""
    return has_request_context() and not projects.is_small(project, MANY_VOTES, MANY_ITEMS)


def is_idle(project: Project) -> bool:
    return all(kind_named(job.kind).endless for job in job_queue.active(project.id))


def _run_on_worker(kind: str, project: Project, arguments: dict[str, Any]) -> dict[str, Any]:
    """Wait for a worker to run the job. If none takes it, run it here after all."""
    job_id, passed_over = request(kind, project, **arguments), 0
    while (job := job_queue.get(job_id)) and job.status in job_queue.ACTIVE:
        time.sleep(0.1)
        job_queue.recover_dead()
        passed_over = 0 if mutex_of(job) in mutexes_held() else passed_over + 1
        if passed_over > 30:
            execute(job_id)
    return _result(job_id)


def _result(job_id: int) -> dict[str, Any]:
    db.session.expire_all()
    ended = job_queue.get(job_id)
    if ended is None or ended.status != "done":
        raise JobFailed((ended and ended.message) or "The job was cancelled.")
    return ended.result or {}


def mutex_of(job: Job) -> str:
    mutex = kind_named(job.kind).mutex
    return f"{job.project_id}:{mutex.format_map(job.arguments)}" if mutex else str(job.id)


def mutexes_held() -> set[str | None]:
    return {job.mutex for job in job_queue.active()}


def execute(job_id: int, listener: Progress | None = None, raising: bool = False) -> bool:
    """Run a queued job here. Returns False if it was taken already or its mutex is in use."""
    queued = job_queue.get(job_id)
    if job := queued and job_queue.start(job_id, mutex_of(queued)):
        run_started(job, listener, raising)
    return bool(job)


def run_started(job: Job, listener: Progress | None = None, raising: bool = False) -> None:
    job_id, attempt = job.id, job.attempt
    try:
        project = projects.by_id(job.project_id)
        if project is None:
            raise Cancelled
        if job.variable != project.variable.number:
            project = questions.about(project, job.variable)
        if not (kind := kind_named(job.kind)).while_archived:
            archive.refuse_change(project)
        with heartbeat.beating(job_id, attempt, listener, kind.endless) as progress:
            result = kind.handler(Run(job_id, project, job.arguments, progress))
    except BaseException as error:
        db.session.rollback()
        stopped = isinstance(error, Cancelled | KeyboardInterrupt)
        if not raising and not stopped and not isinstance(error, InputError):
            log.exception("Job %s failed.", job_id)
        job_queue.finish(
            job_id, attempt, "cancelled" if stopped else "failed", "" if stopped else _explain(error)
        )
        if raising and not isinstance(error, Cancelled):
            raise
    else:
        job_queue.finish(job_id, attempt, "done", "", result)


def _explain(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OperationalError):
        return describe_failure(error)
    return f"It stopped with an unexpected {type(error).__name__}. The worker's log has the details."
