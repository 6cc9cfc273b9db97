"""Keeps weights, exclusions and gold current while people label."""

import time
from typing import Any

from webapp.db.tables.projects import Project
from webapp.quality import previews, settling
from webapp.runner import execution, job_queue
from webapp.runner.registry import Run, job, watcher

# Resting this many times as long as the last run took leaves the processor to the clicks.
REST = 6
LONGEST_REST_SECONDS = 60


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
    if settling.is_current(project) or job_queue.active(project.id, "settle"):
        return
    last = job_queue.latest(project.id, "settle")
    if last and last.started_at and last.finished_at:
        rest = min(REST * (last.finished_at - last.started_at), LONGEST_REST_SECONDS)
        if time.time() < last.finished_at + (LONGEST_REST_SECONDS if last.status == "failed" else rest):
            return
    execution.request("settle", project)
