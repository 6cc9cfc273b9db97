"""The planner."""

from typing import Any

from flask import Blueprint, g, request

from labeling.errors import InputError
from training.estimates.planner import DEFAULT_POINTS
from webapp.estimates.views import View
from webapp.goals import planning

bp = Blueprint("goals", __name__, url_prefix="/p/<project>/goal")


@bp.app_template_global()
def plan_for(view: View) -> dict[str, Any]:
    """For the estimates page, which has the planner's card."""
    points = request.args.get("points", DEFAULT_POINTS, type=float)
    try:
        plan = planning.plan(view.whole, points) if view.results.summary["polar"] else []
    except InputError as error:
        g.form_status = 400
        return {"points": points, "error": str(error)}
    return {"points": points, "row": plan[0] if plan else None}
