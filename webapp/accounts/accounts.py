"""Accounts need a name and a password, and no e-mail address."""

import unicodedata
from collections.abc import Sequence

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import contains_eager
from werkzeug.security import check_password_hash, generate_password_hash

from labeling.errors import InputError
from webapp.accounts import secret_links, tokens
from webapp.accounts.names import clean_name
from webapp.db import erasing
from webapp.db.database import db, writing
from webapp.db.rate_limits import RateLimit
from webapp.db.scanning import among
from webapp.db.tables.people import OUTSIDER, EndedSession, Member, User, name_key, new_session_key
from webapp.db.tables.projects import Project
from webapp.errors import Conflict, NotFound

LANGUAGES = {"en": "English", "es": "Español", "nl": "Nederlands", "pt": "Português"}

# Only failures count, and mostly by name: a class of hundreds shares one address.
_FAILURES_BY_NAME_AND_ADDRESS = RateLimit("sign-in", 10, 600)
_FAILURES_BY_NAME = RateLimit("sign-in name", 100, 600)
_FAILURES_BY_ADDRESS = RateLimit("sign-in address", 1000, 600)


def find(name: str) -> User | None:
    return db.session.scalar(select(User).filter_by(folded_name=name_key(name)))


def named(name: str) -> User:
    if user := find(clean_name(name)):
        return user
    raise NotFound(f"Nobody signs in as “{name}”.")


def by_id(user_id: int | None) -> User | None:
    return db.session.get(User, user_id) if user_id else None


def administrators() -> list[User]:
    return list(db.session.scalars(select(User).filter_by(is_admin=True).order_by(User.folded_name)))


def memberships(user: User) -> list[Member]:
    query = select(Member).join(Member.project).options(contains_eager(Member.project))
    query = query.where(Member.user_id == user.id, ~Member.removed, Project.status != "deleting")
    return list(db.session.scalars(query.order_by(Project.status == "archived", Project.id.desc())))


def hashed(password: str) -> str:
    """Slow on purpose, so it must not happen inside a transaction."""
    if not 8 <= len(password) <= 200:
        raise InputError("A password needs 8 to 200 characters.")
    return generate_password_hash(unicodedata.normalize("NFC", password))


def prepare(name: str, password: str | None, is_admin: bool = False) -> User:
    """A user to `add` in a transaction."""
    name = clean_name(name)
    password_hash = None if password is None else hashed(password)
    return User(name=name, folded_name=name_key(name), password_hash=password_hash, is_admin=is_admin)


def add(user: User) -> User:
    with writing():
        db.session.add(user)
        try:
            db.session.flush()
        except IntegrityError:
            raise Conflict("That name is taken. Choose another, or sign in if it is yours.") from None
    return user


def create(name: str, password: str | None, is_admin: bool = False) -> User:
    return add(prepare(name, password, is_admin))


def authenticate(name: str, password: str, address: str) -> User:
    user = find(name) if "\0" not in name else None
    # The session key changes with the password, so a new password starts with no failures.
    account = user.session_key if user else name_key(name)
    limits = {
        _FAILURES_BY_NAME_AND_ADDRESS: f"{address} {account}",
        _FAILURES_BY_NAME: account,
        _FAILURES_BY_ADDRESS: address,
    }
    for limit, subject in limits.items():
        limit.check(subject)
    typed = unicodedata.normalize("NFC", password)
    if user and user.password_hash and check_password_hash(user.password_hash, typed):
        return user
    with writing():
        for limit, subject in limits.items():
            limit.count(subject)
    raise InputError("That name and password do not match.")


def set_password(user: User, password_hash: str) -> None:
    """Whoever knew the old password is signed out, and loses any token that they made with it."""
    with writing():
        user.password_hash, user.session_key = password_hash, new_session_key()
        db.session.execute(delete(EndedSession).filter_by(user_id=user.id))
        secret_links.forget(user_id=user.id)
        for member in memberships(user):
            tokens.forget(member)


def change_password(user: User, old: str, new: str, address: str) -> None:
    if user.password_hash:
        authenticate(user.name, old, address)
    set_password(user, hashed(new))


def choose_language(user: User, language: str) -> None:
    with writing():
        user.locale = language if language in LANGUAGES else None


def set_administrator(actor: User, name: str, is_admin: bool) -> None:
    """One who steps down goes back to the role that they had in each project before they opened it."""
    with writing():
        user = named(name)
        if user.id == actor.id:
            raise InputError("Only another administrator can change your own rights.")
        user.is_admin = is_admin
        for member in db.session.scalars(select(Member).filter_by(user_id=user.id)).all():
            if member.own_role and not is_admin:
                member.removed |= member.own_role == OUTSIDER
                member.role = "annotator" if member.own_role == OUTSIDER else member.own_role
                member.own_role = None
                tokens.forget(member)


def without_project(ending: Project | None = None) -> Sequence[int]:
    """The accounts that belong to no project, or those that the `ending` one would leave so."""
    query = select(User.id).where(_in_no_project(ending.id if ending else 0))
    if ending:
        query = query.where(User.id.in_(select(Member.user_id).filter_by(project_id=ending.id)))
    return db.session.scalars(query).all()


def delete_without_project(user_ids: Sequence[int]) -> None:
    with writing():
        db.session.execute(delete(User).where(among(User.id, user_ids), _in_no_project()))
        erasing.note()


def _in_no_project(but_for: int = 0) -> ColumnElement[bool]:
    # Administrators need none. A member who was removed has one, since they may be let back in.
    members = select(Member.id).join(Member.project).where(Member.user_id == User.id)
    return ~User.is_admin & ~members.where(Project.status != "deleting", Project.id != but_for).exists()
