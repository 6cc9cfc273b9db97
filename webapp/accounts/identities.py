"""Who is calling: users by their cookie, members by their token or their user."""

import hashlib
import hmac
import secrets
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import joinedload

from webapp.db.database import db
from webapp.db.query import Query
from webapp.db.tables.people import Member, User, name_key
from webapp.db.tables.projects import Project

_PLACE = """
    SELECT m.id, m.role, m.project_id, p.name FROM members m JOIN projects p ON p.id = m.project_id
    WHERE NOT m.removed AND p.status != 'deleting'"""
_BY_TOKEN = Query(f"{_PLACE} AND m.id = (SELECT member_id FROM api_tokens WHERE digest = :digest)")
_BY_USER = Query(f"{_PLACE} AND m.user_id = :user AND p.name = :project")


class Membership(NamedTuple):
    """As much of a member as it takes to admit them. A click needs no more, and whole rows are slow."""

    id: int
    role: str
    project_id: int
    project_name: str


def new_secret() -> str:
    return secrets.token_hex(20)


def digest(secret: str) -> str:
    # Secrets are long and random, so a fast hash is enough.
    return hashlib.sha256(secret.encode()).hexdigest()


def user_for_session(session_id: str) -> User | None:
    user = db.session.get(User, int(session_id.partition(":")[0]))
    return user if user and hmac.compare_digest(user.get_id(), session_id) else None


def membership_for_token(token: str) -> Membership | None:
    row = _BY_TOKEN.row(digest=digest(token))
    return row and Membership(*row)


def membership_for_user(user: User, project_name: str) -> Membership | None:
    row = _BY_USER.row(user=user.id, project=project_name)
    return row and Membership(*row)


def member_at(place: Membership) -> Member:
    return db.session.get_one(Member, place.id, options=[joinedload(Member.project)])


def member_for_user(user: User, project_name: str) -> Member | None:
    place = membership_for_user(user, project_name)
    return place and member_at(place)


def member_named(project: Project, name: str) -> Member | None:
    return db.session.scalar(select(Member).filter_by(project_id=project.id, folded_name=name_key(name)))


def any_member_of(user: User, project: Project) -> Member | None:
    """The user's place in the project, even if they were removed from it."""
    return db.session.scalar(select(Member).filter_by(project_id=project.id, user_id=user.id))
