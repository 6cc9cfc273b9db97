"""Follows each new model with the gold that it doubts."""

from webapp.actions import doubting
from webapp.runner import execution
from webapp.runner.registry import Run, job, watcher
from webapp.store import jobs
from webapp.store.tables.projects import Project


@job("doubts", lane="doubts")
def doubts(run: Run) -> None:
    doubting.refresh(run.project)


@watcher
def doubt_when_due(project: Project) -> None:
    if not doubting.is_current(project) and not jobs.active(project.id, "doubts"):
        execution.request("doubts", project)
