"""The record of each import: its state, options and account."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
from sqlalchemy import Text, cast, delete, func, insert, select, update

from labeling.arrays import Flags
from webapp.db.batching import Ids
from webapp.db.database import db, writing
from webapp.db.scanning import among, integers
from webapp.db.tables.corpus import Import, ImportRange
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


def listed(project: Project, limit: int | None = None, offset: int = 0, **only: Any) -> list[Import]:
    query = select(Import).filter_by(project_id=project.id, **only).execution_options(populate_existing=True)
    return list(db.session.scalars(query.order_by(Import.id.desc()).limit(limit).offset(offset)))


def published_ids(project: Project) -> list[int]:
    query = select(Import.id).filter_by(project_id=project.id, status="done").order_by(Import.id)
    return list(db.session.scalars(query))


def count(project: Project, status: str) -> int:
    query = select(func.count()).select_from(Import).filter_by(project_id=project.id, status=status)
    return db.session.scalar(query) or 0


def values_of(project: Project, value: Any, **only: Any) -> list[tuple[Any, int]]:
    """Each value of a JSON column or a part of it, and how many imports have it, oldest first."""
    own = (
        select(Import.id, cast(value, Text).label("text")).filter_by(project_id=project.id, **only).subquery()
    )
    query = select(own.c.text, func.count()).group_by(own.c.text).order_by(func.min(own.c.id))
    return [(orjson.loads(text or "null"), count) for text, count in db.session.execute(query)]


def totals(project: Project, kinds: Sequence[str]) -> dict[str, int]:
    """These counts of the accounts, over the imports that are done."""
    sums = select(*(func.sum(Import.account[kind].as_integer()) for kind in kinds))
    row = db.session.execute(sums.where(Import.project_id == project.id, Import.status == "done")).one()
    return {kind: int(total or 0) for kind, total in zip(kinds, row, strict=True)}


def add(project: Project, **columns: Any) -> Import:
    with writing(keep_loaded=True):
        record = Import(project_id=project.id, **columns)
        db.session.add(record)
    return record


def change(import_id: int, **columns: Any) -> None:
    with writing(keep_loaded=True):
        db.session.execute(update(Import).filter_by(id=import_id).values(**columns))


def add_range(import_id: int, kind: str, after: int, last: int) -> None:
    """Call it while writing."""
    own = {"import_id": import_id, "kind": kind}
    latest = select(func.max(ImportRange.after)).filter_by(**own).scalar_subquery()
    lengthened = update(ImportRange).filter_by(**own, after=latest, last=after).values(last=last)
    if last > after and not db.session.connection().execute(lengthened).rowcount:
        db.session.execute(insert(ImportRange).values(**own, after=after, last=last))


def ranges(records: Sequence[Import], kind: str) -> Ids:
    """The "posts" or "items" that these published imports brought: rows of the id before, and the last."""
    found = np.array([record.added[kind] for record in records], np.int64).reshape(-1, 2)
    if grown := [record.id for record in records if record.additions > 1]:
        later = select(ImportRange.after, ImportRange.last).filter_by(kind=kind)
        found = np.concatenate([found, integers(later.where(among(ImportRange.import_id, grown))).T])
    return found


def brought(records: Sequence[Import], kind: str, ids: Ids) -> Flags:
    """Whether each of these posts or items was new in one of them."""
    after, last = np.sort(ranges(records, kind), axis=0).T
    return np.searchsorted(after, ids) > np.searchsorted(last, ids)


def spare_from_aliases(project: Project, post_ids: Ids) -> None:
    """Treat the imports that brought these posts as if they had named their targets."""
    for record in listed(project):
        if record.added and brought([record], "posts", post_ids).any():
            change(record.id, added=record.added | {"named_targets": True})


def remove(import_id: int) -> None:
    with writing(keep_loaded=True):
        db.session.execute(delete(Import).filter_by(id=import_id))


def describe(record: Import) -> dict[str, Any]:
    names = ("id", "name", "status", "account", "additions", "created_at")
    fields = {name: getattr(record, name) for name in names}
    return fields | {"problem": record.problem and record.problem["message"]}
