"""The annotator's pages: labelling, recent votes and guidelines."""

from xml.sax.saxutils import unescape

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeling.assignment import REPEAT_GAP
from webapp.db.tables.corpus import Target
from webapp.projects import guidelines, projects
from webapp.voting import voting
from webapp.voting.queries import claims
from webapp.web.access import allow
from webapp.web.forms import posted_number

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
    return _with_guidelines("voting/page.html", has_targets=projects.count(g.project, Target) > 0)


@bp.get("/guidelines")
@allow("annotator")
def read_guidelines() -> ResponseReturnValue:
    return _with_guidelines("voting/guidelines.html")


def _with_guidelines(template: str, **context: object) -> str:
    guide = guidelines.published(g.project)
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
    return render_template("voting/recent.html", answers=voting.latest_answers(g.member, RECENT))
