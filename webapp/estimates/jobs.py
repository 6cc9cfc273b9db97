"""Keeps the stored estimates fresh, and steers the sample."""

import time
from typing import Any

from webapp.db import summaries
from webapp.db.database import db
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.estimates import steering, stored_estimates
from webapp.models.queries import predictions
from webapp.runner import execution, job_queue
from webapp.runner.registry import Run, job, watcher

# Opening the page asks for an update as well, so the background one can be leisurely.
REST_PER_SECOND_OF_WORK = 20
LEAST_REST_SECONDS = 120


@job("estimates", mutex="estimates", role="researcher", while_archived=True)
def estimates(run: Run) -> None:
    stored_estimates.refresh(run.project, run.progress)


@job("steer", mutex="corpus")
def steer(run: Run) -> dict[str, Any]:
    actor = db.session.get(Member, run.arguments["actor"]) if run.arguments["actor"] else None
    return steering.toward_widest(run.project, actor, run.arguments["toward"])


@watcher
def estimate_when_due(project: Project) -> None:
    # Until there is a model or somebody has looked, the work would be for nobody.
    stored = summaries.stamp_of(project, "estimates")
    if stored is None and not predictions.stamp(project):
        return
    last = job_queue.latest(project.id, "estimates")
    if last:
        took = last.finished_at - last.started_at if last.finished_at and last.started_at else 0
        rest = max(REST_PER_SECOND_OF_WORK * took, LEAST_REST_SECONDS)
        if not last.finished_at or time.time() < last.finished_at + rest:
            return
    if stored != stored_estimates.stamp(project):
        execution.request("estimates", project)
