"""Marks the rows of estimates whose periods overlap a gap in collecting."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from training.estimates.periods import last_days
from webapp.corpus import gaps
from webapp.db.tables.projects import Project

_FAR = np.datetime64("2999-01-01")


def marked(project: Project, period: str, rows: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """In a project with gaps, each row gains `gap_hours`."""
    if not (spans := gaps.spans(gaps.of(project))):
        return iter(rows)
    (starts, ends), zone = np.array(spans, float).T, ZoneInfo(project.time_zone)

    @cache
    def hours_in(name: str | None) -> float:
        first, stop = _bounds(name, period, zone) if name else (-np.inf, np.inf)
        return float((ends.clip(first, stop) - starts.clip(first, stop)).sum() / 3600)

    return (row | {"gap_hours": hours_in(row["period"])} for row in rows)


def _bounds(name: str, period: str, zone: ZoneInfo) -> list[float]:
    first = np.array([name]).astype("datetime64[h]" if period == "hour" else "datetime64[D]")
    edges: list[datetime] = (
        np.append(first, last_days(first, period, _FAR) + 1).astype("datetime64[s]").tolist()
    )
    return [edge.replace(tzinfo=zone).timestamp() for edge in edges]
