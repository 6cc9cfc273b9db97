"""The check for drift."""

from typing import Any

from flask import g

from webapp.drift import drift
from webapp.web import by_question
from webapp.web.routing import endpoint

_RATE = {"labels": int, **dict.fromkeys(("first", "last", "error", "low", "high"), float)}
CHECK = {
    "status": drift.STATUSES,
    **dict.fromkeys(("question", "finding"), str),
    "advice": str | None,
    **dict.fromkeys(("newest", "earlier"), (_RATE, None)),
    "course": [_RATE],
    "as_of": float,
}


@endpoint("GET", "/projects/<project>/drift", "researcher", returns=CHECK)
@by_question.marked
def check_drift() -> dict[str, Any]:
    """Whether the model errs more on the newest posts than on earlier ones."""
    return drift.current(g.project)
