"""Signing in and out, one-time links, and a user's own account."""

import secrets

from flask import Blueprint, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts import account_links, accounts, identities, secret_links, tokens
from webapp.db.tables.people import Member, User
from webapp.errors import NotFound
from webapp.web.access import allow, client_address, enter
from webapp.web.forms import back, is_local, posted_number
from webapp.web.sessions import end_session, me, signed_in, start_session

bp = Blueprint("account", __name__)


def start_of(member: Member) -> str:
    endpoint = "dashboard.page" if member.can("researcher") else "label.page"
    return url_for(endpoint, project=member.project.name)


def _welcome(user: User) -> ResponseReturnValue:
    """Sign the user in, and lead them to the page that they asked for, or else to their work."""
    start_session(user)
    if is_local(wanted := request.args.get("next", "")):
        return redirect(wanted)
    members = accounts.memberships(user)
    return redirect(start_of(members[0]) if len(members) == 1 else url_for("home.page"))


@bp.route("/sign-in", methods=["GET", "POST"])
@allow("public")
def sign_in() -> ResponseReturnValue:
    if request.method == "POST":
        user = accounts.authenticate(request.form["name"], request.form["password"], client_address())
        return _welcome(user)
    return render_template("accounts/sign_in.html", unclaimed=not accounts.administrators())


@bp.post("/sign-out")
@allow("public")
def sign_out() -> ResponseReturnValue:
    end_session()
    return redirect(url_for(".sign_in"))


@bp.post("/language")
@allow("public")
def language() -> ResponseReturnValue:
    if (chosen := request.form.get("language")) in accounts.LANGUAGES:
        session["language"] = chosen
        if user := signed_in():
            accounts.choose_language(user, chosen)
    return back()


@bp.route("/setup/<secret>", methods=["GET", "POST"])
@allow("public")
def setup(secret: str) -> ResponseReturnValue:
    secret_links.find(secret, "setup")
    if request.method == "POST":
        return _welcome(account_links.set_up(secret, request.form["name"], request.form["password"]))
    return render_template("accounts/setup.html")


@bp.get("/enter/<secret>")
@allow("public")
def enter_by_link(secret: str) -> ResponseReturnValue:
    return _welcome(account_links.sign_in(secret, signed_in()))


@bp.route("/reset/<secret>", methods=["GET", "POST"])
@allow("public")
def reset(secret: str) -> ResponseReturnValue:
    user = account_links.user_to_reset(secret_links.find(secret, "reset"))
    if request.method == "POST":
        return _welcome(account_links.reset_password(secret, request.form["password"]))
    return render_template("accounts/reset.html", user=user)


def _token_from(seed: str) -> str:
    """The seed carries a new token across a redirect. It is stored for a day, but the CSRF token never is."""
    return identities.digest(seed + session["csrf_token"])[:40]


@bp.get("/account")
@allow("user")
def page() -> str:
    members, seed = accounts.memberships(me()), session.pop("token_seed", None)
    return render_template(
        "accounts/page.html",
        members={member.id: member for member in members},
        researching=[(each.project.name, each.project.title) for each in members if each.can("researcher")],
        tokens=tokens.of(members),
        secret=seed and _token_from(seed),
        administrators=accounts.administrators(),
        without_project=len(accounts.without_project()) if me().is_admin else 0,
    )


@bp.post("/account/password")
@allow("user")
def password() -> ResponseReturnValue:
    accounts.change_password(me(), request.form.get("old", ""), request.form["password"], client_address())
    start_session(me())
    return back("Your password has been changed.")


@bp.post("/account")
@allow("user")
def new_token() -> ResponseReturnValue:
    enter(request.form["project"], "researcher")
    seed = secrets.token_hex(20)
    tokens.add_own(g.member, request.form["name"], _token_from(seed))
    session["token_seed"] = seed
    return back(keep=["project"])


@bp.post("/account/tokens/revoke")
@allow("user")
def revoke_token() -> ResponseReturnValue:
    for member in accounts.memberships(me()):
        if posted_number("token") in [token.id for token in tokens.of([member])]:
            tokens.revoke(member, member, posted_number("token"))
            return back()
    raise NotFound("You have no such token.")


@bp.post("/account/administrators")
@allow("admin")
def administrator() -> ResponseReturnValue:
    accounts.set_administrator(me(), request.form["name"], "grant" in request.form)
    return back()


@bp.post("/account/without-project/delete")
@allow("admin")
def delete_without_project() -> ResponseReturnValue:
    accounts.delete_without_project(accounts.without_project())
    return back()
