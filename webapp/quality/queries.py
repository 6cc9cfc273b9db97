"""Who is discarded, and on whose word."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Row, select, update

from webapp.db.database import db
from webapp.db.query import Query
from webapp.db.tables.corpus import Target
from webapp.db.tables.people import Member, name_key
from webapp.db.tables.projects import Project
from webapp.errors import NotFound

_ROSTER = Query("""
    SELECT id, name, excluded, overruled, exclusion_reason FROM members
    WHERE id IN :members AND project_id + 0 = :project""")
_QUOTAS = Query("""
    SELECT coalesce(quota, :quota), done FROM members
    WHERE project_id = :project AND role = 'annotator' AND NOT excluded AND NOT removed
      AND (user_id IS NOT NULL OR issued > 0)""")


def roster(project: Project, member_ids: Collection[int]) -> dict[int, Row[Any]]:
    return {row.id: row for row in _ROSTER(project=project.id, members=list(member_ids)).all()}


def member(project: Project, who: int | str) -> Member:
    """By id or by name."""
    key = {"id": who} if isinstance(who, int) else {"folded_name": name_key(who)}
    found = db.session.scalar(select(Member).filter_by(project_id=project.id, **key))
    if found is None:
        raise NotFound(f"The project has no annotator “{who}”.")
    return found


def set_automatically(member_id: int, excluded: bool, reason: str | None) -> bool:
    """Returns False if a coordinator has ruled in the meantime."""
    statement = update(Member).filter_by(id=member_id, overruled=False)
    changed = db.session.connection().execute(statement.values(excluded=excluded, exclusion_reason=reason))
    return bool(changed.rowcount)


def quota_left(project: Project) -> int | None:
    """Votes that annotators still owe, unless one of them may go on without end."""
    rows = _QUOTAS(project=project.id, quota=project.quota).all()
    if not rows or any(quota is None for quota, _ in rows):
        return None
    return sum(max(quota - done, 0) for quota, done in rows)


def target_names(project: Project) -> dict[int, str]:
    query = select(Target.id, Target.name).filter_by(project_id=project.id)
    return {row.id: row.name for row in db.session.execute(query)}
