"""Keeps the stored estimates fresh, and steers the sample."""

from typing import Any

from webapp.db.tables.projects import Project
from webapp.estimates import groups, steering, stored_estimates, storing
from webapp.runner import execution, unasked
from webapp.runner.registry import Run, job, watcher


@job("estimates", mutex="estimates", role="researcher", while_archived=True)
def estimates(run: Run) -> None:
    storing.refresh(run.project, run.progress)


@job("groups", mutex="groups", role="researcher", while_archived=True)
def estimate_groups(run: Run) -> None:
    groups.refresh(run.project, groups.Split(**run.arguments))


@job("steer", mutex="corpus")
def steer(run: Run) -> dict[str, Any]:
    return steering.toward_widest(run.project, run.actor, run.arguments["toward"])


@watcher
def estimate_when_due(project: Project) -> None:
    if stored_estimates.is_due(project) and unasked.takes_turn_by_labels(project, "estimates"):
        execution.request("estimates", project)
