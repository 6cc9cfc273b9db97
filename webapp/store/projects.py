"""Finding, touching and removing projects."""

import functools
from typing import Any

import orjson
from sqlalchemy import JSON, ColumnElement, Table, delete, select, update

from webapp.errors import Conflict, NotFound
from webapp.store import blobs
from webapp.store.database import db, writing
from webapp.store.query import Query
from webapp.store.schema import all_tables
from webapp.store.tables.projects import ID_BITS, Project

DELETE_BATCH = 5000
# Tables with no project column, and the column that lies in the project's range of ids.
_RANGED = {"posts": "id", "items": "id", "post_items": "post_id", "tallies": "item_id", "claims": "item_id"}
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


def check_open(project: Project) -> None:
    if project.status == "archived":
        raise Conflict("The project is archived. Reopen it in its settings first.")


def by_id(project_id: int) -> Project | None:
    return db.session.get(Project, project_id, populate_existing=True)


def read_only(project_id: int) -> Project:
    """The project as it is now, outside the session and shared between threads."""
    return _from_row(_ROW.row(project=project_id))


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


def delete_in_batches(table: Table, column: str, condition: ColumnElement[bool]) -> None:
    """Delete matching rows in the order of an indexed column, without keeping clicks waiting."""
    key = table.c[column]
    batch = select(key).where(condition).order_by(key).limit(DELETE_BATCH)
    while True:
        with writing(patient=True, keep_loaded=True):
            if not db.session.connection().execute(delete(table).where(condition, key.in_(batch))).rowcount:
                return


def purge(project_id: int) -> None:
    """Remove everything stored for a project. It can be run again after an interruption."""
    tables = all_tables().tables
    base = project_id << ID_BITS
    for name, column in _RANGED.items():
        in_range = tables[name].c[column].between(base, base + (1 << ID_BITS) - 1)
        delete_in_batches(tables[name], column, in_range)
    for name in ("votes", "decisions"):
        delete_in_batches(tables[name], "id", tables[name].c.project_id == project_id)
    for name in blobs.names(project_id):
        blobs.delete(project_id, name)
    with writing():
        db.session.execute(delete(Project).filter_by(id=project_id))
