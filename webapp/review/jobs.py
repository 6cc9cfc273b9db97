"""Follows each new model with the gold that it doubts."""

from webapp.db.tables.projects import Project
from webapp.review import doubting
from webapp.runner import execution, job_queue, unasked
from webapp.runner.registry import Run, job, watcher_of_each_variable


@job("doubts", mutex="doubts", while_archived=True)
def doubts(run: Run) -> None:
    doubting.refresh(run.project)


@watcher_of_each_variable
def doubt_when_due(project: Project) -> None:
    is_due = not doubting.is_current(project) and not job_queue.rests(project.id, "doubts", 0)
    if is_due and unasked.takes_turn_by_labels(project, "doubts"):
        execution.request("doubts", project)
