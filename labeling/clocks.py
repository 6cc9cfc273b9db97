"""Draws items with unequal chances that stay known while the rates change.

Every item has a permanent random key, and a clock. It is drawn when its clock passes its key, so its chance
so far is 1 - exp(-clock). As labelling goes on a common level rises, and each clock follows rate * level
but never runs back. So an item that is behind, because it is new or its rate went up, catches up first.
This is sequential Poisson sampling with permanent random numbers (Ohlsson 1998).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from labeling.arrays import Floats
from labeling.assignment import random_keys

DEFAULT_FLOOR = 0.3


def keys(item_ids: ArrayLike, salt: int) -> Floats:
    """Each item's key, a draw from Exp(1)."""
    return -np.log1p(-random_keys(item_ids, salt))


def rates(scores: Floats, floor: float) -> Floats:
    """The share `floor` of all draws is spread evenly, and the rest in proportion to the scores."""
    total = scores.sum(dtype=float)
    return floor + (1 - floor) * scores * (len(scores) / total) if total > 0 else np.ones(len(scores))


def chance(clock: Floats, declared_share: Floats | float = 0.0) -> Floats:
    """Of being drawn, or being in a sample that was drawn elsewhere."""
    return declared_share - (1 - declared_share) * np.expm1(-clock)


def head_start(declared_share: Floats) -> Floats:
    """The clock that would have drawn as much as a sample that was drawn elsewhere."""
    return -np.log1p(-np.minimum(declared_share, 1 - 1e-9))


def turns(keys: Floats, earlier: Floats, clock: Floats) -> Floats:
    """An order for drawn items. Their chances grow evenly, to those at `earlier` by 1 and at `clock` by 2."""
    key, first, second = chance(keys), chance(earlier), chance(clock)
    is_early = keys <= earlier
    span = np.where(is_early, first, second - first)
    return np.where(is_early, 0, 1) + np.where(is_early, key, key - first) / np.maximum(span, 1e-30)


def level_between(last_drawn: float, next_up: float | None) -> float:
    """From the arrivals on either side of the draw. It avoids both, so that rounding moves no item."""
    return last_drawn * 1.001 if next_up is None else (last_drawn + next_up) / 2


class Clocks(NamedTuple):
    start: Floats  # each clock when these rates were set
    rate: Floats
    head_start: Floats

    def arrivals(self, keys: Floats) -> Floats:
        """The level at which each item is drawn. Waiting items are handed out in this order."""
        # A rate of 0 would put an arrival at infinity, with a warning.
        return (keys + self.head_start) / np.maximum(self.rate, 1e-30)

    def at(self, level: Floats | float) -> Floats:
        return np.maximum(self.start, self.rate * np.asarray(level, float) - self.head_start)
