"""What an estimate is made from: items with their labels, and when, where and by whom they were posted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from labeling.arrays import renumbered
from labeling.labels import PRESETS, Label
from training.estimates.outside import Outside, Scale

POSITIVE, NEGATIVE, NEITHER = range(3)
UNKNOWN = -1
# Row `side` says how much an item adds to the positive and negative totals. UNKNOWN picks the last row.
AS_TOTALS = np.array([[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]])


class Sides:
    """Turns labels into sides. A label that is not political takes no side."""

    def __init__(self, labels: Sequence[Label]) -> None:
        side_of = {1: POSITIVE, -1: NEGATIVE, 0: NEITHER}
        self.by_label = tuple(side_of[int(np.sign(label.polarity)) * label.political] for label in labels)
        self._sides = np.array([*self.by_label, NEITHER, UNKNOWN], dtype=np.int8)

    @classmethod
    def apart(cls, marked: Sequence[bool]) -> "Sides":
        """The marked labels as positive, and all others as negative."""
        return cls([Label("", "", 1 if each else -1) for each in marked])

    @property
    def polar(self) -> bool:
        return POSITIVE in self.by_label or NEGATIVE in self.by_label

    def of(self, labels: np.ndarray) -> np.ndarray:
        """The side of each label index, and UNKNOWN for -1."""
        return self._sides[labels]

    def chances(self, probabilities: np.ndarray) -> np.ndarray:
        """From a probability or a total per label to those of the positive and the negative side."""
        return probabilities @ AS_TOTALS[list(self.by_label)]


@dataclass(frozen=True)
class Items:
    """A row per item. Sampled items were drawn at random, each with its `chance`.

    Labels are indexes. The one past the last stands for none of them, as where a question does not apply.
    """

    target: np.ndarray  # index into the race; -1 leaves the item out
    stratum: np.ndarray  # 0, 1, 2...
    sampled: np.ndarray
    gold: np.ndarray  # the settled label, or UNKNOWN
    posterior: np.ndarray  # (n, label) chances by the votes so far; NaN without votes
    skipped: np.ndarray  # somebody passed it over, so that its missing label may not be down to chance
    predicted: np.ndarray  # (n, label) chances by a model that did not train on the item; NaN without one
    guess: np.ndarray  # the model's label, or UNKNOWN
    turn: np.ndarray  # the order of the draw within the stratum; equal for items that were drawn at once
    chance: np.ndarray | None = None  # of being sampled; without it, the same throughout a stratum
    # Of being sampled by turn 1. The draws after it may have another tilt, and be mostly unanswered.
    earlier_chance: np.ndarray | None = None
    # With `Population.outside`: 1 / its chance of being in the working part, which came before this draw.
    expansion: np.ndarray | None = None


@dataclass(frozen=True)
class Posts:
    """A row per post and item."""

    item: np.ndarray
    time: np.ndarray  # datetime64 days or hours in the project's time zone; NaT for no date
    region: np.ndarray  # index into the regions; -1 for none
    author: np.ndarray | None = None  # a number from 0, or -1 for none
    group: np.ndarray | None = None  # index into the groups; -1 for none
    repeats: np.ndarray | None = None  # how many posts the row is; without it, one
    voice: np.ndarray | None = None  # its part of its author's voice, where not all their posts are here

    def only(self, kept: np.ndarray) -> "Posts":
        others = (self.author, self.group, self.repeats, self.voice)
        optional = (each if each is None else each[kept] for each in others)
        return Posts(self.item[kept], self.time[kept], self.region[kept], *optional)

    @cached_property
    def calendar(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct times, and each row's place among them."""
        numbers, undated = self.time.view(np.int64), np.isnat(self.time)
        # NaT is the lowest number there is. One just below the others keeps their range small.
        stand_in = numbers.min(initial=0, where=~undated) - 1
        times, places = renumbered(np.where(undated, stand_in, numbers))
        return np.where(times == stand_in, np.datetime64("NaT"), times.astype(self.time.dtype)), places


@dataclass(frozen=True)
class Population:
    """The items that a figure is about, and when and where they were posted."""

    items: Items
    posts: Posts
    targets: Sequence[str | None]  # the race; a project without targets has the one entry None
    regions: Sequence[str] = ()
    labels: Sequence[Label] = ()  # without them, the items' labels are POSITIVE, NEGATIVE and NEITHER
    groups: Sequence[str] = ()
    partial: bool = False  # whether an item may have none of the labels
    is_group: bool = False  # whether only the items with a label belong to it, so that its size is estimated
    # If the items are a working part of what the figures are about, it has one of these.
    outside: Outside | None = None
    scale: Scale | None = None

    @property
    def sides(self) -> Sides:
        return Sides(self.labels or PRESETS["election"][:2])

    def with_posts(self, kept: np.ndarray) -> "Population":
        """Only these rows of the posts count. The whole sample still says how good the model is."""
        return replace(self, posts=self.posts.only(kept))
