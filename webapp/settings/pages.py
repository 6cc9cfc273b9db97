"""A project's settings, and the guide through a new one."""

from typing import NamedTuple

from flask import Blueprint, flash, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts import secret_links
from webapp.corpus import corpus
from webapp.db.tables.corpus import Target
from webapp.db.tables.people import Member
from webapp.projects import guidelines, projects
from webapp.settings import project_settings
from webapp.web.access import allow, while_archived
from webapp.web.forms import back, form_page, showing_errors
from webapp.web.languages import tweet_languages

bp = Blueprint("settings", __name__, url_prefix="/p/<project>/settings")


class Step(NamedTuple):
    name: str
    endpoint: str
    done: bool
    summary: str
    call: str


@bp.app_template_global()
def guide_steps() -> list[Step]:
    project = g.project
    items, targets = corpus.live_items(project), projects.count(project, Target)
    written = project.guidelines_version > 0
    invited = projects.count(project, Member) > 1 or bool(secret_links.join_links(project))
    summaries = [
        " · ".join(label.title for label in project.labels),
        f"{items:,} to label." if items else "Upload a spreadsheet, or a file from a collection tool.",
        f"{targets:,} named." if targets else "Optional: the candidates or parties to tell apart.",
        "Published." if written else "Optional: say how to choose, and give examples.",
        "People can join." if invited else "Share a link or a QR code, or upload a class list.",
    ]
    return [
        Step("Labels", "settings.labels", True, summaries[0], "Choose"),
        Step("Tweets", "imports.page", items > 0, summaries[1], "Upload"),
        Step("Targets", "targets.page", targets > 0, summaries[2], "Add"),
        Step("Guidelines", "settings.edit_guidelines", written, summaries[3], "Write"),
        Step("Invite", "members.invite", invited, summaries[4], "Invite"),
    ]


def saved(endpoint: str, message: str = "Saved.") -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(endpoint))


@bp.route("/guide", methods=["GET", "POST"])
@allow("coordinator")
@while_archived
def guide() -> ResponseReturnValue:
    if request.method == "POST":
        session.pop("guide", None)
        return redirect(url_for("dashboard.page"))
    return render_template("settings/guide.html")


@bp.route("", methods=["GET", "POST"])
@allow("coordinator")
def page() -> ResponseReturnValue:
    if request.method == "POST":
        with showing_errors():
            unticked = {"show_author": "", "auto_discard": ""}
            project_settings.update(g.project, g.member, unticked | request.form.to_dict())
            return saved(".page")
    known = tweet_languages()
    return form_page(
        "settings/page.html",
        tweet_languages=known | {g.project.language: known.get(g.project.language, g.project.language)},
        time_zones=project_settings.time_zones(),
    )


@bp.route("/labels", methods=["GET", "POST"])
@allow("coordinator")
def labels() -> ResponseReturnValue:
    rows = [(label.title, label.name, project_settings.meaning_of(label)) for label in g.project.labels]
    if request.method == "POST":
        with showing_errors():
            typed = request.form.getlist
            rows = list(zip(typed("title"), typed("name"), typed("meaning"), strict=False))
            project_settings.edit_labels(g.project, g.member, rows)
            return saved(".labels")
    return form_page("settings/labels.html", rows=rows)


@bp.post("/labels/add")
@allow("coordinator")
def add_label() -> ResponseReturnValue:
    project_settings.add_label(g.project, g.member, request.form["title"], request.form["meaning"])
    return back("Added. Annotators who are labelling now are told of the change.")


@bp.route("/guidelines", methods=["GET", "POST"])
@allow("coordinator")
def edit_guidelines() -> ResponseReturnValue:
    markdown, examples = guidelines.source(g.project)
    preview = None
    if request.method == "POST":
        markdown = request.form["markdown"]
        examples = [text.splitlines() for text in request.form.getlist("examples")]
        with showing_errors():
            preview = guidelines.preview(g.project, markdown, examples)
            if "preview" not in request.form:
                guidelines.publish(g.project, g.member, markdown, examples)
                return saved(".edit_guidelines", "Published.")
    lines = ["\n".join(texts) for texts in examples]
    return form_page("settings/guidelines.html", markdown=markdown, examples=lines, preview=preview)


@bp.route("/status", methods=["GET", "POST"])
@allow("coordinator")
@while_archived
def status() -> ResponseReturnValue:
    if request.method == "POST":
        project_settings.set_status(g.project, g.member, request.form["status"])
        return redirect(url_for(".status"))
    return render_template("settings/status.html", size=project_settings.size(g.project))


@bp.post("/delete")
@allow("coordinator")
@while_archived
def delete() -> ResponseReturnValue:
    project_settings.delete(g.project, request.form["name"])
    return saved("home.page", "The project has been deleted.")
