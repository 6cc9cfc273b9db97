"""Adjudication, its log, and the choice of known-answer checks."""

from functools import partial
from itertools import pairwise

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeling.corpus.targets import Target, spans
from labeling.errors import InputError
from webapp.corpus import corpus
from webapp.quality import settling
from webapp.review import adjudication, checks, doubting, queues
from webapp.web.access import allow
from webapp.web.forms import back, fetched_page, posted_number

bp = Blueprint("review", __name__, url_prefix="/p/<project>/review")

PER_PAGE = 50


@bp.get("")
@allow("coordinator")
def page() -> str:
    after = min(max(request.args.get("after", 0, type=int), 0), g.project.last_item_id)
    item = request.args.get("item", type=int)
    # With `after` or `item`, the page's script is asking for more cards.
    if not after and item is None:
        settling.settle_soon(g.project)
        doubting.refresh(g.project)
    sizes = queues.sizes(g.project)
    if item is not None:
        queue, cases = None, [queues.case(g.project, item)]
    else:
        queue = request.args.get("queue") or next((name for name, size in sizes.items() if size), "contested")
        cases = queues.next_cases(g.project, queue, after)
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
        adjudication.dismiss_flags(g.project, g.member, item, True)
    else:
        adjudication.decide(g.project, g.member, item, request.form.get("label"))
    return redirect(url_for(".page", queue=request.form.get("queue") or None, after=item))


@bp.get("/log")
@allow("coordinator")
def log() -> str:
    decisions = fetched_page(partial(adjudication.log, g.project), PER_PAGE)
    return render_template("review/log.html", **decisions, sizes=queues.sizes(g.project))


@bp.post("/undo")
@allow("coordinator")
def undo() -> ResponseReturnValue:
    adjudication.undo(g.project, g.member, posted_number("decision"))
    return back("The decision is undone.")


@bp.get("/checks", endpoint="checks")
@allow("coordinator")
def checks_page() -> str:
    candidates = fetched_page(partial(checks.candidates, g.project), PER_PAGE)
    sizes, in_use = queues.sizes(g.project), checks.in_use(g.project)
    return render_template("review/checks.html", **candidates, sizes=sizes, checks=in_use)


@bp.post("/checks")
@allow("coordinator")
def set_checks() -> ResponseReturnValue:
    items = request.form.getlist("item", type=int)
    if not items:
        raise InputError("Tick at least one tweet.")
    checks.set_checks(g.project, g.member, items[: checks.MAX_CHECKS], "remove" not in request.form)
    return back("Saved.")
