"""Search the corpus with the filters that a page or a script sends."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from labeling.errors import InputError
from webapp.corpus import corpus, queries
from webapp.db.tables.projects import Project

NO_TARGET = "-"
MAX_WORDS = 10
PARAMETERS = {
    "q": "Words that the text must all contain, whatever their case and accents.",
    "target": f"A target's name or alias, or {NO_TARGET} for items without one.",
    "label": "The settled label.",
    "state": f"One of: {', '.join(queries.STATES)}.",
    "from": "The first day, as YYYY-MM-DD.",
    "to": "The last day.",
    "after": "The previous answer's `after`, to go on from there.",
}


def find_items(project: Project, given: Mapping[str, str], most: int) -> dict[str, Any]:
    """`after` is null at the end. A search that runs out of time has one even with few results."""
    words, names = tuple(given.get("q", "").split()), [label.name for label in project.labels]
    target, label, state, after = (given.get(name) or None for name in ("target", "label", "state", "after"))
    if len(words) > MAX_WORDS or len(given.get("q", "")) > 300:
        raise InputError(f"Search for at most {MAX_WORDS} words and 300 characters.")
    if label and label not in names:
        raise InputError(f"A label is one of: {', '.join(names)}.")
    if state and state not in queries.STATES:
        raise InputError(f"A state is one of: {', '.join(queries.STATES)}.")
    if after and not (after.isascii() and after.isdecimal() and len(after) < 11):
        raise InputError("“after” is a number from an earlier answer.")
    filters = queries.Filters(
        words=words,
        target_id=_target_id(project, target) if target else None,
        label=names.index(label) if label else None,
        state=state,
        since=_midnight(project, given.get("from"), 0),
        before=_midnight(project, given.get("to"), 1),
    )
    found, go_on_from = queries.search(project, filters, int(after or 0), most)
    return {"results": [_describe(row, names) for row in found], "after": go_on_from}


def _target_id(project: Project, typed: str) -> int:
    return 0 if typed == NO_TARGET else corpus.target_named(project, typed).id


def _midnight(project: Project, day: str | None, days_later: int) -> float | None:
    if not day:
        return None
    try:
        later = date.fromisoformat(day) + timedelta(days_later)
        return datetime.combine(later, time(), ZoneInfo(project.time_zone)).timestamp()
    except (ValueError, OverflowError):
        raise InputError(f"“{day[:40]}” is not a day. Write it as YYYY-MM-DD.") from None


def _describe(row: Any, names: list[str]) -> dict[str, Any]:
    state = row.status if row.votes or row.label is not None else "unlabelled"
    return {
        "item": row.id,
        "id": row.external_id,
        **{name: getattr(row, name) for name in ("text", "context", "target", "time", "region", "source")},
        **{name: None if (at := getattr(row, name)) is None else names[at] for name in ("label", "best")},
        "confidence": row.confidence,
        "votes": row.votes or 0,
        "state": "retired" if row.retired else state,
    }
