"""Accounts need a name and a password, and no e-mail address. Links take the place of mail."""

import unicodedata

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import contains_eager
from werkzeug.security import check_password_hash, generate_password_hash

from labeling.errors import InputError
from webapp.accounts import secret_links, tokens
from webapp.accounts.names import clean_name
from webapp.db.database import db, writing
from webapp.db.rate_limits import RateLimit
from webapp.db.tables.people import Link, Member, User, name_key, new_session_key
from webapp.db.tables.projects import Project
from webapp.errors import Conflict, Forbidden, NotFound, Refusal
from webapp.projects import audit

MIN_PASSWORD = 8
MAX_PASSWORD = 200
RESET_DAYS = 2

# Only failures count, and mostly by name: a class of hundreds shares one address.
_FAILURES_BY_NAME_AND_ADDRESS = RateLimit("sign-in", 10, 600)
_FAILURES_BY_NAME = RateLimit("sign-in name", 100, 600)
_FAILURES_BY_ADDRESS = RateLimit("sign-in address", 1000, 600)

LANGUAGES = {"en": "English", "es": "Español", "nl": "Nederlands", "pt": "Português"}


class DeadLink(Refusal):
    status = 410
    code = "dead_link"

    def __init__(self) -> None:
        super().__init__("It has expired, was withdrawn or was already used. Ask for a new one.")


def _hashed(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise InputError("A password needs 8 to 200 characters.")
    return generate_password_hash(unicodedata.normalize("NFC", password))


def _has_password(user: User, password: str) -> bool:
    typed = unicodedata.normalize("NFC", password)
    return user.password_hash is not None and check_password_hash(user.password_hash, typed)


def prepare(name: str, password: str | None, is_admin: bool = False) -> User:
    """A user to `add`. Hashing is slow on purpose, so it must not happen inside a transaction."""
    name = clean_name(name)
    password_hash = None if password is None else _hashed(password)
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
    limits = {
        _FAILURES_BY_NAME_AND_ADDRESS: f"{address} {name_key(name)}",
        _FAILURES_BY_NAME: name_key(name),
        _FAILURES_BY_ADDRESS: address,
    }
    for limit, subject in limits.items():
        limit.check(subject)
    user = find(name) if "\0" not in name else None
    if user and _has_password(user, password):
        return user
    with writing():
        for limit, subject in limits.items():
            limit.count(subject)
    raise InputError("That name and password do not match.")


def _set_password(user: User, password_hash: str) -> None:
    """Whoever knew the old password is signed out, and loses any token that they made with it."""
    user.password_hash = password_hash
    user.session_key = new_session_key()
    secret_links.forget(user_id=user.id)
    for member in memberships(user):
        tokens.forget(member)


def change_password(user: User, old: str, new: str, address: str) -> None:
    if user.password_hash:
        authenticate(user.name, old, address)
    password_hash = _hashed(new)
    with writing():
        _set_password(user, password_hash)


def choose_language(user: User, language: str) -> None:
    with writing():
        user.locale = language if language in LANGUAGES else None


def live_link(secret: str, *kinds: str) -> Link:
    if link := secret_links.find(secret, *kinds):
        return link
    raise DeadLink


def use_link(link: Link, *, once: bool = True) -> None:
    if not secret_links.use(link, once=once):
        raise DeadLink


def setup_path() -> str | None:
    """Where the first administrator is made, or None when there is one."""
    if administrators():
        return None
    with writing():
        return f"/setup/{secret_links.secret_of(secret_links.add('setup', days=7))}"


def set_up(link: Link, name: str, password: str) -> User:
    user = prepare(name, password, is_admin=True)
    with writing():
        use_link(link)
        if administrators():
            raise DeadLink
        secret_links.forget(kind="setup")
        return add(user)


def sign_in_path(user: User) -> str:
    with writing():
        return f"/enter/{secret_links.secret_of(secret_links.add('enter', days=1, user_id=user.id))}"


def enter(link: Link) -> User:
    with writing():
        use_link(link)
        return _owner(link)


def _owner(link: Link) -> User:
    if user := by_id(link.user_id):
        return user
    raise DeadLink


def may_reset(issuer: User | None, user: User) -> bool:
    """A reset link opens the whole account, so it must not lead anywhere that its issuer cannot go."""
    if issuer is None or issuer.is_admin:
        return issuer is not None
    coordinated = {member.project_id for member in memberships(issuer) if member.can("coordinator")}
    return not user.is_admin and projects_ever_joined(user) <= coordinated


def reset_path(user: User, actor: Member | None = None, subject: Member | None = None) -> str:
    """With no actor, the request comes from the server's own command line."""
    if actor and not may_reset(actor.user, user):
        raise Forbidden("This account also has rights outside your projects. Ask an administrator.")
    with writing():
        secret_links.forget(user_id=user.id, kind="reset")
        link = secret_links.add(
            "reset", RESET_DAYS, {"issuer": actor.user_id if actor else None}, user_id=user.id
        )
        if actor:
            audit.record(actor.project, actor, "member", "Made a password reset link.", subject)
        return f"/reset/{secret_links.secret_of(link)}"


def user_to_reset(link: Link) -> User:
    user, issuer = _owner(link), link.details["issuer"]
    if issuer and not may_reset(by_id(issuer), user):
        raise DeadLink
    return user


def reset_password(link: Link, password: str) -> User:
    password_hash = _hashed(password)
    with writing():
        user = user_to_reset(link)
        use_link(link)
        _set_password(user, password_hash)
    return user


def named(name: str) -> User:
    if user := find(clean_name(name)):
        return user
    raise NotFound(f"Nobody signs in as “{name}”.")


def set_administrator(actor: User, name: str, is_admin: bool) -> None:
    with writing():
        user = named(name)
        if user.id == actor.id:
            raise InputError("Only another administrator can change your own rights.")
        user.is_admin = is_admin


def by_id(user_id: int | None) -> User | None:
    return db.session.get(User, user_id) if user_id else None


def find(name: str) -> User | None:
    return db.session.scalar(select(User).filter_by(folded_name=name_key(name)))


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
