"""The times whose posts a project's collectors missed. In a chart they would look like quiet days."""

import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import select

from webapp.db.database import db
from webapp.db.tables.collecting import Collector, Gap
from webapp.db.tables.projects import Project

# A collector that has not heard its service for this long is in a gap, until it catches up.
SILENT_SECONDS = 600
_OPEN = "It is not collecting. Once it resumes, it fetches what the service still has."
_LISTED = 3


class Missed(NamedTuple):
    collector: int
    start: int
    end: int
    reason: str
    ongoing: bool = False


def of(project: Project) -> list[Missed]:
    """Oldest first."""
    own, now = Collector.project_id == project.id, int(time.time()) // 60 * 60
    stored = select(Gap.collector_id, Gap.start, Gap.end, Gap.reason).join(Collector).where(own)
    found = [Missed(*row) for row in db.session.execute(stored)]
    # A folder's files wait, and an archived study has ended.
    silent = select(Collector.id, Collector.heard_at).where(
        own,
        Collector.kind != "folder",
        Collector.status != "removed",
        Collector.heard_at < now - SILENT_SECONDS,
    )
    for collector, heard_at in db.session.execute(silent) if project.status != "archived" else ():
        found.append(Missed(collector, int(heard_at or 0), now, _OPEN, ongoing=True))
    return sorted(found, key=lambda gap: gap.start)


def spans(gaps: Iterable[Missed]) -> list[tuple[int, int]]:
    """Without overlaps, which several collectors' gaps may have."""
    joined: list[tuple[int, int]] = []
    for start, end in sorted((gap.start, gap.end) for gap in gaps):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def on_clock(project: Project, seconds: int) -> datetime:
    """What the project's clocks showed then."""
    return datetime.fromtimestamp(seconds, ZoneInfo(project.time_zone)).replace(tzinfo=None)


def in_words(project: Project, times: Sequence[tuple[int, int]]) -> str:
    if not times:
        return ""
    longest = sorted(sorted(times, key=lambda span: span[0] - span[1])[:_LISTED])
    listed = [
        f"{on_clock(project, start):%Y-%m-%d %H:%M} to {on_clock(project, end):%Y-%m-%d %H:%M}"
        for start, end in longest
    ]
    more = f", and {len(times) - _LISTED:,} shorter ones" if times[_LISTED:] else ""
    return (
        f"Collecting has gaps, in which posts are missing: {', '.join(listed)}{more} ({project.time_zone}). "
        "The intervals do not allow for them."
    )
