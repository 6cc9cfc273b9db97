"""Jobs that list and erase authors."""

from typing import Any

from webapp.authors import authors, erasure
from webapp.db.tables.projects import Project
from webapp.runner import execution, unasked
from webapp.runner.registry import Run, job, watcher


@job(authors.KIND, mutex="corpus", role="researcher", while_archived=True)
def list_authors(run: Run) -> None:
    authors.refresh(run.project, run.progress)


@job("preview-erasure", mutex="corpus", while_archived=True)
def preview_erasure(run: Run) -> dict[str, Any]:
    return erasure.run_preview(run.project, run.arguments["authors"])


@job("erase", mutex="corpus")
def erase(run: Run) -> dict[str, Any]:
    return erasure.erase(run.project, run.actor, run.arguments["authors"], run.progress, run.id)


@watcher
def list_ahead_of_the_page(project: Project) -> None:
    if authors.is_due(project) and unasked.takes_turn(project, authors.KIND):
        execution.request(authors.KIND, project)
