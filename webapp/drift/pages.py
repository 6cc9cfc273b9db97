"""The model's error over time. Other pages include drift/warning.html."""

from flask import Blueprint, g, render_template

from webapp.drift import drift
from webapp.web import by_question
from webapp.web.access import allow

bp = Blueprint("drift", __name__, url_prefix="/p/<project>/models/drift")
bp.add_app_template_global(drift.warnings, "drift_warnings")


@bp.get("")
@allow("researcher")
@by_question.marked
def page() -> str:
    found, job = drift.for_page(g.project)
    return render_template("drift/page.html", found=found, job=job)
