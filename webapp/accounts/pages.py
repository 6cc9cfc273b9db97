"""Signing in and out, one-time links, and a user's own account."""

import re

from flask import Blueprint, flash, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user, login_user

from webapp.accounts import accounts, tokens
from webapp.accounts.accounts import LANGUAGES
from webapp.db.tables.people import Member, User
from webapp.errors import NotFound
from webapp.web.access import allow, client_address, enter, me
from webapp.web.forms import form_page, posted_number, showing_errors

bp = Blueprint("account", __name__)


def start_session(user: User) -> None:
    """Nothing of the previous person's session carries over, apart from the language just chosen."""
    language = session.get("language")
    session.clear()
    login_user(user)
    if language:
        accounts.choose_language(user, language)


def _onward(fallback: str) -> ResponseReturnValue:
    wanted = request.values.get("next", "")
    # Browsers read "//host" and "/\host" as another site, and drop tabs and line breaks first.
    is_local = re.fullmatch(r"/(?![/\\])[^\x00-\x1f\x7f]*", wanted)
    return redirect(wanted if is_local else fallback)


def start_of(member: Member) -> str:
    return url_for(
        "dashboard.page" if member.can("researcher") else "label.page", project=member.project.name
    )


def _start_page(user: User) -> str:
    places = accounts.memberships(user)
    return start_of(places[0]) if len(places) == 1 else url_for("home.page")


@bp.route("/sign-in", methods=["GET", "POST"])
@allow("public")
def sign_in() -> ResponseReturnValue:
    if request.method == "POST":
        user = accounts.authenticate(request.form["name"], request.form["password"], client_address())
        start_session(user)
        return _onward(_start_page(user))
    return form_page("accounts/sign_in.html", unclaimed=not accounts.anybody())


@bp.post("/sign-out")
@allow("public")
def sign_out() -> ResponseReturnValue:
    session.clear()
    return _onward(url_for(".sign_in"))


@bp.post("/language")
@allow("public")
def language() -> ResponseReturnValue:
    if (chosen := request.form.get("language")) in LANGUAGES:
        session["language"] = chosen
        if current_user.is_authenticated:
            accounts.choose_language(me(), chosen)
    return _onward(url_for("home.page"))


@bp.route("/setup/<secret>", methods=["GET", "POST"])
@allow("public")
def setup(secret: str) -> ResponseReturnValue:
    link = accounts.live_link(secret, "setup")
    if request.method == "POST":
        with showing_errors():
            start_session(accounts.set_up(link, request.form["name"], request.form["password"]))
            return redirect(url_for("home.page"))
    return form_page("accounts/setup.html")


@bp.get("/enter/<secret>")
@allow("public")
def enter_by_link(secret: str) -> ResponseReturnValue:
    try:
        start_session(accounts.enter(accounts.live_link(secret, "enter")))
    except accounts.DeadLink:
        if not current_user.is_authenticated:  # otherwise it is just a second click on the same link
            raise
    return redirect(_start_page(me()))


@bp.route("/reset/<secret>", methods=["GET", "POST"])
@allow("public")
def reset(secret: str) -> ResponseReturnValue:
    link = accounts.live_link(secret, "reset")
    user = accounts.user_to_reset(link)
    if request.method == "POST":
        with showing_errors():
            start_session(accounts.reset_password(link, request.form["password"]))
            return redirect(_start_page(user))
    return form_page("accounts/reset.html", user=user)


def _account_page(secret: str | None = None) -> str:
    places = accounts.memberships(me())
    return render_template(
        "accounts/page.html",
        members={member.id: member for member in places},
        researching=[(each.project.name, each.project.title) for each in places if each.can("researcher")],
        tokens=tokens.of(places),
        secret=secret,
        administrators=accounts.administrators(),
    )


@bp.get("/account")
@allow("user")
def page() -> ResponseReturnValue:
    return _account_page()


@bp.post("/account/password")
@allow("user")
def password() -> ResponseReturnValue:
    with showing_errors():
        accounts.change_password(
            me(), request.form.get("old", ""), request.form["password"], client_address()
        )
        login_user(me())
        flash("Your password has been changed.")
    return redirect(url_for(".page"))


@bp.post("/account")
@allow("user")
def new_token() -> ResponseReturnValue:
    enter(request.form["project"], "researcher")
    secret = tokens.own_token(g.member, request.form["name"])
    # Shown without a redirect, which would have to carry the secret in a cookie.
    return _account_page(secret)


@bp.post("/account/tokens/revoke")
@allow("user")
def revoke_token() -> ResponseReturnValue:
    places = {member.id: member for member in accounts.memberships(me())}
    for token in tokens.of(list(places.values())):
        if token.id == posted_number("token"):
            tokens.revoke_tokens(places[token.member_id], places[token.member_id], token.id)
            return redirect(url_for(".page"))
    raise NotFound("You have no such token.")


@bp.post("/account/administrators")
@allow("admin")
def administrator() -> ResponseReturnValue:
    with showing_errors():
        accounts.set_administrator(me(), request.form["name"], "grant" in request.form)
    return redirect(url_for(".page"))
