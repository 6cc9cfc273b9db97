"""Adjudication, its log, and the choice of known-answer checks."""

from itertools import pairwise

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeling.corpus.targets import Target, spans
from webapp.corpus import corpus
from webapp.quality import settling
from webapp.review import adjudication, doubting, queries
from webapp.web.access import allow
from webapp.web.forms import page_number, posted_number

bp = Blueprint("review", __name__, url_prefix="/p/<project>/review")

PER_PAGE = 50


@bp.get("")
@allow("coordinator")
def page() -> str:
    after = min(max(request.args.get("after", 0, type=int), 0), g.project.last_item_id)
    if not after:
        settling.settle_soon(g.project)
        doubting.refresh(g.project)
    sizes = adjudication.queue_sizes(g.project)
    if (item := request.args.get("item", type=int)) is not None:
        queue, cases = None, [adjudication.case(g.project, item)]
    else:
        queue = request.args.get("queue") or next((name for name, size in sizes.items() if size), "contested")
        cases = adjudication.next_cases(g.project, queue, after)
    targets = {target.name: target for target in corpus.as_aliases(corpus.targets(g.project))}
    for case in cases:
        case["pieces"] = _cut_at_mentions(case["text"], targets.get(case["target"]))
    return render_template("review/page.html", sizes=sizes, queue=queue, cases=cases)


def _cut_at_mentions(text: str, target: Target | None) -> list[str]:
    """Every second piece names the target."""
    edges = [edge for span in spans(target, text) for edge in span] if target else []
    return [text[start:end] for start, end in pairwise([0, *edges, len(text)])]


@bp.post("")
@allow("coordinator")
def decide() -> ResponseReturnValue:
    """For browsers without scripts; others call the API."""
    item = posted_number("item")
    if "dismiss" in request.form:
        adjudication.dismiss_flags(g.project, g.member, item)
    else:
        adjudication.decide(g.project, g.member, item, request.form.get("label"))
    return redirect(url_for(".page", queue=request.form.get("queue") or None, after=item))


@bp.get("/log")
@allow("coordinator")
def log() -> str:
    number = page_number()
    rows = queries.log(g.project, PER_PAGE + 1, (number - 1) * PER_PAGE)
    sizes = adjudication.queue_sizes(g.project)
    return render_template(
        "review/log.html", sizes=sizes, rows=rows[:PER_PAGE], page=number, more=len(rows) > PER_PAGE
    )


@bp.post("/undo")
@allow("coordinator")
def undo() -> ResponseReturnValue:
    adjudication.undo(g.project, g.member, posted_number("decision"))
    flash("The decision is undone.")
    return redirect(url_for(".log", page=page_number()))


@bp.get("/checks")
@allow("coordinator")
def checks() -> str:
    number = page_number()
    rows = queries.check_candidates(g.project, PER_PAGE + 1, (number - 1) * PER_PAGE)
    return render_template(
        "review/checks.html",
        sizes=adjudication.queue_sizes(g.project),
        checks=queries.checks(g.project, adjudication.MAX_CHECKS, 0),
        candidates=rows[:PER_PAGE],
        page=number,
        more=len(rows) > PER_PAGE,
    )


@bp.post("/checks")
@allow("coordinator")
def set_checks() -> ResponseReturnValue:
    for item in request.form.getlist("item", type=int)[: adjudication.MAX_CHECKS]:
        adjudication.set_check(g.project, g.member, item, "remove" not in request.form)
    return redirect(url_for(".checks", page=page_number()))
