"""Estimates about more items than are at hand: those at hand are a random working part of a larger whole.

There are two ways. With `Sums` of the items outside the part, sizes are exact and the sample only corrects
the model. Without them, a `Scale` blows the part up, and its luck widens the interval.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np


class Mass(NamedTuple):
    """Items that are known only in bulk, counted one way. The first axes say where they are."""

    items: np.ndarray
    weight: np.ndarray
    squared: np.ndarray  # the items' squared weights
    predicted: np.ndarray  # (..., label): weight times the model's chance; zeros without a model
    by_guess: np.ndarray  # (..., label + 2): weight by the model's label, with none, and with UNKNOWN


@dataclass(frozen=True)
class Sums:
    """One table of the items outside the working part, with a row for each domain that has any."""

    period: np.ndarray  # its first day or its hour, or NaT for all
    region: np.ndarray  # -1 for all
    target: np.ndarray
    texts: Mass
    posts: Mass

    def only(self, rows: np.ndarray) -> "Sums":
        *places, texts, posts = (getattr(self, field.name) for field in fields(self))
        period, region, target = (each[rows] for each in places)
        return Sums(period, region, target, *(Mass(*(each[rows] for each in own)) for own in (texts, posts)))


Outside = Callable[[str, bool], Sums]
"""Gives the table of a kind of period, over all regions or in each."""


class Scale(NamedTuple):
    """By item: what it stands for in the whole."""

    texts: np.ndarray  # 1 / its chance of being in the working part
    copies: np.ndarray  # the posts that each of its posts stands for, where only some copies were kept
