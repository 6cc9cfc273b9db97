"""Keeps weights, exclusions and gold current while people label."""

from typing import Any

from webapp.db.tables.projects import Project
from webapp.quality import previews, settling
from webapp.runner import execution, job_queue
from webapp.runner.registry import Run, job, watcher

REST_FACTOR, LONGEST_REST_SECONDS = 6, 60


@job("settle", mutex="settle", while_archived=True)
def settle(run: Run) -> dict[str, Any]:
    return settling.run(run.project, run.progress)


@job("preview-ruling", mutex=None, while_archived=True)
def preview_ruling(run: Run) -> dict[str, Any]:
    return previews.run_for_ruling(run.project, run.progress, **run.arguments)


@job("preview-settings", mutex=None)
def preview_settings(run: Run) -> dict[str, Any]:
    return previews.run_for_settings(run.project, run.progress, run.arguments)


@watcher
def settle_when_due(project: Project) -> None:
    resting = job_queue.rests(project.id, "settle", REST_FACTOR, most=LONGEST_REST_SECONDS)
    if not resting and not settling.is_current(project):
        execution.request("settle", project)
