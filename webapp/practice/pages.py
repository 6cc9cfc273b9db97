"""The practice round, and the coordinator's choice of its tweets."""

from flask import Blueprint, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from webapp.practice import practice
from webapp.settings import project_settings
from webapp.settings.pages import saved
from webapp.web.access import allow
from webapp.web.forms import form_page, page_number, posted_number, showing_errors

bp = Blueprint("practice", __name__, url_prefix="/p/<project>")

CANDIDATES_PER_PAGE = 8


@bp.route("/practice", methods=["GET", "POST"])
@allow("annotator")
def page() -> ResponseReturnValue:
    items = practice.exercises(g.project)
    key = f"practice {g.member.id}"
    step = session.get(key, 0)
    if request.method == "POST":
        if step >= len(items) and "label" not in request.form:
            practice.finish(g.member)
            session.pop(key, None)
            return redirect(url_for("label.page"))
        answered = posted_number("step")
        if answered == step:
            session[key] = step + 1
        return redirect(url_for(".page", step=answered, given=request.form.get("label")))
    given, answered = request.args.get("given"), request.args.get("step", -1, type=int)
    step, given = (answered, given) if 0 <= answered < step else (step, None)
    exercise = items[step] if step < len(items) else None
    return render_template("practice/page.html", exercise=exercise, step=step, total=len(items), given=given)


@bp.route("/settings/practice", methods=["GET", "POST"])
@allow("coordinator")
def choose() -> ResponseReturnValue:
    number, text = page_number(), request.args.get("q", "")
    if request.method == "POST":
        with showing_errors():
            item, label = posted_number("item"), posted_number("label")
            practice.add(g.project, g.member, item, label, request.form.get("note", ""))
            return redirect(url_for(".choose", q=text or None, page=number))
    found = practice.candidates(g.project, text, (number - 1) * CANDIDATES_PER_PAGE, CANDIDATES_PER_PAGE + 1)
    return form_page(
        "practice/choose.html",
        exercises=practice.exercises(g.project),
        candidates=found[:CANDIDATES_PER_PAGE],
        page=number,
        more=len(found) > CANDIDATES_PER_PAGE,
    )


@bp.post("/settings/practice/remove")
@allow("coordinator")
def remove() -> ResponseReturnValue:
    practice.remove(g.project, g.member, posted_number("item"))
    return saved(".choose", "Taken out of the round. Its gold label stays.")


@bp.post("/settings/practice/require")
@allow("coordinator")
def require() -> ResponseReturnValue:
    project_settings.update(g.project, g.member, {"practice_required": request.form.get("required", "")})
    return saved(".choose")
