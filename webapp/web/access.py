"""Who may call what. Every route says so with `allow`; one that does not is closed to all.

A route with `<project>` in its address finds `g.project` and `g.member` set, and does not get the argument.
A `lean` route finds only `g.membership`.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from flask import Flask, Response, current_app, g, request
from flask_login import LoginManager, current_user
from flask_wtf.csrf import CSRFProtect

from webapp.accounts import identities
from webapp.db.tables.people import ROLES, covers
from webapp.errors import Forbidden, NotFound, SignedOut
from webapp.members import members
from webapp.projects import archive, projects
from webapp.web import by_question, resent_forms, security, sessions

View = TypeVar("View", bound=Callable[..., Any])

# "user" is anybody who is signed in or, on the API, has a token.
LEVELS = ("public", "user", "admin", *ROLES)
# Written out, so that the catalogues can list them.
_NEEDS = {
    "researcher": "This needs the researcher role in the project.",
    "coordinator": "This needs the coordinator role in the project.",
}


def allow(level: str, max_bytes: int | None = None, lean: bool = False) -> Callable[[View], View]:
    if level not in LEVELS:
        raise ValueError(f"Unknown access level {level!r}.")

    def mark(view: View) -> View:
        view.__dict__.update(access=level, max_bytes=max_bytes, lean=lean)
        return view

    return mark


def while_archived(view: View) -> View:
    """Lets a route take more than a GET on an archived project. See `webapp.projects.archive`."""
    view.__dict__.update(while_archived=True)
    return view


def is_administrator() -> bool:
    """A token never is."""
    return "token_holder" not in g and current_user.is_admin


def install(app: Flask) -> None:
    app.config.update(WTF_CSRF_CHECK_DEFAULT=False, WTF_CSRF_TIME_LIMIT=None, WTF_CSRF_SSL_STRICT=False)
    CSRFProtect(app)
    LoginManager(app).user_loader(sessions.load_user)
    app.url_value_preprocessor(_take_project_name)
    app.url_defaults(_fill_project_name)
    app.before_request(_enforce)
    app.after_request(resent_forms.store_answer)


def enter(project_name: str, role: str, lean: bool = False) -> None:
    """Admit the caller to a project, if they have at least this role there."""
    membership = _membership_in(project_name.lower())
    # The same answer whether or not the project exists.
    if membership is None:
        raise NotFound("There is no such project, or you are not a member of it.")
    g.membership = membership
    if not lean:
        g.member = identities.member_at(membership)
        g.project = g.member.project
    if not covers(membership.role, role):
        raise Forbidden(_NEEDS[role])


def _membership_in(project_name: str) -> identities.Membership | None:
    if holder := g.get("token_holder"):
        return holder if holder.project_name == project_name else None
    user, own = sessions.me(), g.get("own_membership")
    return members.membership_of(
        user, project_name, own if own and own.project_name == project_name else None
    )


def _take_project_name(_endpoint: str | None, values: dict[str, Any] | None) -> None:
    g.project_name, g.variable = by_question.split(values.pop("project", "") if values else "")


def _fill_project_name(endpoint: str, values: dict[str, Any]) -> None:
    if (
        "project" in g
        and "project" not in values
        and current_app.url_map.is_endpoint_expecting(endpoint, "project")
    ):
        values["project"] = by_question.address(g.project, current_app.view_functions[endpoint])


def _enforce() -> Response | None:
    if request.endpoint in (None, "static"):
        return None
    view: Any = current_app.view_functions[request.endpoint]
    level = getattr(view, "access", None)
    if level is None:
        raise Forbidden("This address is closed.")
    security.refuse_nul(request.path, *request.args.values())
    is_form = request.method == "POST" and request.blueprint != "api"
    # Before anything else, since the first sending may have changed who is signed in.
    if is_form and not view.max_bytes and (answer := resent_forms.earlier_answer()):
        return answer
    if level != "public":
        _identify()
    if level == "admin" and not is_administrator():
        raise Forbidden("This needs an administrator.")
    if level in ROLES:
        enter(g.project_name, level, view.lean)
        if by_question.applies(view):
            g.project = by_question.chosen(g.project, g.variable, view)
    # Only now, so that a stranger cannot make the server read a large body.
    if view.max_bytes:
        request.max_content_length = view.max_bytes
    if request.method in ("GET", "HEAD", "OPTIONS"):
        return None
    if "token_holder" not in g:
        current_app.extensions["csrf"].protect()
    # curl calls any body a form, and reading it as one would use up a file sent to the API.
    if is_form or request.mimetype == "multipart/form-data":
        security.refuse_nul(*(text for texts in request.form.listvalues() for text in texts))
    g.admitted = True
    if level in ROLES and not hasattr(view, "while_archived"):
        archive.refuse_change(projects.read_only(g.membership.project_id))
    return resent_forms.claim() if is_form else None


def _identify() -> None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if request.blueprint == "api" and scheme.lower() == "bearer":
        if (holder := identities.membership_for_token(token.strip())) is None:
            raise SignedOut("This token is not valid. It may have been revoked.")
        g.token_holder = holder
    elif not current_user.is_authenticated:
        raise SignedOut("Sign in first, or send an API token as “Authorization: Bearer TOKEN”.")


def client_address() -> str:
    return request.remote_addr or ""
