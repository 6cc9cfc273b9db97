"""Who is signed in on this browser. Classrooms share browsers, so a new session keeps nothing of the last."""

from flask import g, session
from flask_login import current_user, login_user, logout_user

from webapp.accounts import accounts, identities
from webapp.db.tables.people import User


def load_user(session_id: str) -> User | None:
    g.session_id = session_id
    # A NUL is refused with the address, but the page that says so still asks who is signed in.
    name = g.get("project_name", "").lower().replace("\0", "")
    user, g.own_membership = identities.user_for_session(session_id, name)
    return user


def me() -> User:
    return current_user._get_current_object()


def signed_in() -> User | None:
    return me() if current_user.is_authenticated else None


def start_session(user: User) -> None:
    if signed_in() is user and user.session_key in g.session_id:
        return
    # A language that was chosen on the way in is theirs.
    language = None if signed_in() else session.get("language")
    end_session()
    login_user(user)
    if language:
        accounts.choose_language(user, language)


def end_session() -> None:
    if user := signed_in():
        identities.end_session(user, g.session_id)
    logout_user()
    session.clear()
