"""How people press: how fast, and how often the same key."""

from typing import NamedTuple

import numpy as np

from labeling.arrays import Flags, Floats, Ints, stable_order
from labeling.votes import Votes

# Nobody reads a tweet and decides in less.
READING_MS = 700
MIN_TIMED = 10


class Pace(NamedTuple):
    """An entry per annotator."""

    median_ms: Floats  # NaN without timed votes
    hasty: Flags  # too fast to read, and three times as fast as the typical annotator
    favourite: Ints
    favourite_share: Floats
    longest_run: Ints


def measure_pace(votes: Votes, ms: Floats | None = None) -> Pace:
    """Votes are in the order cast. `ms` is NaN where a vote was not timed."""
    who, size = votes.annotator.astype(np.intp), votes.n_annotators
    ms = np.full(len(votes), np.nan) if ms is None else np.asarray(ms, float)
    median, n_timed = median_times(who, ms, size)
    some = n_timed > 0
    typical = np.median(median[some]) if some.any() else 0
    hasty = (n_timed >= MIN_TIMED) & (median < min(READING_MS, typical / 3))

    key = who * votes.n_labels + votes.label
    pressed = np.bincount(key, minlength=size * votes.n_labels).reshape(size, votes.n_labels)
    key = key[stable_order(who)]
    starts = np.flatnonzero(np.diff(key, prepend=-1))
    longest = np.zeros(size, np.intp)
    np.maximum.at(longest, key[starts] // votes.n_labels, np.diff(starts, append=len(key)))
    share = pressed.max(axis=1) / np.maximum(pressed.sum(axis=1), 1)
    return Pace(median, hasty, pressed.argmax(axis=1), share, longest)


def median_times(group: Ints, ms: Floats, n_groups: int) -> tuple[Floats, Ints]:
    """Each group's median over its timed votes, and their number."""
    timed = ms >= 0
    group, ms = group[timed], np.minimum(ms[timed].round(), 2**31).astype(np.int64)
    n_timed = np.bincount(group, minlength=n_groups)
    # One sort of numbers is several times faster than sorting by two keys.
    span = ms.max(initial=0) + 1
    ordered = np.sort(group * span + ms) % span
    some = n_timed > 0
    start, n = (np.cumsum(n_timed) - n_timed)[some], n_timed[some]
    median = np.full(n_groups, np.nan)
    median[some] = (ordered[start + (n - 1) // 2] + ordered[start + n // 2]) / 2
    return median, n_timed
