"""A user's projects, and making a new one."""

import re
import unicodedata
from itertools import count

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from labeling.labels import PRESETS
from webapp.access import allow
from webapp.actions import new_project
from webapp.languages import tweet_languages
from webapp.pages.account import me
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


def _free_name(title: str) -> str:
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    stem = "-".join(re.findall(r"[a-z0-9]+", plain))[:40].rstrip("-") or "project"
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if projects.find(name) is None)


@bp.route("/new", methods=["GET", "POST"])
@allow("admin")
def new() -> ResponseReturnValue:
    if request.method == "POST":
        with showing_errors():
            form = request.form
            project = new_project.create(
                _free_name(form["title"]),
                form.get("preset", "election") or form.get("labels", ""),
                form.get("language", "en"),
                title=form["title"],
                creator=me(),
            )
            session["guide"] = project.id
            return redirect(url_for("settings.guide", project=project.name))
    return form_page("home/new.html", presets=PRESETS, tweet_languages=tweet_languages())
