"""Who is calling: users by their cookie, members by their token or their user."""

import hashlib
import hmac
from typing import NamedTuple

from sqlalchemy import bindparam, column, exists, select, text, true
from sqlalchemy.orm import joinedload

from webapp.db.database import db, upsert, writing
from webapp.db.query import Query
from webapp.db.tables.people import EndedSession, Member, User, name_key
from webapp.db.tables.projects import Project

# These statements are on the click's path, so they are built once.
_MEMBERSHIP = """
    SELECT m.id, m.role, m.project_id, p.name FROM members m JOIN projects p ON p.id = m.project_id
    WHERE NOT m.removed AND p.status != 'deleting'"""
_BY_TOKEN = Query(f"{_MEMBERSHIP} AND m.id = (SELECT member_id FROM api_tokens WHERE digest = :digest)")
_OF_USER = f"{_MEMBERSHIP} AND m.user_id = :user AND p.name = :project"
_BY_USER = Query(_OF_USER)
_IN_PROJECT = text(_OF_USER).columns(*map(column, ("id", "role", "project_id", "name"))).subquery()
_SIGNED_IN = (
    select(User, _IN_PROJECT)
    .outerjoin_from(User, _IN_PROJECT, true())
    .where(User.id == bindparam("user"))
    .where(~exists().where(EndedSession.user_id == User.id, EndedSession.nonce == bindparam("nonce")))
)


class Membership(NamedTuple):
    """As much of a member as it takes to admit them. A click needs no more, and whole rows are slow."""

    id: int
    role: str
    project_id: int
    project_name: str


def digest(secret: str) -> str:
    # Secrets are long and random, so a fast hash is enough.
    return hashlib.sha256(secret.encode()).hexdigest()


def user_for_session(session_id: str, project_name: str) -> tuple[User | None, Membership | None]:
    """`session_id` comes from `User.get_id`, by way of the cookie. The same statement finds the member."""
    user_id, _, rest = session_id.partition(":")
    key, _, nonce = rest.partition(":")
    row = db.session.execute(
        _SIGNED_IN, {"user": int(user_id), "nonce": nonce, "project": project_name}
    ).first()
    if row is None or not hmac.compare_digest(row.User.session_key, key):
        return None, None
    return row.User, None if row.id is None else Membership(*row[1:])


def end_session(user: User, session_id: str) -> None:
    """No copy of this cookie works any more. The user's other devices stay signed in."""
    ended = upsert(EndedSession).values(user_id=user.id, nonce="".join(session_id.split(":")[2:]))
    with writing(keep_loaded=True):
        db.session.execute(ended.on_conflict_do_nothing())


def membership_for_token(token: str) -> Membership | None:
    row = _BY_TOKEN.row(digest=digest(token))
    return row and Membership(*row)


def membership_for_user(user: User, project_name: str) -> Membership | None:
    row = _BY_USER.row(user=user.id, project=project_name)
    return row and Membership(*row)


def member_at(membership: Membership) -> Member:
    return db.session.get_one(Member, membership.id, options=[joinedload(Member.project)])


def member_named(project: Project, name: str) -> Member | None:
    return db.session.scalar(select(Member).filter_by(project_id=project.id, folded_name=name_key(name)))


def any_member_of(user: User, project: Project) -> Member | None:
    """Also if they were removed from the project."""
    return db.session.scalar(select(Member).filter_by(project_id=project.id, user_id=user.id))
