"""How far labelling is, and when it will finish."""

import time
from typing import Any

from sqlalchemy import func, select

from webapp.db.database import db
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.gold.deriving import SOURCES
from webapp.quality import crowd_reports
from webapp.quality.crowd_summaries import RECENT_SECONDS, WEEK
from webapp.review import queues

_ALPHA = ("alpha", "alpha_low", "alpha_high", "grade", "meaning")
_HEADLINE = (*_ALPHA, "raw_agreement", "self_agreement", "repeats")


def status(project: Project) -> dict[str, Any]:
    progress, figures = (
        crowd_reports.progress(project),
        crowd_reports.stored_summary(project, "agreement").data,
    )
    names = [label.name for label in project.labels]
    pace = progress.pop("pace")
    # Partisan lean is for coordinators' pages only.
    del progress["leaning"]
    return progress | {
        "sources": dict(zip(SOURCES, progress["sources"], strict=True)),
        "gold": dict(zip(names, progress["gold"], strict=False)),
        "majority": dict(zip(names, progress["majority"], strict=False)),
        "forecast": _forecast(project, progress["votes_left"], pace),
        "agreement": {key: figures[key] for key in _HEADLINE},
        "review": queues.sizes(project),
    }


def _forecast(project: Project, votes_left: int, pace: dict[str, Any] | None) -> dict[str, Any]:
    """Until every item is settled or, if that comes first, every quota is met."""
    quota_left = _quota_left(project)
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


def _quota_left(project: Project) -> int | None:
    """Votes that annotators still owe, unless one of them may go on without end."""
    rows = db.session.execute(
        select(func.coalesce(Member.quota, project.quota), Member.done)
        .filter_by(project_id=project.id, role="annotator", excluded=False, removed=False)
        .where(Member.user_id.is_not(None) | (Member.issued > 0))
    ).all()
    if not rows or any(quota is None for quota, _ in rows):
        return None
    return sum(max(quota - done, 0) for quota, done in rows)
