"""Users, the projects that they belong to, and their API tokens."""

from sqlalchemy import delete, select
from sqlalchemy.orm import contains_eager

from webapp.store.database import db
from webapp.store.identities import fold
from webapp.store.tables.people import ApiToken, Member, User
from webapp.store.tables.projects import Project


def by_id(user_id: int | None) -> User | None:
    return db.session.get(User, user_id) if user_id else None


def named(name: str) -> User | None:
    return db.session.scalar(select(User).filter_by(folded_name=fold(name)))


def anybody() -> bool:
    return db.session.scalar(select(User.id).limit(1)) is not None


def administrators() -> list[User]:
    return list(db.session.scalars(select(User).filter_by(is_admin=True).order_by(User.folded_name)))


def memberships(user: User) -> list[Member]:
    query = select(Member).join(Member.project).options(contains_eager(Member.project))
    query = query.where(Member.user_id == user.id, ~Member.removed, Project.status != "deleting")
    return list(db.session.scalars(query.order_by(Project.status == "archived", Project.id.desc())))


def projects_ever_joined(user: User) -> set[int]:
    """Also those that they were removed from, since they may be let back in."""
    query = select(Member.project_id).join(Member.project).where(Project.status != "deleting")
    return set(db.session.scalars(query.where(Member.user_id == user.id)))


def tokens(members: list[Member]) -> list[ApiToken]:
    query = select(ApiToken).where(ApiToken.member_id.in_([member.id for member in members]))
    return list(db.session.scalars(query.order_by(ApiToken.id)))


def forget_tokens(member: Member, token_id: int | None = None) -> None:
    chosen = [] if token_id is None else [ApiToken.id == token_id]
    db.session.execute(delete(ApiToken).where(ApiToken.member_id == member.id, *chosen))
