"""How people press: how fast, and how often the same key."""

from typing import NamedTuple

import numpy as np

from labeling.votes import Flags, Floats, Ints, Votes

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
    timed = ms >= 0
    n_timed = np.bincount(who[timed], minlength=size)
    ordered = ms[timed][np.lexsort((ms[timed], who[timed]))]
    some = n_timed > 0
    start, n = (np.cumsum(n_timed) - n_timed)[some], n_timed[some]
    median = np.full(size, np.nan)
    median[some] = (ordered[start + (n - 1) // 2] + ordered[start + n // 2]) / 2
    typical = np.median(median[some]) if some.any() else 0
    hasty = (n_timed >= MIN_TIMED) & (median < min(READING_MS, typical / 3))

    key = who * votes.n_labels + votes.label
    pressed = np.bincount(key, minlength=size * votes.n_labels).reshape(size, votes.n_labels)
    key = key[np.argsort(who, kind="stable")]
    starts = np.flatnonzero(np.diff(key, prepend=-1))
    longest = np.zeros(size, np.intp)
    np.maximum.at(longest, key[starts] // votes.n_labels, np.diff(starts, append=len(key)))
    share = pressed.max(axis=1) / np.maximum(pressed.sum(axis=1), 1)
    return Pace(median, hasty, pressed.argmax(axis=1), share, longest)
