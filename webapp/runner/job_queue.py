"""The state of jobs. Every change is conditional, so that two workers given one job cannot both run it."""

import os
import socket
import time
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.exc import IntegrityError

from webapp.db.database import db, writing
from webapp.db.query import Query
from webapp.db.tables.server import Job

ACTIVE = ("queued", "running")
SILENT_SECONDS = 30
MAX_ATTEMPTS = 3
_KEPT_SECONDS = 7 * 24 * 3600
_KEPT_PER_KIND = 200
_OURS = Query(
    "SELECT 1 FROM jobs WHERE id = :job AND status = 'running' AND attempt = :attempt FOR KEY SHARE"
)


def get(job_id: int) -> Job | None:
    return db.session.get(Job, job_id, populate_existing=True)


def latest(project_id: int, kind: str) -> Job | None:
    query = select(Job).filter_by(project_id=project_id, kind=kind).order_by(Job.id.desc()).limit(1)
    return db.session.scalar(query.execution_options(populate_existing=True))


def active(project_id: int | None = None, kind: str | None = None) -> list[Job]:
    query = select(Job).where(Job.status.in_(ACTIVE)).order_by(Job.id)
    found = db.session.scalars(query.execution_options(populate_existing=True))
    return [job for job in found if project_id in (None, job.project_id) and kind in (None, job.kind)]


def recent(project_id: int, limit: int, offset: int) -> list[Job]:
    query = select(Job).filter_by(project_id=project_id).order_by(Job.id.desc()).limit(limit).offset(offset)
    return list(db.session.scalars(query))


def add(project_id: int, kind: str, arguments: dict[str, Any], attended: bool) -> Job:
    """Queue a job. A request that is waiting already is not queued twice."""
    with writing(keep_loaded=True):
        for job in [] if attended else active(project_id, kind):
            if job.status == "queued" and not job.attended and job.arguments == arguments:
                return job
        job = Job(project_id=project_id, kind=kind, arguments=arguments, attended=attended)
        if attended:
            job.host, job.pid = socket.gethostname(), os.getpid()
        db.session.add(job)
        db.session.flush()
        _forget_old(project_id, kind)
    return job


def start(job_id: int, lane: str) -> Job | None:
    """Take the job, unless somebody else has it or its lane is in use."""
    now = time.time()
    owner = {"host": socket.gethostname(), "pid": os.getpid(), "attempt": Job.attempt + 1}
    try:
        queued = (Job.id == job_id) & (Job.status == "queued")
        started = _change(queued, status="running", lane=lane, started_at=now, seen_at=now, **owner)
    except IntegrityError:
        return None
    return get(job_id) if started else None


def still_ours(job_id: int, attempt: int) -> bool:
    """On PostgreSQL this also holds off a takeover until the caller's transaction ends."""
    return _OURS.row(job=job_id, attempt=attempt) is not None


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
        "lane": None,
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
        if (job.status == "running" or job.attended) and _is_dead(job):
            same = (Job.id == job.id) & (Job.status == job.status) & (Job.attempt == job.attempt)
            if job.attended or job.cancel_requested or job.attempt >= MAX_ATTEMPTS:
                status = "cancelled" if job.cancel_requested else "failed"
                message = "It was interrupted. Start it again."
                _change(same, status=status, message=message, lane=None, finished_at=time.time())
            else:
                _change(same, status="queued", progress=0.0, message="", lane=None, seen_at=0.0)


def _is_dead(job: Job) -> bool:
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
        return bool(db.session.connection().execute(update(Job).where(condition).values(**values)).rowcount)


def _forget_old(project_id: int, kind: str) -> None:
    own = (Job.project_id == project_id) & (Job.kind == kind)
    oldest_kept = select(Job.id).where(own).order_by(Job.id.desc()).offset(_KEPT_PER_KIND).limit(1)
    old = (Job.id < oldest_kept.scalar_subquery()) | (Job.finished_at < time.time() - _KEPT_SECONDS)
    db.session.connection().execute(delete(Job).where(own, Job.status.not_in(ACTIVE), old))
