"""Brings the items in line with the targets, and looks for new aliases."""

from typing import Any

from webapp.db.tables.projects import Project
from webapp.runner import execution, unasked
from webapp.runner.registry import Run, job, watcher
from webapp.targets import suggestions


@job("retarget", mutex="corpus")
def retarget(run: Run) -> dict[str, Any]:
    from webapp.targets import retargeting

    return retargeting.apply(run.project, run.progress, run.arguments.get("remove"))


@watcher
def count_ahead_of_the_page(project: Project) -> None:
    from webapp.targets import targets

    if project.last_item_id - project.id_base > execution.MANY_ITEMS and unasked.takes_turn(
        project, "targets"
    ):
        targets.item_counts(project)


@job(suggestions.KIND, mutex=suggestions.KIND, while_archived=True)
def suggest(run: Run) -> None:
    from webapp.targets import suggesting

    suggesting.refresh(run.project, run.progress)


@watcher
def suggest_when_due(project: Project) -> None:
    if suggestions.is_due(project) and unasked.takes_turn(project, suggestions.KIND):
        execution.request(suggestions.KIND, project)
