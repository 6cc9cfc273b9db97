"""The polls page: importing, comparing and correlating."""

from typing import Any

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeling.errors import InputError
from training.estimates.metrics import METRICS
from training.polls.poll import KINDS
from webapp.estimates.pages import period_titles, stored_view
from webapp.estimates.views import View
from webapp.polls import polls
from webapp.polls.comparisons import READINGS
from webapp.web.access import allow
from webapp.web.forms import page_number, posted_number, showing_errors

bp = Blueprint("polls", __name__, url_prefix="/p/<project>/polls")

POLLS_PER_PAGE = 25


@bp.get("")
@allow("researcher")
def page() -> ResponseReturnValue:
    files = polls.files(g.project)
    view, job, _ = stored_view() if files else (None, None, False)
    shown = _comparisons(view) if view else {}
    return render_template("polls/page.html", files=files, view=view, job=job, kinds=KINDS, **shown)


def _comparisons(view: View) -> dict[str, Any]:
    published, number = view.published, page_number()
    starts = [period for period, _ in view.results.table(view.period).places() if period]
    # Choosing another kind of period sends the old start along.
    start = request.args.get("start") if request.args.get("start") in starts else None
    reading = "estimate" if request.args.get("reading") == "estimate" else "counted"
    correlations = published.correlation_rows(reading)
    asked = (view.target, view.metric.name, request.args.get("measure", "intention"))
    drawable = [row for row in correlations if row["r"] is not None]
    plotted = [row for row in drawable if (row["target"], row["metric"], row["measure"]) == asked] or drawable
    ids = list(published.everything)
    return {
        "periods": period_titles(view),
        "starts": starts,
        "start": start,
        "comparison": published.comparison(view.period, start, view.rescale),
        "metrics": METRICS,
        "readings": READINGS,
        "reading": reading,
        "correlations": correlations,
        "plotted": plotted[0] if plotted else None,
        "headings": [f">{name}" for name in view.results.summary["targets"] if name],
        "listed": published.listing(
            view.period, ids[(number - 1) * POLLS_PER_PAGE :][:POLLS_PER_PAGE], view.rescale
        ),
        "page": number,
        "pages": -(-len(ids) // POLLS_PER_PAGE),
    }


@bp.post("")
@allow("coordinator", max_bytes=polls.MAX_FILE_BYTES)
def upload() -> ResponseReturnValue:
    with showing_errors():
        if not (file := request.files.get("file")):
            raise InputError("Choose a file of polls.")
        flash(
            polls.account(polls.import_upload(g.project, g.member, file.stream, file.filename, request.form))
        )
    return redirect(url_for(".page"))


@bp.post("/remove")
@allow("coordinator")
def remove() -> ResponseReturnValue:
    which: dict[str, Any] = (
        {"file_name": request.form["file"]} if "file" in request.form else {"id": posted_number("id")}
    )
    with showing_errors():
        polls.remove(g.project, g.member, **which)
        flash("Removed.")
    return redirect(url_for(".page"))
