"""Keeps weights, exclusions and gold current while people label."""

import time
from typing import Any

from webapp.actions import overruling, settling
from webapp.runner import execution
from webapp.runner.registry import Run, job, watcher
from webapp.store import exclusions, jobs
from webapp.store.tables.projects import Project

# Resting this many times as long as the last run took leaves the processor to the clicks.
REST = 6
LONGEST_REST_SECONDS = 60


@job("settle", lane="settle")
def settle(run: Run) -> dict[str, Any]:
    return settling.run(run.project, run.progress)


@job("preview-ruling", lane=None)
def preview_ruling(run: Run) -> dict[str, Any]:
    member = exclusions.member(run.project, run.arguments["member"])
    return overruling.preview(run.project, member, run.progress)


@watcher
def settle_when_due(project: Project) -> None:
    if settling.is_current(project) or jobs.active(project.id, "settle"):
        return
    last = jobs.latest(project.id, "settle")
    if last and last.started_at and last.finished_at:
        rest = min(REST * (last.finished_at - last.started_at), LONGEST_REST_SECONDS)
        if time.time() < last.finished_at + (LONGEST_REST_SECONDS if last.status == "failed" else rest):
            return
    execution.request("settle", project)
