"""Removes a deleted project's data."""

from webapp.runner.registry import Run, job
from webapp.store import projects


@job("purge", lane="corpus")
def purge(run: Run) -> None:
    projects.purge(run.project.id)
