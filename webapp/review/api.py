"""Adjudication. The review page makes these same calls."""

from typing import Any

from flask import g, request

from labeling.errors import InputError
from webapp.quality import settling
from webapp.review import adjudication, doubting, queries
from webapp.web.routing import PAGING, endpoint, json_body, page_shape, paged, whole_number

LARGEST_ID = 2**53 - 1
_ITEM = "/projects/<project>/items/<int:item_id>"
CASE = {
    "item": int,
    "text": str,
    **dict.fromkeys(("target", "context", "link_words", "label", "best", "majority", "source"), str | None),
    "votes": dict,
    "skips": int,
    "flags": [str],
    "confidence": float | None,
}
DECISION = {"id": int, "item": int, "label": str, "undone": bool, "time": float, "by": str | None}


@endpoint(
    "GET",
    "/projects/<project>/review",
    "coordinator",
    returns={"queues": dict, "cases": [CASE]},
    query={
        "queue": f"One of {', '.join(adjudication.QUEUES)}; contested unless given.",
        "after": "The last item of the previous answer, to get the next hundred.",
    },
)
def review_queue() -> dict[str, Any]:
    """Items that await a coordinator, with their votes and no names."""
    after = whole_number("after", request.args.get("after", 0, type=int), 0, LARGEST_ID)
    settling.settle(g.project)
    doubting.refresh(g.project)
    cases = adjudication.next_cases(g.project, request.args.get("queue", "contested"), after, 100)
    return {"queues": adjudication.queue_sizes(g.project), "cases": cases}


@endpoint("POST", f"{_ITEM}/decisions", "coordinator", returns={"id": int}, body={"label": str})
def decide_item(item_id: int) -> dict[str, Any]:
    """Make a label the item's gold."""
    return {"id": adjudication.decide(g.project, g.member, item_id, json_body().get("label"))}


@endpoint("GET", "/projects/<project>/decisions", "coordinator", returns=page_shape(DECISION), query=PAGING)
def decision_log() -> dict[str, Any]:
    """Coordinators' decisions, newest first."""
    names = [label.name for label in g.project.labels]
    return paged(
        lambda limit, offset: [
            {"id": row.id, "item": row.item_id, "label": names[row.label], "undone": bool(row.undone)}
            | {"time": row.time, "by": row.decided_by}
            for row in queries.log(g.project, limit, offset)
        ]
    )


@endpoint(
    "DELETE",
    "/projects/<project>/decisions/<int:decision_id>",
    "coordinator",
    returns=CASE,
)
def undo_decision(decision_id: int) -> dict[str, Any]:
    """Undo a decision. It stays in the log."""
    return adjudication.case(g.project, adjudication.undo(g.project, g.member, decision_id))


@endpoint("PUT", f"{_ITEM}/flags", "coordinator", returns=CASE, body={"dismissed": bool})
def dismiss_flags(item_id: int) -> dict[str, Any]:
    """Dismiss an item's flags without deciding it, or bring them back."""
    adjudication.dismiss_flags(g.project, g.member, item_id, _switch("dismissed"))
    return adjudication.case(g.project, item_id)


@endpoint("PUT", f"{_ITEM}/check", "coordinator", returns=CASE, body={"check": bool})
def set_check(item_id: int) -> dict[str, Any]:
    """Use a decided or imported label as a hidden known-answer check, or stop doing so."""
    adjudication.set_check(g.project, g.member, item_id, _switch("check"))
    return adjudication.case(g.project, item_id)


def _switch(name: str) -> bool:
    if not isinstance(value := json_body().get(name), bool):
        raise InputError(f"“{name}” is true or false.")
    return value
