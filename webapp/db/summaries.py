"""Results that jobs work out and pages show, each stamped with the state that it was made from.

Each variable has its own.
"""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson
from sqlalchemy import select

from webapp.db.database import db, upsert, writing
from webapp.db.tables.projects import Project
from webapp.db.tables.server import Summary


class Stored(NamedTuple):
    data: Any
    stamp: str
    made_at: float


@dataclass(frozen=True)
class Result:
    """A summary whose large parts are in the project's blobs."""

    project_id: int
    summary: dict[str, Any]
    stamp: str
    made_at: float


def put(project: Project, kind: str, data: Any, stamp: str) -> None:
    encoded = orjson.dumps(data, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    values = {"stamp": stamp, "made_at": time.time(), "data": encoded}
    row = upsert(Summary).values(project_id=project.id, kind=project.own(kind), **values)
    with writing(keep_loaded=True):
        db.session.execute(row.on_conflict_do_update(index_elements=["project_id", "kind"], set_=values))


def get(project: Project, kind: str) -> Stored | None:
    query = select(Summary.data, Summary.stamp, Summary.made_at).filter_by(
        project_id=project.id, kind=project.own(kind)
    )
    row = db.session.execute(query).first()
    return Stored(orjson.loads(row.data), row.stamp, row.made_at) if row else None


def stamp_of(project: Project, kind: str) -> str | None:
    return db.session.scalar(select(Summary.stamp).filter_by(project_id=project.id, kind=project.own(kind)))
