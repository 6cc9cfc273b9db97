"""Keeps the check for drift up to date."""

from webapp.db.tables.projects import Project
from webapp.drift import drift
from webapp.runner import execution, unasked
from webapp.runner.registry import Run, job, watcher_of_each_variable


@job(drift.KIND, mutex=drift.KIND, role="researcher", while_archived=True)
def check(run: Run) -> None:
    drift.refresh(run.project)


@watcher_of_each_variable
def check_when_due(project: Project) -> None:
    if drift.is_due(project) and unasked.takes_turn_by_labels(project, drift.KIND):
        execution.request(drift.KIND, project)
