"""A user's projects, and making a new one."""

from flask import Blueprint, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from labeling.labels import PRESETS
from webapp.access import allow
from webapp.actions import new_project
from webapp.languages import tweet_languages
from webapp.pages.account import me, start_of
from webapp.pages.forms import form_page, showing_errors
from webapp.store import accounts, projects

bp = Blueprint("home", __name__)


@bp.get("/")
@allow("user")
def page() -> ResponseReturnValue:
    members = accounts.memberships(me())
    own = {member.project_id for member in members}
    others = [project for project in projects.everything() if project.id not in own] if me().is_admin else []
    return render_template("home/page.html", members=members, others=others)


@bp.get("/p/<project>/", strict_slashes=False)
@allow("annotator")
def start() -> ResponseReturnValue:
    return redirect(start_of(g.member))


@bp.route("/new", methods=["GET", "POST"])
@allow("admin")
def new() -> ResponseReturnValue:
    if request.method == "POST":
        with showing_errors():
            form = request.form
            project = new_project.create(
                new_project.free_name(form["title"]),
                form.get("preset", "election") or form.get("labels", ""),
                form.get("language", "en"),
                title=form["title"],
                creator=me(),
            )
            session["guide"] = project.id
            return redirect(url_for("settings.guide", project=project.name))
    return form_page("home/new.html", presets=PRESETS, tweet_languages=tweet_languages())
