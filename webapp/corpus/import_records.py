"""The record of each import: its state, options and account."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, select, update

from webapp.db.batching import Ids
from webapp.db.database import db, writing
from webapp.db.tables.corpus import Import
from webapp.db.tables.projects import Project
from webapp.errors import NotFound


def title_of(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more"


def names_targets(account: dict[str, Any]) -> bool:
    """Whether its files had a target column."""
    return any("target" in file["columns"] for file in account["files"])


def get(project: Project, import_id: int) -> Import:
    found = db.session.get(Import, import_id, populate_existing=True) if 0 < import_id < 2**62 else None
    if found is None or found.project_id != project.id:
        raise NotFound(f"The project has no import {import_id}.")
    return found


def listed(project: Project, limit: int | None = None, offset: int = 0) -> list[Import]:
    query = select(Import).filter_by(project_id=project.id).execution_options(populate_existing=True)
    return list(db.session.scalars(query.order_by(Import.id.desc()).limit(limit).offset(offset)))


def published_ids(project: Project) -> list[int]:
    query = select(Import.id).filter_by(project_id=project.id, status="done").order_by(Import.id)
    return list(db.session.scalars(query))


def add(project: Project, **columns: Any) -> Import:
    with writing(keep_loaded=True):
        record = Import(project_id=project.id, **columns)
        db.session.add(record)
    return record


def change(import_id: int, **columns: Any) -> None:
    with writing(keep_loaded=True):
        db.session.execute(update(Import).filter_by(id=import_id).values(**columns))


def spare_from_aliases(project: Project, post_ids: Ids) -> None:
    """Treat the imports that brought these posts as if they had named their targets."""
    for record in listed(project):
        after, last = record.added.get("posts", (0, 0))
        if ((post_ids > after) & (post_ids <= last)).any():
            change(record.id, added=record.added | {"named_targets": True})


def remove(import_id: int) -> None:
    with writing(keep_loaded=True):
        db.session.execute(delete(Import).filter_by(id=import_id))


def describe(record: Import) -> dict[str, Any]:
    fields = {name: getattr(record, name) for name in ("id", "name", "status", "account", "created_at")}
    return fields | {"problem": record.problem and record.problem["message"]}
