"""The estimates page, with its downloads and steering."""

from itertools import islice
from typing import Any

from flask import Blueprint, Response, g, render_template, request
from flask.typing import ResponseReturnValue

from labeling import export
from training.estimates.metrics import METRICS
from training.estimates.planner import notes
from webapp.corpus import corpus
from webapp.estimates import estimates, steering, stored_estimates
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
        shown |= _rows_by_period(view)
        shown |= {"notes": next(iter(notes(view.whole)), []), "directions": steering.directions(view)}
    return render_template(
        "estimates/page.html",
        steering_job=steering_jobs[0].id if steering_jobs else None,
        targets=corpus.targets(g.project),
        choices=estimates.choices_of(g.project),
        metric_titles={name: metric.title for name, metric in METRICS.items()},
        **shown,
    )


def _rows_by_period(view: View) -> dict[str, Any]:
    series, number = view.series if view.period != "all" else None, page_number()
    rows = series.rows([view.metric.name]) if series else ()
    return {
        "rows": list(islice(rows, (number - 1) * ROWS_PER_PAGE, number * ROWS_PER_PAGE)),
        "page": number,
        "pages": -(-series.items.size // ROWS_PER_PAGE) if series else 1,
    }


@bp.get("/table.<any(csv, xlsx, jsonl, parquet):ending>")
@allow("researcher")
def download(ending: str) -> Response:
    period, choices = request.args.get("period", "all"), estimates.choices_of(g.project)
    rows = stored_estimates.table(g.project, period, choices, request.args.get("regions") != "0").rows()
    content = export.stream(estimates.as_batches(rows), ending)
    return attachment(content, export.MEDIA_TYPES[ending], f"estimates.{ending}")


@bp.post("/choices")
@allow("coordinator")
def choose() -> ResponseReturnValue:
    race, own_dates = request.form.getlist("race"), request.form.get("own_dates")
    every_post, wider = "every_post" in request.form, "wider" in request.form
    estimates.save_choices(g.project, g.member, race, every_post, own_dates, wider)
    return back("Saved.")


@bp.post("/steering")
@allow("coordinator")
def steer() -> ResponseReturnValue:
    if job := steering.steer(g.project, g.member, None, request.form.get("toward")):
        execution.request("steer", g.project, **job)
    return back("Annotators get their next items accordingly.", keep=["toward"])
