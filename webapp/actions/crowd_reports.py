"""Progress, agreement and annotators as the last settling left them. Settle first for current figures.

Names are added here and never stored in a summary, so that anonymising a member takes effect at once.
"""

import time
from bisect import bisect_left
from heapq import nlargest
from typing import Any

from webapp.actions import adjudication
from webapp.actions.crowd_summaries import RECENT_SECONDS, WEEK
from webapp.actions.overruling import ruling_of
from webapp.store import exclusions, summaries
from webapp.store.tables.people import Member
from webapp.store.tables.projects import Project
from webapp.store.vote_sheet import SOURCES

_SIDES = ("first", "second")
_HEADLINE = (
    "alpha",
    "alpha_low",
    "alpha_high",
    "raw_agreement",
    "self_agreement",
    "repeats",
    "grade",
    "meaning",
)


def is_ready(project: Project) -> bool:
    return summaries.stamp_of(project, "progress") is not None


def status(project: Project) -> dict[str, Any]:
    stored = _stored(project, "progress")
    progress, figures = dict(stored.data), _stored(project, "agreement").data
    names = [label.name for label in project.labels]
    pace = progress.pop("pace")
    # Partisan lean is for coordinators' pages only.
    del progress["leaning"]
    return progress | {
        "as_of": stored.made_at,
        "sources": dict(zip(SOURCES, progress["sources"], strict=True)),
        "gold": dict(zip(names, progress["gold"], strict=False)),
        "majority": dict(zip(names, progress["majority"], strict=False)),
        "forecast": _forecast(project, progress["votes_left"], pace),
        "agreement": {key: figures[key] for key in _HEADLINE},
        "review": adjudication.queue_sizes(project),
    }


def agreement(project: Project) -> dict[str, Any]:
    figures = _stored(project, "agreement").data
    roster = exclusions.roster(project, {pair[who] for pair in figures["pairs"] for who in _SIDES})
    pairs = [
        pair | {who: roster[pair[who]].name for who in _SIDES}
        for pair in figures["pairs"]
        if all(pair[who] in roster for who in _SIDES)
    ]
    return figures | {"pairs": pairs}


def annotators(project: Project, busiest: int | None = None) -> list[dict[str, Any]]:
    """Everyone who has voted or is discarded, in order of joining; or only the busiest few."""
    columns = _stored(project, "annotators").data
    table = list(zip(*columns.values(), strict=True))
    if busiest:
        table = [table[row] for row in nlargest(busiest, range(len(table)), columns["votes"].__getitem__)]
    rows = [dict(zip(columns, values, strict=True)) for values in table]
    roster = exclusions.roster(project, [row["id"] for row in rows])
    return [_with_member(row, roster[row["id"]]) for row in rows if row["id"] in roster]


def annotator(project: Project, member: Member) -> dict[str, Any] | None:
    """One annotator's figures, confusion matrix [others' label][own label] and stretches of work."""
    columns, details = _stored(project, "annotators").data, _stored(project, "annotator-details").data
    if member.id not in columns["id"] or member.id not in details["id"]:
        return None
    row, place, size = columns["id"].index(member.id), details["id"].index(member.id), details["labels"]
    start, end = (bisect_left(details["cells"], n * size**2) for n in (place, place + 1))
    confusion = [[0] * size for _ in range(size)]
    for cell, count in zip(details["cells"][start:end], details["counts"][start:end], strict=True):
        confusion[cell // size % size][cell % size] = count
    timeline = {name: rows[place] for name, rows in details["timeline"].items()}
    stretches = [dict(zip(timeline, values, strict=True)) for values in zip(*timeline.values(), strict=True)]
    return _with_member({name: column[row] for name, column in columns.items()}, member) | {
        "confusion": confusion,
        "timeline": [stretch for stretch in stretches if stretch["votes"]],
    }


def leaning_members(project: Project) -> set[int]:
    """For coordinators' pages only."""
    return set(_stored(project, "progress").data["leaning"])


def leans(project: Project, member: Member) -> list[dict[str, Any]]:
    """For coordinators' pages only."""
    columns, targets = _stored(project, "leans").data, exclusions.target_names(project)
    own = [row for row, member_id in enumerate(columns["member"]) if member_id == member.id]
    found = [{name: column[row] for name, column in columns.items()} for row in own]
    named = [lean | {"target": targets[lean["target"]]} for lean in found if lean["target"] in targets]
    return sorted(named, key=lambda lean: lean["shift"])


def _stored(project: Project, kind: str) -> summaries.Stored:
    stored = summaries.get(project, kind)
    assert stored is not None, "Settle the project first."
    return stored


def _with_member(row: dict[str, Any], member: Any) -> dict[str, Any]:
    return {
        "name": member.name,
        **row,
        "excluded": bool(member.excluded),
        "ruling": ruling_of(member.excluded, member.overruled),
        "reason": member.exclusion_reason,
    }


def _forecast(project: Project, votes_left: int, pace: dict[str, Any] | None) -> dict[str, Any]:
    """Until every item is settled or, if that comes first, every quota is met."""
    quota_left = exclusions.quota_left(project)
    left = votes_left if quota_left is None else min(votes_left, quota_left)
    idle = time.time() - pace["last_vote"] if pace else WEEK
    basis, per_second = None, 0.0
    if pace and idle < RECENT_SECONDS and pace["per_hour"]:
        basis, per_second = "now", pace["per_hour"] / 3600
    elif pace and idle < WEEK and pace["per_day"]:
        basis, per_second = "week", pace["per_day"] / 86_400
    median_ms = pace and pace["median_ms"]
    return {
        "goal": "items" if left == votes_left else "quotas",
        "votes": left,
        "basis": basis,
        "votes_per_hour": 3600 * per_second,
        "seconds": left / per_second if per_second else None,
        "work_seconds": left * median_ms / 1000 if median_ms else None,
        "active": pace["active"] if pace and basis == "now" else 0,
    }
