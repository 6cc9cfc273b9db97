"""Changes the boundaries, and places the posts."""

from typing import Any

from webapp.db.tables.projects import Project
from webapp.runner import execution
from webapp.runner.registry import Run, job, watcher


@job("place", mutex="corpus")
def place(run: Run) -> dict[str, Any]:
    from webapp.regions import boundaries, placing

    if upload := run.arguments.get("upload"):
        run.progress(0.0, "Reading the boundaries")
        boundaries.adopt(run.project, run.actor, **upload)
    elif run.arguments.get("remove_boundaries"):
        boundaries.remove(run.project, run.actor)
    return placing.place_all(run.project, run.progress)


@watcher
def count_ahead_of_the_page(project: Project) -> None:
    from webapp.regions import spellings

    if project.last_post_id - project.id_base > execution.MANY_ITEMS and execution.is_idle(project):
        spellings.counted(project)
