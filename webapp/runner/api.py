"""Following and cancelling jobs."""

from typing import Any

from flask import g

from webapp.db.tables.server import Job
from webapp.errors import Forbidden, NotFound
from webapp.projects import projects
from webapp.runner import job_queue
from webapp.runner.registry import kind_named
from webapp.web import access
from webapp.web.routing import PAGING, endpoint, page_shape, paged

JOB = {
    "id": int,
    "kind": str,
    "status": ("queued", "running", "done", "failed", "cancelled"),
    "progress": float,
    "message": str,
    "result": dict | None,
}


def describe(job_id: int) -> dict[str, Any]:
    """A job in the shape `JOB`, for any route that starts one."""
    found = job_queue.get(job_id)
    return {field: getattr(found, field) for field in JOB}


@endpoint("GET", "/jobs/<int:job_id>", "user", returns=JOB)
def job(job_id: int) -> dict[str, Any]:
    """A job's progress and, once it is done, its result. For the project's researchers."""
    return describe(_visible(job_id).id)


@endpoint("POST", "/jobs/<int:job_id>/cancel", "user", returns=JOB)
def cancel_job(job_id: int) -> dict[str, Any]:
    """Ask a job to stop. For those who may start that kind of job."""
    role = kind_named(_visible(job_id).kind).role
    if not g.member.can(role):
        raise Forbidden(f"This needs the {role} role in the project.")
    job_queue.cancel(job_id)
    return describe(job_id)


@endpoint("GET", "/projects/<project>/jobs", "researcher", returns=page_shape(JOB), query=PAGING)
def project_jobs() -> dict[str, Any]:
    """The project's recent jobs, newest first."""
    return paged(
        lambda limit, offset: [describe(job.id) for job in job_queue.recent(g.project.id, limit, offset)]
    )


def _visible(job_id: int) -> Job:
    found = job_queue.get(job_id)
    project = found and projects.by_id(found.project_id)
    if not found or not project:
        raise NotFound("There is no such job.")
    access.enter(project.name, "researcher")
    return found
