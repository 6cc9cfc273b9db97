"""The annotator's pages: labelling, recent votes, guidelines and the practice round."""

from xml.sax.saxutils import unescape

from flask import Blueprint, flash, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from labeling.assignment import REPEAT_GAP
from webapp.access import allow
from webapp.actions import guidelines as guides
from webapp.actions import practice as practising
from webapp.actions import voting
from webapp.pages.forms import posted_number
from webapp.store import claims, history, sizes
from webapp.store import practice as exercises
from webapp.store.tables.corpus import Target

bp = Blueprint("label", __name__, url_prefix="/p/<project>")

# Too few to look up one's first answer to a hidden repeat.
RECENT = REPEAT_GAP - 5


@bp.app_template_filter()
def readable(text: str) -> str:
    """A tweet without Twitter's HTML escapes, as label.js shows it."""
    return unescape(text, {"&quot;": '"'})


@bp.get("/label")
@allow("annotator")
def page() -> ResponseReturnValue:
    return _with_guidelines("label/page.html", has_targets=sizes.count(g.project, Target) > 0)


@bp.get("/guidelines")
@allow("annotator")
def guidelines() -> ResponseReturnValue:
    return _with_guidelines("label/guidelines.html")


def _with_guidelines(template: str, **context: object) -> str:
    guide = guides.published(g.project)
    return render_template(template, guide=guide, has_practice=claims.has_practice(g.project), **context)


@bp.route("/votes", methods=["GET", "POST"])
@allow("annotator")
def recent() -> ResponseReturnValue:
    if request.method == "POST":
        form = request.form
        vote = {"claim": form["claim"], "label": form["label"], "revision": posted_number("revision")}
        if voting.submit(g.member, [vote], hold=0)["rejected"]:
            flash("That vote was changed elsewhere in the meantime. Please check it.", "error")
            return redirect(url_for(".recent", _anchor="main"))
        return redirect(url_for(".recent"))
    return render_template("label/recent.html", answers=history.latest_answers(g.member, RECENT))


@bp.route("/practice", methods=["GET", "POST"])
@allow("annotator")
def practice() -> ResponseReturnValue:
    items = exercises.exercises(g.project)
    key = f"practice {g.member.id}"
    step = session.get(key, 0)
    if request.method == "POST":
        if step >= len(items) and "label" not in request.form:
            practising.finish(g.member)
            session.pop(key, None)
            return redirect(url_for(".page"))
        answered = posted_number("step")
        if answered == step:
            session[key] = step + 1
        return redirect(url_for(".practice", step=answered, given=request.form.get("label")))
    given, answered = request.args.get("given"), request.args.get("step", -1, type=int)
    step, given = (answered, given) if 0 <= answered < step else (step, None)
    exercise = items[step] if step < len(items) else None
    return render_template("label/practice.html", exercise=exercise, step=step, total=len(items), given=given)
