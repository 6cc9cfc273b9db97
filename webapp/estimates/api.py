"""Estimates, leads and steering."""

from typing import Any

from flask import g

from training.estimates.metrics import METRICS
from training.estimates.results import FIGURES, Estimates
from webapp.estimates import estimates, steering, stored_estimates
from webapp.estimates.estimates import Choices
from webapp.runner import execution
from webapp.runner.api import JOB, describe
from webapp.web.routing import Parameter, endpoint

_PLACE = {"period": str | None, "region": str | None}
_ESTIMATE = {
    "metric": tuple(METRICS),
    **_PLACE,
    "target": str | None,
    **dict.fromkeys(FIGURES, float | None),
    "items": int,
    "sample": int,
    "reason": str | None,
}
_LEAD = {"period": str | None, "target": str, "over": str, "lead": float, "low": float, "high": float}
_CHOICES = {"race": [str], "every_post": bool, "own_dates": str | None, "wider": bool}
_COUNTING: dict[str, Parameter] = {
    "period": Parameter(
        "all (the default), day, week, half-month, month, own, or first days separated by commas.", str, "all"
    ),
    "race": Parameter("A candidate in the race; repeat it for each. The saved race unless given.", [str], ()),
    "every_post": Parameter("1 counts every post, 0 each distinct text. As saved unless given.", bool),
    "wider": Parameter(
        "1 treats the corpus as a sample of the wider conversation. As saved unless given.", bool
    ),
}
TABLE_QUERY = _COUNTING | {"regions": Parameter("0 leaves out the rows by region.", bool, True)}


@endpoint(
    "GET",
    "/projects/<project>/estimates",
    "researcher",
    returns=[_ESTIMATE],
    query=TABLE_QUERY
    | {"metric": Parameter("Only this metric; it may be repeated.", [tuple(METRICS)], tuple(METRICS))},
)
def list_estimates() -> list[dict[str, Any]]:
    """Every metric by period, region and target, as `tagvote estimate --json` prints them."""
    return list(_table().rows(list(dict.fromkeys(g.query["metric"]))))


@endpoint("GET", "/projects/<project>/estimates/leads", "researcher", returns=[_LEAD], query=_COUNTING)
def list_leads() -> list[dict[str, Any]]:
    """Each candidate's lead in voting intention over each one behind."""
    return stored_estimates.leads(g.project, g.query["period"], _choices())


@endpoint(
    "GET",
    "/projects/<project>/estimates/annotators",
    "researcher",
    returns=[{"metric": str, "target": str | None, "low": float | None, "high": float | None}],
)
def annotator_ranges() -> list[dict[str, Any]]:
    """How far each figure for the whole corpus moves when the annotators are resampled."""
    return stored_estimates.annotator_ranges(g.project)


@endpoint(
    "POST",
    "/projects/<project>/estimates/steering",
    "coordinator",
    body={"sample_share?": float, "purpose?": str, "toward?": str},
    returns={"sample_share": float, "purpose": str, "job": (JOB, None)},
)
def steer_sample() -> dict[str, Any]:
    """Set the purpose and plain random share; draw `evenly`, or toward the widest `region`, or `week`."""
    arguments = steering.steer(g.project, g.member, *map(g.body.get, ("sample_share", "toward", "purpose")))
    job = describe(execution.request("steer", g.project, **arguments)) if arguments else None
    return {"sample_share": g.project.sample_share, "purpose": g.project.purpose, "job": job}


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
    estimates.save_choices(g.project, g.member, **(estimate_choices() | g.body))
    return estimate_choices()


def _choices() -> Choices:
    return estimates.choices_of(g.project, g.query["race"], g.query["every_post"], g.query["wider"])


def _table() -> Estimates:
    return stored_estimates.table(g.project, g.query["period"], _choices(), g.query["regions"])
