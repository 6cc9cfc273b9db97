"""Finding, touching and removing projects."""

import functools
import shutil
from collections.abc import Callable
from typing import Any

import orjson
from sqlalchemy import JSON, delete, func, select, update

from webapp.db import blobs, bulk, erasing
from webapp.db.database import db, settings, writing
from webapp.db.query import Query
from webapp.db.schema import all_tables
from webapp.db.tables.corpus import Target
from webapp.db.tables.labelling import Vote
from webapp.db.tables.people import Member
from webapp.db.tables.projects import ID_BITS, Project
from webapp.db.tables.server import Job
from webapp.errors import NotFound

# Tables with no project column, and the column that lies in the project's range of ids.
_RANGED = {"posts": "id", "items": "id", "post_items": "post_id"}
_RANGED |= dict.fromkeys(("tallies", "queue", "claims"), "item_id")
# Every click reads this row. With its JSON as text it is the key of a cache, which saves building a Project.
_COLUMNS = {column.name: isinstance(column.type, JSON) for column in Project.__table__.columns}
_ROW = Query(f"""
    SELECT {", ".join(f"CAST({name} AS TEXT)" if is_json else name for name, is_json in _COLUMNS.items())}
    FROM projects WHERE id = :project""")


def find(name: str) -> Project | None:
    return db.session.scalar(select(Project).filter_by(name=name.lower()))


def named(name: str) -> Project:
    project = find(name)
    if project is None or project.status == "deleting":
        raise NotFound(f"There is no project called “{name}”.")
    return project


def by_id(project_id: int) -> Project | None:
    return db.session.get(Project, project_id, populate_existing=True)


def read_only(project_id: int) -> Project:
    """The project as it is now, outside the session and shared between threads."""
    return ask_for(project_id)()


def ask_for(project_id: int) -> Callable[[], Project]:
    """`read_only`, with the next round trip."""
    found = _ROW.ask(project=project_id)
    return lambda: _from_row(found.row())


@functools.lru_cache(64)
def _from_row(row: Any) -> Project:
    cells = zip(_COLUMNS.items(), row, strict=True)
    return Project(**{name: orjson.loads(cell) if is_json else cell for (name, is_json), cell in cells})


def everything() -> list[Project]:
    query = select(Project).where(Project.status != "deleting").order_by(Project.name)
    return list(db.session.scalars(query))


def being_deleted() -> list[Project]:
    return list(db.session.scalars(select(Project).filter_by(status="deleting")))


def touch(project: Project) -> None:
    """Mark derived results as stale. On PostgreSQL this also locks the project until the commit."""
    db.session.execute(update(Project).filter_by(id=project.id).values(revision=Project.revision + 1))


def purge(project_id: int) -> None:
    """Remove everything stored for a project. It can be run again after an interruption."""
    tables = all_tables().tables
    base = project_id << ID_BITS
    for name, column in _RANGED.items():
        in_range = tables[name].c[column].between(base, base + (1 << ID_BITS) - 1)
        bulk.delete_in_batches(tables[name], column, in_range)
    for name in ("votes", "decisions"):
        bulk.delete_in_batches(tables[name], "id", tables[name].c.project_id == project_id)
    collectors = select(tables["collectors"].c.id).filter_by(project_id=project_id)
    for name in ("inbox", "collected_posts"):
        bulk.delete_in_batches(tables[name], "id", tables[name].c.collector_id.in_(collectors))
    for name in blobs.names(project_id):
        blobs.delete(project_id, name)
    shutil.rmtree(settings().ledgers(project_id), ignore_errors=True)
    with writing():
        # Jobs hold texts and names. No foreign key removes them, so release 0.2.0 left some behind.
        staying = select(Project.id).where(Project.id != project_id)
        db.session.execute(delete(Job).where(Job.project_id.not_in(staying), Job.kind != "purge"))
        db.session.execute(delete(Project).filter_by(id=project_id))
        erasing.note()


def count(project: Project, table: type[Member | Vote | Target]) -> int:
    return db.session.scalar(select(func.count()).where(table.project_id == project.id)) or 0


def is_small(project: Project, votes: int, items: int) -> bool:
    if project.last_item_id - project.id_base > items:
        return False
    # Looking for one vote at that offset stops there, where a count would go through them all.
    own_votes = select(Vote.id).filter_by(project_id=project.id)
    return db.session.scalar(own_votes.offset(votes - 1).limit(1)) is None
