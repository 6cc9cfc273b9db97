"""The planner."""

from typing import Any

from flask import g

from training.estimates.planner import DEFAULT_POINTS
from webapp.estimates.api import TABLE_QUERY, asked_table
from webapp.goals import planning
from webapp.web.routing import Parameter, endpoint

_PLAN = {
    "period": str | None,
    "region": str | None,
    "items": int,
    "sample": int,
    "width": float,
    "more_labels": int,
    "notes": [str],
}


@endpoint(
    "GET",
    "/projects/<project>/estimates/plan",
    "researcher",
    returns=[_PLAN],
    query=TABLE_QUERY | {"points": Parameter("The goal, ± points; 2 unless given.", float, DEFAULT_POINTS)},
)
def plan_sample() -> list[dict[str, Any]]:
    """About how many more sample labels each period and region needs."""
    return planning.plan(asked_table(), g.query["points"])
