"""A daily metric against polls, after Tumitan and Becker: interpolated polls, z-scores and Pearson's r."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from training.polls.poll import Poll

MIN_DAYS = 3


@dataclass(frozen=True)
class Correlation:
    """`polls` counts the real polls behind the line. The days between them add no information."""

    r: float | None
    polls: int
    reason: str | None = None
    days: np.ndarray = field(default_factory=lambda: np.zeros(0, "datetime64[D]"))
    metric_scores: np.ndarray = field(default_factory=lambda: np.zeros(0))
    poll_scores: np.ndarray = field(default_factory=lambda: np.zeros(0))


def correlate(days: np.ndarray, values: np.ndarray, polls: Iterable[Poll], candidate: str) -> Correlation:
    """`values` has NaN for days without a figure. A poll stands on its last field day; none is extended."""
    points = [(poll.end, poll.shares[candidate]) for poll in polls if candidate in poll.shares]
    closed = np.array([day for day, _ in points], dtype="datetime64[D]")
    poll_days, which, counts = np.unique(closed, return_inverse=True, return_counts=True)
    if len(poll_days) < 2:
        return Correlation(None, len(points), "This needs polls from at least two days.")
    days, values = np.asarray(days, "datetime64[D]"), np.asarray(values, dtype=float)
    covered = ~np.isnan(values) & (days >= poll_days[0]) & (days <= poll_days[-1])
    days, values = days[covered], values[covered]
    before, after = np.searchsorted(poll_days, days, "right") - 1, np.searchsorted(poll_days, days)
    behind = int(counts[np.union1d(before, after)].sum())
    if len(days) < MIN_DAYS:
        return Correlation(None, behind, f"Fewer than {MIN_DAYS} days between the polls have a figure.")
    means = np.bincount(which, [share for _, share in points]) / counts
    line = np.interp(days.astype(float), poll_days.astype(float), means)
    if min(values.std(), line.std()) < 1e-12:
        return Correlation(None, behind, "One of the two series never moves.")
    ours, theirs = ((series - series.mean()) / series.std() for series in (values, line))
    return Correlation(float(np.clip(np.mean(ours * theirs), -1, 1)), behind, None, days, ours, theirs)
