"""The evidence on each annotator, and the coordinator's ruling."""

from collections.abc import Callable
from itertools import accumulate
from math import inf, nan
from typing import Any

from flask import Blueprint, Response, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeling.names import plain_letters
from webapp.errors import NotFound
from webapp.quality import crowd_reports, previews, rulings, settling
from webapp.web.access import allow
from webapp.web.forms import page_of

bp = Blueprint("annotators", __name__, url_prefix="/p/<project>/annotators")

PER_PAGE = 50
_MEMBER = "/<int:member_id>"
_ORDERS: dict[str, Callable[[dict[str, Any]], Any]] = {
    "votes": lambda person: -person["votes"],
    "kappa": lambda person: inf if person["kappa"] is None else person["kappa"],
    "pace": lambda person: inf if person["median_ms"] is None else person["median_ms"],
    "name": lambda person: person["name"].casefold(),
}


@bp.get("")
@allow("researcher")
def page() -> str:
    if not settling.settle_soon(g.project):
        return render_template("quality/waiting.html", title="Annotators")
    leaning = crowd_reports.leaning_members(g.project) if g.member.can("coordinator") else set()
    everyone = crowd_reports.annotators(g.project)
    search, show = plain_letters(request.args.get("q", "").strip()), request.args.get("show", "")
    people = [person for person in everyone if search in plain_letters(person["name"])]
    if show == "leaning":
        people = [person for person in people if person["id"] in leaning]
    elif show in ("excluded", "suspect"):
        people = [person for person in people if person[show]]
    people.sort(key=_ORDERS.get(request.args.get("sort", ""), _ORDERS["votes"]))
    shown = page_of(people, PER_PAGE)
    return render_template("quality/annotators.html", **shown, anyone=bool(everyone), leaning=leaning)


@bp.get(_MEMBER)
@allow("researcher")
def member(member_id: int) -> str:
    found = rulings.annotator(g.project, member_id)
    if not settling.settle_soon(g.project):
        return render_template("quality/waiting.html", title="Annotators")
    return render_template(
        "quality/annotator.html",
        member=found,
        person=crowd_reports.annotator(g.project, found),
        leans=crowd_reports.leans(g.project, found) if g.member.can("coordinator") else [],
    )


@bp.get(f"{_MEMBER}/timeline.svg")
@allow("researcher")
def timeline(member_id: int) -> Response:
    from webapp.web import charts

    found = rulings.annotator(g.project, member_id)
    person = crowd_reports.is_ready(g.project) and crowd_reports.annotator(g.project, found)
    if not person:
        raise NotFound("This annotator has not voted.")
    stretches = person["timeline"]
    cast = list(accumulate(stretch["votes"] for stretch in stretches))
    timed = person["median_ms"] is not None
    figure = charts.new_figure(5.4, 3.8 if timed else 2.4)
    panels = figure.subplots(1 + timed, sharex=True, squeeze=False)[:, 0]
    agreed = [100 * s["agreed"] / s["shared"] if s["shared"] else nan for s in stretches]
    panels[0].plot(cast, agreed, marker="o", clip_on=False)
    panels[0].set(title="Agreement with the others, %", ylim=(0, 100))
    if timed:
        seconds = [nan if s["median_ms"] is None else s["median_ms"] / 1000 for s in stretches]
        panels[1].plot(cast, seconds, marker="o", color=charts.colour(1), clip_on=False)
        slowest = max(s["median_ms"] or 0 for s in stretches) / 1000
        panels[1].set(title="Seconds a vote", ylim=(0, 1.2 * slowest + 1))
    panels[-1].set(xlabel="Votes cast", xlim=(0, None))
    return Response(charts.render(figure, "svg"), mimetype=charts.MEDIA_TYPES["svg"])


@bp.get(f"{_MEMBER}/preview")
@allow("coordinator")
def preview(member_id: int) -> str:
    found = rulings.annotator(g.project, member_id)
    return render_template("quality/preview.html", member=found, effect=previews.of_ruling(g.project, found))


@bp.post(f"{_MEMBER}/ruling")
@allow("coordinator")
def rule(member_id: int) -> ResponseReturnValue:
    found = rulings.annotator(g.project, member_id)
    rulings.rule(g.project, g.member, found, request.form.get("ruling", ""))
    flash("Saved. No vote was deleted, so you can change this at any time.")
    return redirect(url_for(".member", member_id=member_id))
