"""The dashboard: how far are we, when will we finish, can I trust it, and what needs me?"""

from flask import Blueprint, g, render_template

from webapp.collecting import overview
from webapp.dashboard import progress
from webapp.drift import drift
from webapp.members import participation
from webapp.models import models
from webapp.projects import questions
from webapp.quality import crowd_reports, settling
from webapp.review import queues
from webapp.runner import execution, unasked
from webapp.targets import suggestions
from webapp.web.access import allow

bp = Blueprint("dashboard", __name__, url_prefix="/p/<project>")

BUSIEST = 10


@bp.get("/dashboard")
@allow("researcher")
def page() -> str:
    if not settling.settle_soon(g.project):
        return render_template("quality/waiting.html", title="Dashboard")
    coordinator = g.member.can("coordinator")
    if unasked.is_large(g.project):
        _ask_for_warnings()
    return render_template(
        "dashboard/page.html",
        status=progress.status(g.project),
        most_counted=queues.MOST_COUNTED,
        people=crowd_reports.annotators(g.project, BUSIEST),
        model=models.active(g.project),
        leaning=crowd_reports.leaning_members(g.project) if coordinator else set(),
        rising_terms=suggestions.count_rising(g.project) if coordinator else 0,
        stuck_collectors=overview.count_stuck(g.project) if coordinator else 0,
        shortage=participation.shortage(g.project) if coordinator else None,
    )


def _ask_for_warnings() -> None:
    """The worker does not renew these when a large project has only gained posts."""
    for each in filter(drift.is_due, questions.every(g.project)):
        execution.request(drift.KIND, each)
    if suggestions.is_due(g.project):
        execution.request(suggestions.KIND, g.project.whole)
