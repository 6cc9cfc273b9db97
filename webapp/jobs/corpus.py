"""Jobs that change the corpus. They share a lane, so each sees the corpus stand still."""

from pathlib import Path
from typing import Any

from labeling.errors import InputError
from webapp.runner import execution
from webapp.runner.registry import Run, job, watcher
from webapp.store.database import db
from webapp.store.tables.people import Member
from webapp.store.tables.projects import Project


def _actor(run: Run) -> Member | None:
    return db.session.get(Member, run.arguments["actor"]) if run.arguments.get("actor") else None


@job("preview", lane=None)
def preview(run: Run) -> None:
    from webapp.actions import uploads

    uploads.make_preview(run.project, run.arguments["import_id"])


@job("import", lane="corpus")
def import_files(run: Run) -> dict[str, Any] | None:
    from webapp.actions import importing, uploads
    from webapp.store import imports

    project = run.project
    if paths := run.arguments.get("paths"):
        name = importing.title_of([Path(path).name for path in paths])
        record = imports.add(project, name=name, options=run.arguments["options"], job_id=run.id)
        return importing.run(project, record, paths, run.progress)
    record = imports.get(project, run.arguments["import_id"])
    account = {"import": record.id, **(record.account or {})}
    if record.status in ("draft", "running"):
        try:
            with uploads.on_disk(project, record) as files:
                account = importing.run(project, record, files, run.progress, _actor(run))
        except InputError:
            if run.arguments["ask"]:
                return None
            raise
    uploads.delete_files(project, record)
    return account


@job("take-back", lane="corpus")
def take_back(run: Run) -> None:
    from webapp.actions import importing

    importing.take_back(run.project, run.arguments["import_id"], run.progress, _actor(run))


@job("retarget", lane="corpus")
def retarget(run: Run) -> dict[str, Any]:
    from webapp.actions import targets

    return targets.apply(run.project, run.progress, run.arguments.get("remove"))


@watcher
def count_ahead_of_the_page(project: Project) -> None:
    from webapp.actions import targets

    if project.last_item_id - project.id_base > execution.MANY_ITEMS:
        targets.item_counts(project)
