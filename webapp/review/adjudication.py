"""What the coordinator decides: items that votes did not settle, and which gold serves as a check."""

from typing import Any

from labeling.errors import InputError
from webapp.db import summaries
from webapp.db.database import retrying_deadlocks, writing
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.errors import Conflict, NotFound
from webapp.gold import tallies
from webapp.projects import audit, projects
from webapp.review import queries

QUEUES = ("contested", "flagged", "skipped", "split", "doubted")
# Longer queues are shown as this many "or more".
MOST_COUNTED = 5000
# Every check is drawn from all of them at random, inside a click.
MAX_CHECKS = 500


def queue_sizes(project: Project) -> dict[str, int]:
    return {
        queue: len(_listed(project, queue))
        if queue in ("split", "doubted")
        else queries.count_waiting(project, queue, MOST_COUNTED)
        for queue in QUEUES
    }


def next_cases(project: Project, queue: str, after: int = 0, most: int = 20) -> list[dict[str, Any]]:
    """The cases that follow the item `after` in a queue."""
    if queue not in QUEUES:
        raise InputError(f"The queue is one of: {', '.join(QUEUES)}.")
    if queue in ("split", "doubted"):
        return _described(project, _listed(project, queue, after)[:most])
    return _described(project, queries.waiting(project, queue, after, most))


def case(project: Project, item_id: int) -> dict[str, Any]:
    if not (found := _described(project, [item_id])):
        raise NotFound("The project has no such item.")
    return found[0]


@retrying_deadlocks
def decide(project: Project, actor: Member | None, item_id: int, label: Any) -> int:
    """Make a label the item's gold, and return the decision's id. Saying it twice decides once."""
    with writing():
        names = [known.name for known in project.labels]
        if label not in names:
            raise InputError(f"The label must be one of: {', '.join(names)}.")
        _hold(project, item_id)
        last = queries.standing(item_id)
        if last and names[last.label] == label and not queries.flagged_since(last):
            return last.id
        decision = queries.add(project, item_id, names.index(label), actor.id if actor else None)
        tallies.rejudge(project, [item_id])
        audit.record(project, actor, "decision", f"Decided item {item_id}: {label}.")
        return decision.id


@retrying_deadlocks
def undo(project: Project, actor: Member | None, decision_id: int) -> int:
    """Put the item back as it was before this decision, and return the item's id."""
    with writing():
        if (decision := queries.by_id(project, decision_id)) is None:
            raise NotFound("The project has no such decision.")
        if not decision.undone:
            _hold(project, decision.item_id)
            queries.undo(decision)
            tallies.rejudge(project, [decision.item_id])
            audit.record(project, actor, "decision", f"Undid the decision on item {decision.item_id}.")
        return decision.item_id


def undo_latest(project: Project, actor: Member | None, item_id: int) -> None:
    case(project, item_id)
    if (decision := queries.standing(item_id)) is None:
        raise NotFound("No coordinator has decided this item.")
    undo(project, actor, decision.id)


def dismiss_flags(project: Project, actor: Member | None, item_id: int, dismissed: bool = True) -> None:
    with writing():
        case(project, item_id)
        queries.resolve_flags(item_id, dismissed)
        verb = "Dismissed" if dismissed else "Brought back"
        audit.record(project, actor, "decision", f"{verb} the flags on item {item_id}.")


def set_check(project: Project, actor: Member | None, item_id: int, wanted: bool) -> None:
    with writing():
        source = case(project, item_id)["source"]
        if wanted and source not in ("coordinator", "imported"):
            raise Conflict("A check needs a known answer. Decide the item first.")
        if wanted and queries.is_practice(item_id):
            raise Conflict("The practice round gives this item's answer away, so it cannot be a check.")
        if wanted and queries.count_checks(project) >= MAX_CHECKS:
            raise Conflict(f"A project has at most {MAX_CHECKS} checks. Remove one first.")
        queries.set_check(project, item_id, wanted)
        audit.record(
            project, actor, "decision", f"Item {item_id} is {'now' if wanted else 'no longer'} a check."
        )


def _hold(project: Project, item_id: int) -> None:
    case(project, item_id)
    projects.touch(project)
    tallies.lock([item_id])


def _listed(project: Project, queue: str, after: int = 0) -> list[int]:
    """Of the items that a job listed, those that still belong in the queue."""
    stored = summaries.get(project, f"{queue}-items")
    listed = stored.data if stored else []
    if queue == "split":
        states = queries.states([item for item in listed if item > after])
        return sorted(item for item, state in states.items() if state.status == "open")
    items = [item for item, _ in listed]
    listed = listed[items.index(after) + 1 :] if after in items else listed
    states = queries.states([item for item, _ in listed])
    return [
        item
        for item, gold in listed
        if (state := states.get(item)) and state.label == gold and state.source != "coordinator"
    ]


def _described(project: Project, item_ids: list[int]) -> list[dict[str, Any]]:
    names = dict(enumerate(label.name for label in project.labels))
    return [
        {
            "item": found["id"],
            **{key: found[key] for key in ("text", "target", "context", "link_words")},
            "votes": dict(zip(names.values(), found["counts"], strict=True)),
            "skips": found["skips"] or 0,
            "flags": found["flags"],
            **{key: names.get(found[key]) for key in ("label", "best", "majority")},
            "confidence": found["confidence"],
            "source": found["source"],
        }
        for found in queries.cases(project, item_ids)
    ]
