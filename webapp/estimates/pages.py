"""The estimates page, with its downloads and steering."""

from itertools import islice
from typing import Any

from flask import Blueprint, Response, g, render_template, request
from flask.typing import ResponseReturnValue

from labeling import export
from training.estimates.planner import notes
from training.estimates.results import Estimates
from webapp.attaching import attachments, coverage
from webapp.corpus import corpus
from webapp.estimates import estimates, groups, missed_hours, steering, stored_estimates
from webapp.estimates.views import View
from webapp.runner import execution, job_queue
from webapp.web.access import allow
from webapp.web.downloads import attachment
from webapp.web.forms import back, page_number, showing_errors

bp = Blueprint("estimates", __name__, url_prefix="/p/<project>/estimates")

ROWS_PER_PAGE = 100


def stored_view() -> dict[str, Any]:
    """For a template: the view that the address asks for, and how current it is."""
    results, job, behind = stored_estimates.for_page(g.project)
    view = None
    if results and results.summary["items"]:
        # A change of settings may have outdated the address.
        with showing_errors():
            view = View.of(g.project, results, request.args)
        view = view or View.of(g.project, results, {})
    return {"view": view, "job": job, "behind": behind}


@bp.get("")
@allow("researcher")
def page() -> ResponseReturnValue:
    shown, steering_jobs = stored_view(), job_queue.active(g.project.id, "steer")
    if view := shown["view"]:
        shown |= _page_of(view.series if view.period != "all" else None, view)
        shown |= {"notes": next(iter(notes(view.whole)), []), "directions": steering.directions(view)}
    return render_template(
        "estimates/page.html",
        steering_job=steering_jobs[0].id if steering_jobs else None,
        folder_failed=view and view.results.summary["covers"] and attachments.problem(g.project),
        targets=corpus.targets(g.project),
        choices=estimates.choices_of(g.project),
        splits=groups.offered(g.project) if view else [],
        **shown,
    )


def _page_of(table: Estimates | None, view: View | None) -> dict[str, Any]:
    rows, number = table.rows([view.metric.name]) if table and view else (), page_number()
    # A page holds whole cells.
    size = max(ROWS_PER_PAGE - ROWS_PER_PAGE % len(table.targets), len(table.targets)) if table else 0
    return {
        "rows": list(islice(rows, (number - 1) * size, number * size)),
        "page": number,
        "pages": -(-table.items.size // size) if table else 1,
    }


@bp.get("/groups")
@allow("researcher")
def by_group() -> str:
    shown, by = stored_view(), request.args.get("by") or None
    where, found = [each for each in request.args.getlist("where") if each.strip()], groups.Shown(None)
    period = request.args.get("period", "all")
    if (view := shown["view"]) and (by or where):
        with showing_errors():
            found = groups.for_page(g.project, groups.Split(by, where, period, view.metric.name))
    return render_template(
        "estimates/groups.html",
        found=found,
        covers=coverage.of(g.project, estimates.choices_of(g.project).per_author, is_split=True),
        asked={"by": by, "where": where, "period": period},
        splits=list(dict.fromkeys(filter(None, [*groups.offered(g.project), by]))),
        **_page_of(found.table, view),
        **shown,
    )


@bp.get("/table.<any(csv, xlsx, jsonl, parquet):ending>")
@allow("researcher")
def download(ending: str) -> Response:
    asked = request.args
    choices = estimates.choices_of(g.project, by=asked.get("by"), where=asked.getlist("where"))
    regions, metrics = asked.get("regions") != "0" and not choices.by, estimates.metrics_for(g.project)[0]
    period = asked.get("period", "all")
    table = stored_estimates.table(g.project, period, choices, regions, metrics)
    rows = missed_hours.marked(g.project, choices.period(period), table.rows())
    content = export.stream(estimates.as_batches(rows), ending)
    return attachment(content, export.MEDIA_TYPES[ending], f"estimates.{ending}")


@bp.post("/choices")
@allow("coordinator")
def choose() -> ResponseReturnValue:
    race, own_dates = request.form.getlist("race"), request.form.get("own_dates")
    counting, wider = request.form.get("counting"), "wider" in request.form
    estimates.save_choices(
        g.project, g.member, race, counting == "post", own_dates, wider, counting == "author"
    )
    return back("Saved.")


@bp.post("/steering")
@allow("coordinator")
def steer() -> ResponseReturnValue:
    if job := steering.steer(g.project, g.member, None, request.form.get("toward")):
        execution.request("steer", g.project, **job)
    return back("Annotators get their next items accordingly.", keep=["toward"])
