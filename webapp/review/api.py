"""Adjudication. The review page makes these same calls."""

from typing import Any

from flask import g

from webapp.quality import settling
from webapp.review import adjudication, checks, doubting, queues
from webapp.web.routing import PAGING, Parameter, endpoint, page_shape, paged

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
        "queue": Parameter("Contested unless given.", queues.QUEUES, "contested"),
        "after": Parameter("The last item of the previous answer, to get the next hundred.", range(2**53), 0),
    },
)
def review_queue() -> dict[str, Any]:
    """Items that await a coordinator, with their votes and no names."""
    settling.settle_for_reading(g.project)
    doubting.refresh(g.project)
    cases = queues.next_cases(g.project, g.query["queue"], g.query["after"], 100)
    return {"queues": queues.sizes(g.project), "cases": cases}


@endpoint("POST", f"{_ITEM}/decisions", "coordinator", returns={"id": int, "new": bool}, body={"label": str})
def decide_item(item_id: int) -> dict[str, Any]:
    """Make a label the item's gold. If an earlier decision says the same, `new` is false."""
    return adjudication.decide(g.project, g.member, item_id, g.body["label"])._asdict()


@endpoint("GET", "/projects/<project>/decisions", "coordinator", returns=page_shape(DECISION), query=PAGING)
def decision_log() -> dict[str, Any]:
    """Coordinators' decisions, newest first."""
    names = [label.name for label in g.project.labels]
    return paged(
        lambda limit, offset: [
            {"id": row.id, "item": row.item_id, "label": names[row.label], "undone": row.undone}
            | {"time": row.time, "by": row.decided_by}
            for row in adjudication.log(g.project, limit, offset)
        ]
    )


@endpoint("DELETE", "/projects/<project>/decisions/<int:decision_id>", "coordinator", returns=CASE)
def undo_decision(decision_id: int) -> dict[str, Any]:
    """Undo a decision. It stays in the log."""
    return queues.case(g.project, adjudication.undo(g.project, g.member, decision_id))


@endpoint(
    "PUT",
    f"{_ITEM}/flags",
    "coordinator",
    returns=CASE | {"changed": [int]},
    body={"dismissed": bool, "only?": [range(2**53)]},
)
def dismiss_flags(item_id: int) -> dict[str, Any]:
    """Dismiss an item's flags without deciding it, or bring them back. To undo, send `changed` as `only`."""
    changed = adjudication.dismiss_flags(g.project, g.member, item_id, **g.body)
    return queues.case(g.project, item_id) | {"changed": changed}


@endpoint("PUT", f"{_ITEM}/check", "coordinator", returns=CASE, body={"check": bool})
def set_check(item_id: int) -> dict[str, Any]:
    """Use a decided or imported label as a hidden known-answer check, or stop doing so."""
    checks.set_checks(g.project, g.member, [item_id], g.body["check"])
    return queues.case(g.project, item_id)
