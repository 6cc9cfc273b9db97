"""Links that work once and stand in for e-mail: to set a server up, to sign in and to reset a password."""

from sqlalchemy import select

from webapp.accounts import accounts, secret_links
from webapp.accounts.secret_links import DeadLink
from webapp.db.database import db, writing
from webapp.db.tables.people import Link, Member, User
from webapp.db.tables.projects import Project
from webapp.errors import Forbidden
from webapp.projects import audit

RESET_DAYS = 2


def setup_path() -> str | None:
    """Where the first administrator is made, or None when there is one."""
    if accounts.administrators():
        return None
    with writing():
        return secret_links.path_of(secret_links.add("setup", days=7))


def set_up(secret: str, name: str, password: str) -> User:
    user = accounts.prepare(name, password, is_admin=True)
    with writing():
        secret_links.use(secret, "setup")
        if accounts.administrators():
            raise DeadLink
        secret_links.forget(kind="setup")
        return accounts.add(user)


def sign_in_path(user: User) -> str:
    with writing():
        return secret_links.path_of(secret_links.add("enter", days=1, user_id=user.id))


def sign_in(secret: str, signed_in: User | None) -> User:
    """Its owner may click it a second time, in the browser that it signed in."""
    spent = secret_links.spent(secret, "enter")
    if spent and signed_in and spent.user_id == signed_in.id:
        return signed_in
    with writing():
        return db.session.get_one(User, secret_links.use(secret, "enter").user_id)


def may_reset(issuer: User | None, user: User) -> bool:
    """A reset link opens the whole account, so it must not lead anywhere that its issuer cannot go."""
    if issuer is None or issuer.is_admin:
        return issuer is not None
    coordinated = {member.project_id for member in accounts.memberships(issuer) if member.can("coordinator")}
    # Projects that the user was removed from count too, since they may be let back in.
    joined = select(Member.project_id).join(Member.project).where(Project.status != "deleting")
    theirs = set(db.session.scalars(joined.where(Member.user_id == user.id)))
    return not user.is_admin and theirs <= coordinated


def new_reset_link(user: User, actor: Member | None = None, subject: Member | None = None) -> Link:
    """With no actor, the request comes from the server's own command line."""
    if actor and not may_reset(actor.user, user):
        raise Forbidden("This account also has rights outside your projects. Ask an administrator.")
    with writing():
        secret_links.forget(user_id=user.id, kind="reset")
        if actor:
            audit.record(actor.project, actor, "member", "Made a password reset link.", subject)
        return secret_links.add("reset", RESET_DAYS, {"issuer": actor and actor.user_id}, user_id=user.id)


def reset_link_for(member: Member, issuer: Member) -> Link | None:
    """The one that this issuer made, while it works."""
    links = secret_links.live(kind="reset", user_id=member.user_id)
    return next((link for link in links if link.details["issuer"] == issuer.user_id), None)


def user_to_reset(link: Link) -> User:
    user, issuer = accounts.by_id(link.user_id), link.details["issuer"]
    if user is None or (issuer and not may_reset(accounts.by_id(issuer), user)):
        raise DeadLink
    return user


def reset_password(secret: str, password: str) -> User:
    password_hash = accounts.hashed(password)
    with writing():
        user = user_to_reset(secret_links.use(secret, "reset"))
        accounts.set_password(user, password_hash)
    return user
