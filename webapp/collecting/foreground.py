"""Collecting without a server: the command becomes a worker for its one project."""

import time
from collections.abc import Callable
from typing import Any

from flask import current_app

from webapp.collecting import collectors, deletions, moving, overview
from webapp.db import erasing, server_facts
from webapp.db.database import db
from webapp.db.tables.projects import Project
from webapp.errors import Conflict
from webapp.models import models
from webapp.projects import projects
from webapp.runner import execution, job_queue, worker
from webapp.runner.registry import Progress

REPORT_SECONDS = 10.0


def collect(project: Project, seconds: float, report: Callable[[list[dict[str, Any]]], None]) -> None:
    """Until Ctrl+C, or for `seconds`."""
    if not any(each.status == collectors.ON for each in collectors.listed(project)):
        raise Conflict("The project has no collector that is on. Name a source, or resume one (--resume).")
    project_id, began = project.id, time.monotonic()
    app: Any = current_app._get_current_object()  # type: ignore[attr-defined]
    next_report = began + REPORT_SECONDS / 2

    def goes_on() -> bool:
        nonlocal next_report
        if time.monotonic() >= next_report:
            next_report = time.monotonic() + REPORT_SECONDS
            with app.app_context():
                if (now := projects.by_id(project_id)) is None or now.status in ("archived", "deleting"):
                    raise Conflict("The project was archived or deleted, so collecting has stopped.")
                report(overview.described(now))
        return time.monotonic() < began + seconds

    db.session.rollback()  # A fork must share no connection.
    worker.work(app, only=project_id, goes_on=goes_on)


def catch_up(project: Project, progress: Progress | None = None) -> None:
    """Erase what is marked and empty the inbox, without the rests that a worker takes."""
    job_queue.recover_dead()
    own = collectors.listed(project, with_removed=True)
    if deletions.are_marked(own):
        execution.run_now(deletions.JOB, project, progress)
    if job_queue.active(project.id, models.PRUNING):
        execution.run_now(models.PRUNING, project, progress)
    is_behind = any(map(moving.has_posts, own))
    while is_behind:
        is_behind = execution.run_now(moving.JOB, project, progress)["behind"]
    if server_facts.get("erased"):
        erasing.note()  # No server may ever stop, so the command's end has to rewrite the file.
