"""Estimates, leads, the planner and steering."""

from typing import Any

from flask import g, request

from labeling.errors import InputError
from training.estimates.metrics import METRICS, metric_named
from training.estimates.planner import DEFAULT_POINTS
from training.estimates.results import Estimates
from webapp.estimates import estimates, steering, stored_estimates
from webapp.estimates.estimates import Choices
from webapp.runner import execution
from webapp.runner.api import JOB, describe
from webapp.web.routing import endpoint, json_body

_PLACE = {"period": str | None, "region": str | None}
_ESTIMATE = {
    "metric": tuple(METRICS),
    **_PLACE,
    "target": str | None,
    **dict.fromkeys(("estimate", "low", "high", "counted", "counted_gold", "counted_model"), float | None),
    "items": int,
    "sample": int,
    "reason": str | None,
}
_LEAD = {"period": str | None, "target": str, "over": str, "lead": float, "low": float, "high": float}
_PLAN = {**_PLACE, "items": int, "sample": int, "width": float, "more_labels": int}
_CHOICES = {"race": [str], "every_post": bool, "own_dates": str | None}
_COUNTING = {
    "period": "all (the default), day, week, half-month, month, own, or first days separated by commas.",
    "race": "A candidate in the race; repeat it for each. The saved race unless given.",
    "every_post": "1 counts every post, 0 each distinct text. As saved unless given.",
}
_TABLE = _COUNTING | {"regions": "0 leaves out the rows by region."}


@endpoint(
    "GET",
    "/projects/<project>/estimates",
    "researcher",
    returns=[_ESTIMATE],
    query=_TABLE | {"metric": "Only this metric; it may be repeated."},
)
def list_estimates() -> list[dict[str, Any]]:
    """Every metric by period, region and target, as `tagvote estimate --json` prints them."""
    metrics = [metric_named(name).name for name in dict.fromkeys(request.args.getlist("metric") or METRICS)]
    return list(_table().rows(metrics))


@endpoint("GET", "/projects/<project>/estimates/leads", "researcher", returns=[_LEAD], query=_COUNTING)
def list_leads() -> list[dict[str, Any]]:
    """Each candidate's lead in voting intention over each one behind."""
    return stored_estimates.leads(g.project, request.args.get("period", "all"), _choices())


@endpoint(
    "GET",
    "/projects/<project>/estimates/annotators",
    "researcher",
    returns=[{"metric": str, "target": str | None, "low": float | None, "high": float | None}],
)
def annotator_ranges() -> list[dict[str, Any]]:
    """How far each figure for the whole corpus moves when the annotators are resampled."""
    return stored_estimates.current(g.project).annotator_ranges()


@endpoint(
    "GET",
    "/projects/<project>/estimates/plan",
    "researcher",
    returns=[_PLAN],
    query=_TABLE | {"points": f"The goal, ± points; {DEFAULT_POINTS:g} unless given."},
)
def plan_sample() -> list[dict[str, Any]]:
    """About how many more sample labels each period and region needs."""
    points = request.args.get("points", -1.0 if "points" in request.args else DEFAULT_POINTS, type=float)
    return steering.plan(_table(), points)


@endpoint(
    "POST",
    "/projects/<project>/estimates/steering",
    "coordinator",
    body={"sample_share?": float, "toward?": str},
    returns={"sample_share": float, "job": (JOB, None)},
)
def steer_sample() -> dict[str, Any]:
    """Set the sample's share of new items; draw it `evenly`, or toward the widest `region`, `week`, etc."""
    body = json_body()
    share, toward = body.get("sample_share"), body.get("toward")
    if not isinstance(share, int | float | None) or not isinstance(toward, str | None):
        raise InputError("“sample_share” is a number and “toward” is text.")
    arguments = steering.steer(g.project, g.member, share and float(share), toward)
    job = describe(execution.request("steer", g.project, **arguments)) if arguments else None
    return {"sample_share": g.project.sample_share, "job": job}


@endpoint("GET", "/projects/<project>/estimates/choices", "researcher", returns=_CHOICES)
def estimate_choices() -> dict[str, Any]:
    """Who is in the race, what is counted, and the project's own periods."""
    saved = estimates.choices_of(g.project)
    return vars(saved) | {"race": [target.name for target in saved.race]}


@endpoint(
    "PATCH",
    "/projects/<project>/estimates/choices",
    "coordinator",
    body={f"{key}?": shape for key, shape in _CHOICES.items()},
    returns=_CHOICES,
)
def change_estimate_choices() -> dict[str, Any]:
    """Change any of those choices."""
    race, every_post, own_dates = map((estimate_choices() | json_body()).get, _CHOICES)
    names = isinstance(race, list) and all(isinstance(name, str) for name in race)
    if not names or not isinstance(every_post, bool) or not isinstance(own_dates, str | None):
        raise InputError("“race” is a list of names, “every_post” is true or false, and “own_dates” is text.")
    estimates.save_choices(g.project, g.member, race or [], every_post, own_dates)
    return estimate_choices()


def _choices() -> Choices:
    every_post = _flag("every_post")
    return estimates.choices_of(g.project, request.args.getlist("race"), every_post)


def _table() -> Estimates:
    period = request.args.get("period", "all")
    return stored_estimates.table(g.project, period, _choices(), _flag("regions") is not False)


def _flag(name: str) -> bool | None:
    meanings = {None: None, "1": True, "true": True, "0": False, "false": False}
    if (given := request.args.get(name)) not in meanings:
        raise InputError(f"“{name}” is 1 or 0.")
    return meanings[given]
