"""Jobs that preview, import and take back files."""

from pathlib import Path
from typing import Any

from labeling.errors import InputError
from webapp.db.database import db
from webapp.db.tables.people import Member
from webapp.runner.registry import Run, job


def _actor(run: Run) -> Member | None:
    return db.session.get(Member, run.arguments["actor"]) if run.arguments.get("actor") else None


@job("preview", mutex=None)
def preview(run: Run) -> None:
    from webapp.imports import uploads

    uploads.make_preview(run.project, run.arguments["import_id"])


@job("import", mutex="corpus")
def import_files(run: Run) -> dict[str, Any] | None:
    from webapp.corpus import import_records
    from webapp.imports import importing, uploads

    project = run.project
    if paths := run.arguments.get("paths"):
        name = importing.title_of([Path(path).name for path in paths])
        record = import_records.add(project, name=name, options=run.arguments["options"], job_id=run.id)
        return importing.run(project, record, paths, run.progress)
    record = import_records.get(project, run.arguments["import_id"])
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


@job("take-back", mutex="corpus")
def take_back(run: Run) -> None:
    from webapp.imports import taking_back

    taking_back.take_back(run.project, run.arguments["import_id"], run.progress, _actor(run))
