"""The metrics. Each is a ratio of weighted sums of positive and negative totals.

Voting intention comes from a study of Chile's 2017 election, the positivity ratio
from INEGI's Mood of the Tweeters, and the four shares from Tumitan and Becker's study of São Paulo's.
"""

from dataclasses import dataclass

import numpy as np

from labeling.errors import InputError

Pair = tuple[float, float]
_NONE, _POSITIVE, _NEGATIVE, _BOTH = (0, 0), (1, 0), (0, 1), (1, 1)


@dataclass(frozen=True)
class Metric:
    """Weights on the (positive, negative) totals of the target itself and of its rivals together."""

    name: str
    title: str
    meaning: str
    own_above: Pair
    own_below: Pair
    rivals_below: Pair = _NONE
    shared_above: Pair = _NONE  # what a rival gives away, in equal parts to each of the others
    odds: bool = False  # reported as share / (1 - share)
    needs: str = "positive or negative"

    @property
    def compares(self) -> bool:
        return self.rivals_below != _NONE

    def weights(self, n_targets: int) -> tuple[np.ndarray, np.ndarray]:
        """Numerator and denominator, each (own or rivals, positive or negative)."""
        shared = np.divide(self.shared_above, max(n_targets - 1, 1))
        return np.array([self.own_above, shared]), np.array([self.own_below, self.rivals_below], dtype=float)

    def scale(self, share: np.ndarray) -> np.ndarray:
        return divide(share, 1 - share) if self.odds else share

    def of(self, totals: np.ndarray) -> np.ndarray:
        """The metric of (..., target, 2) totals. NaN where it is not defined."""
        n_targets = totals.shape[-2]
        if self.compares and n_targets < 2:
            return np.full(totals.shape[:-1], np.nan)
        above, below = self.weights(n_targets)
        blocks = own_and_rivals(totals, axis=totals.ndim - 2)
        numerator, denominator = weigh(blocks, above), weigh(blocks, below)
        return divide(numerator, denominator - numerator if self.odds else denominator)


METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            "voting_intention",
            "Voting intention",
            "A candidate's positive items, plus an equal part of each rival's negative items, "
            "over all positive and negative items.",
            _POSITIVE,
            _BOTH,
            rivals_below=_BOTH,
            shared_above=_NEGATIVE,
        ),
        Metric(
            "positivity_ratio",
            "Positivity ratio",
            "Positive items for each negative one.",
            _POSITIVE,
            _BOTH,
            odds=True,
            needs="negative",
        ),
        Metric(
            "positive_share",
            "Positive share",
            "Positive items over positive and negative ones.",
            _POSITIVE,
            _BOTH,
        ),
        Metric(
            "negative_share",
            "Negative share",
            "Negative items over positive and negative ones.",
            _NEGATIVE,
            _BOTH,
        ),
        Metric(
            "share_of_positive",
            "Share of all positive",
            "A candidate's positive items over those of all candidates.",
            _POSITIVE,
            _POSITIVE,
            rivals_below=_POSITIVE,
            needs="positive",
        ),
        Metric(
            "share_of_negative",
            "Share of all negative",
            "A candidate's negative items over those of all candidates.",
            _NEGATIVE,
            _NEGATIVE,
            rivals_below=_NEGATIVE,
            needs="negative",
        ),
    )
}


def metric_named(name: str) -> Metric:
    if name not in METRICS:
        raise InputError(f"There is no metric “{name}”. Choose from {', '.join(METRICS)}.")
    return METRICS[name]


def headline(n_targets: int) -> Metric:
    """The share to show and to plan for when nobody chose one."""
    return METRICS["voting_intention" if n_targets > 1 else "positive_share"]


def divide(above: np.ndarray, below: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    out = np.full(np.broadcast_shapes(np.shape(above), np.shape(below)), otherwise)
    return np.divide(above, below, out=out, where=below > 1e-12)


def own_and_rivals(values: np.ndarray, axis: int = 1) -> np.ndarray:
    """Follow the targets' axis with a new one: the target's own values, and the sum of all others'."""
    return np.stack([values, values.sum(axis, keepdims=True) - values], axis + 1)


def weigh(blocks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("...bk,bk->...", blocks, weights)
