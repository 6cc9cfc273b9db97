"""Jobs that collect, move what was collected into the corpus, and erase what was deleted."""

from typing import Any

from webapp.collecting import collectors, deletions, following, moving
from webapp.db.tables.projects import Project
from webapp.runner import execution
from webapp.runner.registry import Run, job, watcher


@job(collectors.JOB, mutex="collector {collector}", endless=True)
def collect(run: Run) -> None:
    following.follow(run.project.id, run.arguments["collector"], run.progress)


@job(moving.JOB, mutex="corpus")
def add_collected(run: Run) -> dict[str, Any]:
    return moving.move(run.project, run.progress)


@job(deletions.JOB, mutex="corpus")
def erase_deleted(run: Run) -> dict[str, Any]:
    return deletions.erase(run.project, run.progress)


@watcher
def keep_collecting(project: Project) -> None:
    own = collectors.listed(project, with_removed=True)
    for collector in own:
        collectors.keep_going(project, collector)
    for work in (deletions, moving) if own else ():
        if work.is_due(project, own):
            execution.request(work.JOB, project)
