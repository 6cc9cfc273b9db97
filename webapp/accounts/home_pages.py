"""A user's projects, and making a new one."""

from flask import Blueprint, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from labeling.labels import PRESETS
from training.strategies import DEFAULT_PURPOSE, PURPOSES
from webapp.accounts import accounts
from webapp.accounts.pages import start_of
from webapp.projects import creation, projects
from webapp.web.access import allow
from webapp.web.languages import tweet_languages
from webapp.web.sessions import me

bp = Blueprint("home", __name__)


@bp.get("/")
@allow("user")
def page() -> ResponseReturnValue:
    members = accounts.memberships(me())
    own = {member.project_id for member in members}
    others = [project for project in projects.everything() if project.id not in own] if me().is_admin else []
    return render_template("accounts/home.html", members=members, others=others)


@bp.get("/p/<project>/", strict_slashes=False)
@allow("annotator")
def start() -> ResponseReturnValue:
    return redirect(start_of(g.member))


@bp.route("/new", methods=["GET", "POST"])
@allow("admin")
def new() -> ResponseReturnValue:
    if request.method == "POST":
        form = request.form
        project = creation.create(
            creation.free_name(form["title"]),
            form.get("preset", "election") or form.get("labels", ""),
            form.get("language", "en"),
            title=form["title"],
            creator=me(),
            purpose=form.get("purpose", DEFAULT_PURPOSE),
        )
        session["guide"] = project.id
        return redirect(url_for("settings.guide", project=project.name))
    return render_template(
        "accounts/new_project.html",
        presets=PRESETS,
        study_purposes=PURPOSES,
        tweet_languages=tweet_languages(),
    )
