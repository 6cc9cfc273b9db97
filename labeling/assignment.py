"""The assignment policy: random keys, the sample that they define, and which stream serves next."""

from random import Random

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labeling.arrays import Flags

# A hidden repeat comes at least this many claims after the first showing, and at most that many.
REPEAT_GAP = 25
REPEAT_REACH = 400
# Claims that ignore the annotator's region, so that a region's opinion can be told from its annotators' lean.
CROSS_REGION_SHARE = 0.2


def random_keys(item_ids: ArrayLike, salt: int) -> NDArray[np.float64]:
    """Each item's permanent key, uniform in [0, 1): SplitMix64 (Steele, Lea and Flood 2014) of its id."""
    mixed = np.asarray(item_ids, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(salt)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(11)) / float(1 << 53)


def sample_of(waiting: Flags, drawn: Flags, declared: Flags) -> Flags:
    """Which of a stratum's items, given in key order, are in its random sample.

    The draw passes through items that were labelled for another reason, so the sample runs past the last
    item drawn, up to the next that waits to be handed out. A stratum in which nothing waits is a census.
    """
    if not waiting.any():
        return np.ones_like(waiting)
    sample = declared.copy()
    if drawn.any() or declared.any():
        reach = np.flatnonzero(drawn).max(initial=-1) + 1
        ahead = np.append((waiting & ~declared)[reach:], True)
        sample[: reach + ahead.argmax()] = True
    return sample


def claims_ahead(votes_wanted: int, annotators: int) -> int:
    """How many claims a page holds, and so how many votes it can take once its connection drops.

    In a small study that is a third of one person's share, so that the first to come leave work for the rest.
    """
    return min(max(votes_wanted // (3 * annotators), 5), 15)


def hidden_stream(rng: Random, repeat_share: float, check_share: float) -> str | None:
    """Whether the next claim should test the annotator instead of advancing the work."""
    draw = rng.random()
    if draw < repeat_share:
        return "repeat"
    return "check" if draw < repeat_share + check_share else None


def repeat_ordinal(rng: Random, issued: int) -> int | None:
    """Which of an annotator's earlier claims to show again."""
    latest = issued - REPEAT_GAP
    return rng.randint(max(1, issued - REPEAT_REACH), latest) if latest >= 1 else None


def new_item_streams(rng: Random, sample_share: float) -> tuple[str, ...]:
    """Streams to try for a new item. The sample reaches every item, so no ranking can drop one."""
    return ("sample",) if rng.random() < sample_share else ("uncertain", "sample")
