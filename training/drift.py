"""Whether a model errs more on the newest labelled posts than on the earlier ones.

Nobody knows when a change began, so windows of the newest labels are tried in several sizes. A window of k
among n labels is one of about n / k that a study passes through, and its p-value is multiplied by that. So
false alarms depend little on how often the check is made, or on how many labels come a day.
"""

import math
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from labeling.arrays import Floats

FEWEST_LABELS = 25
SMALLEST_RISE = 0.05
# Set by `python -m benchmarks.drift`, for false alarms in under 5% of years.
_TO_WARN = 0.0002
# A warning is held to a lower bar, or it would come and go with each label.
_TO_KEEP = 0.05
# The log of the odds at which the very newest labels show that a rise is over.
_RECOVERED = 3.0
_LARGEST_WINDOW = 3200
# The newest posts are a fifth of all, or as many as should have so many labels if that is fewer.
_NEWEST_SHARE, _NEWEST_LABELS = 0.2, 100
_Z = 1.96

Status = Literal["drifting", "behind", "too-few", "steady"]


class Labels(NamedTuple):
    """A row for each labelled text, earliest first."""

    time: Floats
    error: Floats  # 0 or 1; in between for a text about several targets
    weight: Floats  # 1 / its chance of being labelled

    def part(self, start: int, stop: int | None = None) -> "Labels":
        return Labels._make(column[start:stop] for column in self)


class Rate(NamedTuple):
    labels: int
    first: float
    last: float
    error: float
    worth: float  # the number of plain random labels that would tell as much

    @classmethod
    def of(cls, labels: Labels) -> "Rate":
        share = labels.weight / labels.weight.sum()
        error = min(float(share @ labels.error), 1.0)
        # Kish's effective size, or less where the errors fall on the heavy labels (Korn and Graubard).
        worth, variance = 1 / float(share @ share), float(share**2 @ (labels.error - error) ** 2)
        if variance * worth > error * (1 - error) > 0:
            worth = error * (1 - error) / variance
        return cls(len(share), float(labels.time[0]), float(labels.time[-1]), error, worth)

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        pull = _Z**2 / self.worth
        half = math.sqrt(pull * self.error * (1 - self.error) + pull**2 / 4)
        low, high = ((self.error + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
        return max(low, 0.0), min(high, 1.0)

    def log_likelihood(self, error: float) -> float:
        error = min(max(error, 1e-9), 1 - 1e-9)
        return self.worth * (self.error * math.log(error) + (1 - self.error) * math.log1p(-error))


class Verdict(NamedTuple):
    status: Status
    newest: Rate | None = None
    earlier: Rate | None = None


def judge(labels: Labels, post_times: Floats, warned: bool = False, questions: int = 1) -> Verdict:
    """`post_times` are those of an even part of all texts, and `warned` is whether the last look warned.

    Each of a study's `questions` gets its share of the false alarms.
    """
    if rise := find_rise(labels, _TO_KEEP if warned else _TO_WARN / questions):
        return Verdict("drifting", *rise)
    drawn = int(np.count_nonzero(labels.weight > 1))
    share = min(_NEWEST_SHARE, _NEWEST_LABELS / max(drawn, 1))
    cut = int(np.searchsorted(labels.time, np.quantile(post_times, 1 - share, method="lower")))
    if len(labels.time) - cut < FEWEST_LABELS:
        return Verdict("behind" if share * drawn >= 3 * FEWEST_LABELS else "too-few")
    if cut < FEWEST_LABELS:
        return Verdict("too-few")
    return Verdict("steady", Rate.of(labels.part(cut)), Rate.of(labels.part(0, cut)))


def find_rise(labels: Labels, level: float = _TO_WARN) -> tuple[Rate, Rate] | None:
    """The newest and the earlier labels, cut where a rise in the error is clearest, if there is one."""
    windows: list[Rate] = []
    found = None
    for cut in _cuts(labels.time):
        newest, earlier = Rate.of(labels.part(cut)), Rate.of(labels.part(0, cut))
        is_over = any(
            each.log_likelihood(earlier.error) - each.log_likelihood(newest.error) > _RECOVERED
            for each in windows
        )
        windows.append(newest)
        adjusted = _p_value(newest, earlier) * len(labels.time) / newest.labels
        if newest.error - earlier.error >= SMALLEST_RISE and adjusted < level and not is_over:
            level, found = adjusted, (newest, earlier)
    return found


def course(labels: Labels, most: int = 10) -> list[Rate]:
    """The error in stretches of time that have about as many labels each."""
    size = len(labels.time)
    even = np.linspace(0, size, min(size // (2 * FEWEST_LABELS), most), endpoint=False).astype(int)
    starts = np.unique(np.searchsorted(labels.time, labels.time[even])).tolist()
    return [Rate.of(labels.part(start, stop)) for start, stop in pairwise([*starts, size])]


def _cuts(times: Floats) -> list[int]:
    """Where the windows begin, the smallest first. Posts of one time stay together."""
    sizes = (FEWEST_LABELS * 2 ** np.arange(0, 10, 0.5)).astype(int)
    sizes = sizes[sizes <= min(len(times) // 2, _LARGEST_WINDOW)]
    cuts = np.unique(np.searchsorted(times, times[len(times) - sizes]))
    return cuts[cuts >= FEWEST_LABELS][::-1].tolist()


def _p_value(newest: Rate, earlier: Rate) -> float:
    """One-sided, by the likelihood ratio of two binomial rates against one."""
    both = (newest.worth * newest.error + earlier.worth * earlier.error) / (newest.worth + earlier.worth)
    gain = sum(each.log_likelihood(each.error) - each.log_likelihood(both) for each in (newest, earlier))
    return math.erfc(math.sqrt(max(gain, 0))) / 2
