"""The estimates page, with its downloads, planner and steering."""

from itertools import islice
from typing import Any

from flask import Blueprint, Response, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeling import export
from labeling.errors import InputError
from training.estimates.metrics import METRICS
from training.estimates.planner import DEFAULT_POINTS
from webapp.corpus import corpus
from webapp.estimates import estimates, steering, stored_estimates
from webapp.estimates.views import PERIOD_TITLES, View
from webapp.runner import execution, job_queue
from webapp.sampling import strata
from webapp.web.access import allow
from webapp.web.downloads import attachment
from webapp.web.forms import page_number, showing_errors

bp = Blueprint("estimates", __name__, url_prefix="/p/<project>/estimates")

ROWS_PER_PAGE = 100


def stored_view() -> tuple[View | None, int | None, bool]:
    """What the address asks for, or the usual view if a change of settings has outdated the address."""
    results, job, behind = stored_estimates.for_page(g.project)
    if not results or not results.summary["items"]:
        return None, job, behind
    with showing_errors():
        return View.of(g.project, results, request.args), job, behind
    return View.of(g.project, results, {}), job, behind


def period_titles(view: View) -> dict[str, str]:
    return {name: PERIOD_TITLES[name] for name in view.results.periods}


@bp.get("")
@allow("researcher")
def page() -> ResponseReturnValue:
    view, job, behind = stored_view()
    steering_jobs = job_queue.active(g.project.id, "steer")
    return render_template(
        "estimates/page.html",
        view=view,
        job=job,
        behind=behind,
        steering_job=steering_jobs[0].id if steering_jobs else None,
        targets=corpus.targets(g.project),
        choices=estimates.choices_of(g.project),
        **(_figures(view) | _planner(view) if view else {}),
    )


def _figures(view: View) -> dict[str, Any]:
    series, number = view.series if view.period != "all" else None, page_number()
    rows = series.rows([view.metric.name]) if series else ()
    return {
        "metrics": {name: metric.title for name, metric in METRICS.items()},
        "periods": period_titles(view),
        "rows": list(islice(rows, (number - 1) * ROWS_PER_PAGE, number * ROWS_PER_PAGE)),
        "page": number,
        "pages": -(-series.items.size // ROWS_PER_PAGE) if series else 1,
    }


def _planner(view: View) -> dict[str, Any]:
    points, plan = request.args.get("points", DEFAULT_POINTS, type=float), []
    with showing_errors():
        plan = steering.plan(view.whole, points) if view.results.summary["polar"] else []
    steered = strata.is_steered(g.project)
    directions = ({"": "As steered now"} if steered else {}) | {"evenly": "Evenly"}
    if view.period != "all":
        directions[view.period] = f"Toward the widest {'period' if view.period == 'own' else view.period}s"
    if view.results.summary["regions"]:
        directions["region"] = "Toward the widest regions"
    return {"points": points, "plan": plan[0] if plan else None, "steered": steered, "directions": directions}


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
    form = request.form
    with showing_errors():
        estimates.save_choices(
            g.project, g.member, form.getlist("race"), "every_post" in form, form.get("own_dates")
        )
        flash("Saved.")
    return redirect(url_for(".page"))


@bp.post("/steering")
@allow("coordinator")
def steer() -> ResponseReturnValue:
    with showing_errors():
        if (percent := request.form.get("share", type=float)) is None:
            raise InputError("Give the sample's share as a number.")
        if job := steering.steer(g.project, g.member, percent / 100, request.form.get("toward")):
            execution.request("steer", g.project, **job)
        flash("Annotators get their next items accordingly.")
    return redirect(url_for(".page"))
