"""Results that jobs work out and pages show, each stamped with the state that it was made from."""

import time
from typing import Any, NamedTuple

import orjson
from sqlalchemy import select

from webapp.db.database import db, writing
from webapp.db.query import Query
from webapp.db.tables.projects import Project
from webapp.db.tables.server import Summary

# Counted per member, because a counter on the project would make all clicks wait for one row.
_STAMP = Query("""
    SELECT revision, (SELECT coalesce(sum(answers), 0) FROM members WHERE project_id = :project)
    FROM projects WHERE id = :project""")
_PUT = Query("""
    INSERT INTO summaries (project_id, kind, stamp, made_at, data)
    VALUES (:project, :kind, :stamp, :made_at, :data) ON CONFLICT (project_id, kind)
    DO UPDATE SET stamp = excluded.stamp, made_at = excluded.made_at, data = excluded.data""")


class Stored(NamedTuple):
    data: Any
    stamp: str
    made_at: float


def current_stamp(project: Project) -> str:
    """Changes with every vote and every `projects.touch`. Take it before reading what you summarise."""
    revision, answers = _STAMP.row(project=project.id)
    return f"{revision}.{answers}"


def put(project: Project, kind: str, data: Any, stamp: str) -> None:
    encoded = orjson.dumps(data, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    with writing(keep_loaded=True):
        _PUT.rows(project=project.id, kind=kind, stamp=stamp, made_at=time.time(), data=encoded)


def get(project: Project, kind: str) -> Stored | None:
    query = select(Summary.data, Summary.stamp, Summary.made_at).filter_by(project_id=project.id, kind=kind)
    row = db.session.execute(query).first()
    return Stored(orjson.loads(row.data), row.stamp, row.made_at) if row else None


def stamp_of(project: Project, kind: str) -> str | None:
    return db.session.scalar(select(Summary.stamp).filter_by(project_id=project.id, kind=kind))
