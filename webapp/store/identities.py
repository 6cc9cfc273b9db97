"""Who is calling: users by their cookie, members by their token or their user."""

import hashlib
import hmac
import secrets
import unicodedata

from sqlalchemy import bindparam, select
from sqlalchemy.orm import contains_eager

from webapp.store.database import db
from webapp.store.tables.people import ApiToken, Member, User
from webapp.store.tables.projects import Project

_WITH_PROJECT = (
    select(Member).join(Member.project).options(contains_eager(Member.project)).where(~Member.removed)
).where(Project.status != "deleting")
_BY_TOKEN = _WITH_PROJECT.join(ApiToken).where(ApiToken.digest == bindparam("digest"))
_BY_USER = _WITH_PROJECT.where(Member.user_id == bindparam("user"), Project.name == bindparam("project"))


def fold(name: str) -> str:
    """Two names are the same if they differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def new_secret() -> str:
    return secrets.token_hex(20)


def digest(secret: str) -> str:
    # Secrets are long and random, so a fast hash is enough.
    return hashlib.sha256(secret.encode()).hexdigest()


def user_for_session(session_id: str) -> User | None:
    user = db.session.get(User, int(session_id.partition(":")[0]))
    return user if user and hmac.compare_digest(user.get_id(), session_id) else None


def member_for_token(token: str) -> Member | None:
    return db.session.scalar(_BY_TOKEN, {"digest": digest(token)})


def member_for_user(user: User, project_name: str) -> Member | None:
    return db.session.scalar(_BY_USER, {"user": user.id, "project": project_name})


def member_named(project: Project, name: str) -> Member | None:
    return db.session.scalar(select(Member).filter_by(project_id=project.id, folded_name=fold(name)))


def any_member_of(user: User, project: Project) -> Member | None:
    """The user's place in the project, even if they were removed from it."""
    return db.session.scalar(select(Member).filter_by(project_id=project.id, user_id=user.id))
