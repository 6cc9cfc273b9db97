"""The state of jobs. Every change is conditional, so that two workers given one job cannot both run it."""

import math
import os
import socket
import time
from typing import Any

from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.exc import IntegrityError

from webapp.db.database import db, writing
from webapp.db.tables.server import Job

ACTIVE = ("queued", "running")
SILENT_SECONDS = 30
MAX_ATTEMPTS = 3
_KEPT_SECONDS = 7 * 24 * 3600
_KEPT_PER_KIND = 200
_REST_AFTER_FAILURE = 60
# Built once, as each transaction of a job begins with it.
_OURS = (
    select(Job.id)
    .filter_by(id=bindparam("job"), status="running", attempt=bindparam("attempt"))
    .with_for_update(read=True, key_share=True)
)


def get(job_id: int) -> Job | None:
    return db.session.get(Job, job_id, populate_existing=True)


def latest(project_id: int, kind: str, variable: int | None = None) -> Job | None:
    query = select(Job).filter_by(project_id=project_id, kind=kind).order_by(Job.id.desc()).limit(1)
    query = query if variable is None else query.filter_by(variable=variable)
    return db.session.scalar(query.execution_options(populate_existing=True))


def active(project_id: int | None = None, kind: str | None = None, variable: int | None = None) -> list[Job]:
    query = select(Job).where(Job.status.in_(ACTIVE)).order_by(Job.id)
    wanted = {"project_id": project_id, "kind": kind, "variable": variable}
    query = query.filter_by(**{name: value for name, value in wanted.items() if value is not None})
    return list(db.session.scalars(query.execution_options(populate_existing=True)))


def rests(
    project_id: int,
    kind: str,
    factor: float,
    least: float = 0,
    most: float = math.inf,
    variable: int | None = None,
) -> bool:
    """Whether a job of this kind is under way, or ended too recently for a watcher to ask for another.

    A rest of `factor` times as long as the last one took leaves the processor to the clicks.
    """
    last = latest(project_id, kind, variable)
    if last is None or last.finished_at is None:
        return last is not None
    rest = min(max(factor * (last.finished_at - (last.started_at or last.finished_at)), least), most)
    return time.time() < last.finished_at + (
        max(rest, _REST_AFTER_FAILURE) if last.status == "failed" else rest
    )


def recent(project_id: int, limit: int, offset: int, **only: Any) -> list[Job]:
    query = select(Job).filter_by(project_id=project_id, **only).order_by(Job.id.desc())
    return list(db.session.scalars(query.limit(limit).offset(offset)))


def add(project_id: int, variable: int, kind: str, arguments: dict[str, Any], foreground: bool) -> Job:
    """Queue a job. A request that is waiting already is not queued twice."""
    with writing(keep_loaded=True):
        for job in [] if foreground else active(project_id, kind, variable):
            if job.status == "queued" and not job.foreground and job.arguments == arguments:
                return job
        job = Job(
            project_id=project_id, variable=variable, kind=kind, arguments=arguments, foreground=foreground
        )
        if foreground:
            job.host, job.pid = socket.gethostname(), os.getpid()
        db.session.add(job)
        db.session.flush()
        _forget_old(project_id, kind)
    return job


def start(job_id: int, mutex: str) -> Job | None:
    """Take the job, unless somebody else has it or its mutex is in use."""
    now = time.time()
    owner = {"host": socket.gethostname(), "pid": os.getpid(), "attempt": Job.attempt + 1}
    try:
        queued = (Job.id == job_id) & (Job.status == "queued")
        started = _change(queued, status="running", mutex=mutex, started_at=now, seen_at=now, **owner)
    except IntegrityError:
        return None
    return get(job_id) if started else None


def adopt(job_id: int, attempt: int) -> None:
    """Name this process as the job's, so that its death is noticed at once."""
    _change(_running(job_id, attempt), pid=os.getpid())


def still_ours(job_id: int, attempt: int) -> bool:
    """On PostgreSQL this also holds off a takeover until the caller's transaction ends."""
    return db.session.connection().scalar(_OURS, {"job": job_id, "attempt": attempt}) is not None


def beat(job_id: int, attempt: int, progress: float, message: str) -> bool:
    """Show that the job is alive, and return whether it should go on."""
    alive = _change(_running(job_id, attempt), seen_at=time.time(), progress=progress, message=message)
    return alive and not db.session.scalar(select(Job.cancel_requested).filter_by(id=job_id))


def finish(
    job_id: int, attempt: int, status: str, message: str, result: dict[str, Any] | None = None
) -> None:
    ending = {
        "status": status,
        "message": message,
        "result": result,
        "mutex": None,
        "finished_at": time.time(),
    }
    _change(_running(job_id, attempt), **ending, progress=1.0 if status == "done" else Job.progress)


def cancel(job_id: int) -> None:
    with writing():
        _change((Job.id == job_id) & (Job.status == "queued"), status="cancelled", finished_at=time.time())
        _change((Job.id == job_id) & (Job.status == "running"), cancel_requested=True)


def mark_seen(job_id: int) -> None:
    _change((Job.id == job_id) & (Job.status == "queued"), seen_at=time.time())


def recover_dead() -> None:
    """Queue again, or fail, the jobs whose process has gone."""
    for job in active():
        if (job.status == "running" or job.foreground) and is_dead(job):
            same = (Job.id == job.id) & (Job.status == job.status) & (Job.attempt == job.attempt)
            if job.foreground or job.cancel_requested or job.attempt >= MAX_ATTEMPTS:
                status = "cancelled" if job.cancel_requested else "failed"
                message = "It was interrupted. Start it again."
                _change(same, status=status, message=message, mutex=None, finished_at=time.time())
            else:
                _change(same, status="queued", progress=0.0, message="", mutex=None)


def is_dead(job: Job) -> bool:
    if job.seen_at < time.time() - SILENT_SECONDS:
        return True
    if job.host != socket.gethostname() or job.pid is None:
        return False
    try:
        os.kill(job.pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _running(job_id: int, attempt: int) -> Any:
    return (Job.id == job_id) & (Job.status == "running") & (Job.attempt == attempt)


def _change(condition: Any, **values: Any) -> bool:
    with writing(keep_loaded=True):
        statement = update(Job).where(condition).values({getattr(Job, name): values[name] for name in values})
        return bool(db.session.connection().execute(statement).rowcount)


def _forget_old(project_id: int, kind: str) -> None:
    own = (Job.project_id == project_id) & (Job.kind == kind)
    oldest_kept = select(Job.id).where(own).order_by(Job.id.desc()).offset(_KEPT_PER_KIND).limit(1)
    old = (Job.id < oldest_kept.scalar_subquery()) | (Job.finished_at < time.time() - _KEPT_SECONDS)
    db.session.connection().execute(delete(Job).where(own, Job.status.not_in(ACTIVE), old))
