"""What an estimate is made from. Every metric needs only an item's side: positive, negative or neither."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labeling.arrays import renumbered
from labeling.labels import Label

POSITIVE, NEGATIVE, NEITHER = range(3)
UNKNOWN = -1
# Row `side` says how much an item adds to the positive and negative totals. UNKNOWN picks the last row.
AS_TOTALS = np.array([[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]])


class Sides:
    """Turns labels into sides. A label that is not political takes no side."""

    def __init__(self, labels: Sequence[Label]) -> None:
        side_of = {1: POSITIVE, -1: NEGATIVE, 0: NEITHER}
        sides = [side_of[int(np.sign(label.polarity)) * label.political] for label in labels]
        self._sides = np.array([*sides, UNKNOWN], dtype=np.int8)

    @property
    def polar(self) -> bool:
        return bool(np.isin(self._sides, (POSITIVE, NEGATIVE)).any())

    def of(self, labels: np.ndarray) -> np.ndarray:
        """The side of each label index, and UNKNOWN for -1."""
        return self._sides[labels]

    def chances(self, probabilities: np.ndarray) -> np.ndarray:
        """From a probability per label to those of being positive and of being negative."""
        return probabilities @ AS_TOTALS[self._sides[:-1]]


@dataclass(frozen=True)
class Items:
    """A row per item. Sampled items were drawn at random, each with its `chance`."""

    target: np.ndarray  # index into the race; -1 leaves the item out
    stratum: np.ndarray  # 0, 1, 2...
    sampled: np.ndarray
    gold: np.ndarray  # the settled side, or UNKNOWN
    posterior: np.ndarray  # (n, 2) chances by the votes so far; NaN without votes
    skipped: np.ndarray  # somebody passed it over, so that its missing label may not be down to chance
    predicted: np.ndarray  # (n, 2) chances by a model that did not train on the item; NaN without one
    guess: np.ndarray  # the side of the model's label, or UNKNOWN
    turn: np.ndarray  # the order of the draw within the stratum; equal for items that were drawn at once
    chance: np.ndarray | None = None  # of being sampled; without it, the same throughout a stratum
    # Of being sampled by turn 1. The draws after it may have another tilt, and be mostly unanswered.
    earlier_chance: np.ndarray | None = None


@dataclass(frozen=True)
class Posts:
    """A row per post and item."""

    item: np.ndarray
    day: np.ndarray  # datetime64[D] in the project's time zone; NaT for no date
    region: np.ndarray  # index into the regions; -1 for none

    @cached_property
    def calendar(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct days, and each row's place among them."""
        numbers, undated = self.day.view(np.int64), np.isnat(self.day)
        # NaT is the lowest number there is. One just below the others keeps their range small.
        stand_in = numbers.min(initial=0, where=~undated) - 1
        days, places = renumbered(np.where(undated, stand_in, numbers))
        return np.where(days == stand_in, np.datetime64("NaT"), days.astype(self.day.dtype)), places


@dataclass(frozen=True)
class Population:
    """The items that a figure is about, and when and where they were posted."""

    items: Items
    posts: Posts
    targets: Sequence[str | None]  # the race; a project without targets has the one entry None
    regions: Sequence[str] = ()
    polar: bool = True  # whether any label takes a side
