"""A project's settings, and the guide through a new one."""

from typing import NamedTuple

from flask import Blueprint, flash, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from webapp.access import allow
from webapp.actions import guidelines as guides
from webapp.actions import practice as practising
from webapp.actions import project_settings
from webapp.languages import tweet_languages
from webapp.pages.forms import form_page, page_number, posted_number, showing_errors
from webapp.store import corpus, links, sizes
from webapp.store import practice as exercises
from webapp.store.tables.corpus import Target
from webapp.store.tables.people import Member

bp = Blueprint("settings", __name__, url_prefix="/p/<project>/settings")

CANDIDATES_PER_PAGE = 8


class Step(NamedTuple):
    name: str
    endpoint: str
    done: bool
    summary: str
    call: str


@bp.app_template_global()
def guide_steps() -> list[Step]:
    project = g.project
    items, targets = corpus.live_items(project), sizes.count(project, Target)
    written = project.guidelines_version > 0
    invited = sizes.count(project, Member) > 1 or bool(links.join_links(project))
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
        Step("Guidelines", "settings.guidelines", written, summaries[3], "Write"),
        Step("Invite", "members.invite", invited, summaries[4], "Invite"),
    ]


def _saved(endpoint: str, message: str = "Saved.") -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(endpoint))


@bp.route("/guide", methods=["GET", "POST"])
@allow("coordinator")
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
            return _saved(".page")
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
            return _saved(".labels")
    return form_page("settings/labels.html", rows=rows)


@bp.post("/labels/add")
@allow("coordinator")
def add_label() -> ResponseReturnValue:
    with showing_errors():
        project_settings.add_label(g.project, g.member, request.form["title"], request.form["meaning"])
        flash("Added. Annotators who are labelling now are told of the change.")
    return redirect(url_for(".labels"))


@bp.route("/guidelines", methods=["GET", "POST"])
@allow("coordinator")
def guidelines() -> ResponseReturnValue:
    markdown, examples = guides.source(g.project)
    preview = None
    if request.method == "POST":
        markdown = request.form["markdown"]
        examples = [text.splitlines() for text in request.form.getlist("examples")]
        with showing_errors():
            preview = guides.preview(g.project, markdown, examples)
            if "preview" not in request.form:
                guides.publish(g.project, g.member, markdown, examples)
                return _saved(".guidelines", "Published.")
    lines = ["\n".join(texts) for texts in examples]
    return form_page("settings/guidelines.html", markdown=markdown, examples=lines, preview=preview)


@bp.route("/practice", methods=["GET", "POST"])
@allow("coordinator")
def practice() -> ResponseReturnValue:
    number, text = page_number(), request.args.get("q", "")
    if request.method == "POST":
        with showing_errors():
            item, label = posted_number("item"), posted_number("label")
            practising.add(g.project, g.member, item, label, request.form.get("note", ""))
            return redirect(url_for(".practice", q=text or None, page=number))
    found = exercises.candidates(g.project, text, (number - 1) * CANDIDATES_PER_PAGE, CANDIDATES_PER_PAGE + 1)
    return form_page(
        "settings/practice.html",
        exercises=exercises.exercises(g.project),
        candidates=found[:CANDIDATES_PER_PAGE],
        page=number,
        more=len(found) > CANDIDATES_PER_PAGE,
    )


@bp.post("/practice/remove")
@allow("coordinator")
def remove_practice() -> ResponseReturnValue:
    practising.remove(g.project, g.member, posted_number("item"))
    return _saved(".practice", "Taken out of the round. Its gold label stays.")


@bp.post("/practice/require")
@allow("coordinator")
def require_practice() -> ResponseReturnValue:
    project_settings.update(g.project, g.member, {"practice_required": request.form.get("required", "")})
    return _saved(".practice")


@bp.route("/status", methods=["GET", "POST"])
@allow("coordinator")
def status() -> ResponseReturnValue:
    if request.method == "POST":
        project_settings.set_status(g.project, g.member, request.form["status"])
        return redirect(url_for(".status"))
    return render_template("settings/status.html", size=sizes.size(g.project))


@bp.post("/delete")
@allow("coordinator")
def delete() -> ResponseReturnValue:
    with showing_errors():
        project_settings.delete(g.project, request.form["name"])
        return _saved("home.page", "The project has been deleted.")
    return redirect(url_for(".status"))
