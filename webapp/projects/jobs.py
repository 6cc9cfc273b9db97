"""Removes a deleted project's data."""

from webapp.projects import projects
from webapp.runner.registry import Run, job


@job("purge", mutex="corpus")
def purge(run: Run) -> None:
    projects.purge(run.project.id)
