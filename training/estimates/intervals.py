"""A 95% interval for a ratio of estimated totals that lies between 0 and 1.

The variance is linearised, turned into an effective number of trials, and given to the Agresti-Coull
interval, which keeps its coverage for thin cells and rare sides. Then the interval is widened for what the
sample cannot see, and cut to what the settled labels allow.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from training.estimates.metrics import divide, weigh
from training.estimates.totals import Totals
from training.estimates.trend import Trend

Z = 1.959964
# A side that no text of a corpus takes may still occur in the wider conversation.
_IMAGINED_TEXTS = 0.05


class Interval(NamedTuple):
    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    margin: np.ndarray  # the half-width that is due to sampling alone, which more labels shrink


Limits = tuple[np.ndarray | float, np.ndarray | float]
NO_LIMITS: Limits = (0.0, 1.0)


def settled_limits(totals: Totals, above: np.ndarray, below: np.ndarray) -> Limits:
    """The least and greatest ratio that the settled labels allow."""
    return _extremes(totals.settled, totals.open, above, below)


def as_a_sample(totals: Totals, copies: np.ndarray) -> tuple[Totals, np.ndarray]:
    """`totals` if the corpus is itself a random sample, and the covariance that this adds.

    Texts are taken to arrive independently, so a count is a Poisson variable, and so is a target's number of
    items. `copies` is how often a text counts in each domain, averaged over posts.
    """
    smoothed = totals.smoothed + _IMAGINED_TEXTS * copies[..., None]
    added = (smoothed * copies[..., None])[..., None] * np.eye(2)
    return replace(totals, smoothed=smoothed, covariance=totals.covariance + added), added


def ratio_interval(totals: Totals, above: np.ndarray, below: np.ndarray, limits: Limits) -> Interval:
    """`totals` are over (..., block), and `above` and `below` weigh each block's two sides."""

    def ratio(values: np.ndarray) -> np.ndarray:
        return divide(weigh(values, above), weigh(values, below))

    estimate, direct, smoothed = ratio(totals.best), ratio(totals.direct), ratio(totals.smoothed)
    # Agresti and Coull allow for one small sample. Over many candidates' samples the shortfalls add up.
    # Counting them twice stands in for Student's t, since each of those variances is itself uncertain.
    in_scope = below.any(1)
    covariance = totals.covariance + 2 * totals.shortfall if in_scope.all() else totals.covariance
    variance = ratio_variance(totals.smoothed, covariance, above, below)
    per_trial = divide(np.maximum(variance, 0), smoothed * (1 - smoothed), 0.0)
    pull = Z**2 * per_trial / (1 + Z**2 * per_trial)
    centre = direct + pull * (0.5 - direct)
    margin = np.sqrt(pull * np.maximum(centre * (1 - centre), 0))

    # Reach to where the unsettled items' likeliest labels, and any labels on unseen items, would move it.
    undecided = ratio(totals.decided) - direct
    lowest, highest = _extremes(totals.seen, totals.unseen, above, below)
    any_unseen = (totals.unseen * in_scope).sum(-1) > 1e-9
    low = centre - margin + np.fmin(undecided, 0) + any_unseen * np.fmin(lowest - direct, 0)
    high = centre + margin + np.fmax(undecided, 0) + any_unseen * np.fmax(highest - direct, 0)

    # Where the sample gives no interval at all, the settled labels' bounds remain.
    floor, ceiling = limits
    low, high = np.minimum(np.fmax(low, floor), estimate), np.maximum(np.fmin(high, ceiling), estimate)
    estimate, low, high = np.clip([estimate, low, high], 0, 1)
    return Interval(estimate, low, high, np.fmin(margin, (high - low) / 2))


def trend_band(trend: Trend, above: np.ndarray, below: np.ndarray, limits: Limits) -> np.ndarray:
    """The trend's ratio, and the two ends of its band."""
    share = divide(weigh(trend.totals, above), weigh(trend.totals, below))
    spread = np.maximum(share * (1 - share), 0.02)
    variance = np.clip(ratio_variance(trend.totals, trend.covariance, above, below), 0, spread)
    # The quantiles of a beta distribution with this mean and variance, by its skewness (Cornish-Fisher).
    centre, margin = (
        share + (Z**2 - 1) / 3 * (1 - 2 * share) * variance / (spread + variance),
        Z * np.sqrt(variance),
    )
    low, high = np.maximum(centre - margin, limits[0]), np.minimum(centre + margin, limits[1])
    return np.clip([share, np.minimum(low, share), np.maximum(high, share)], 0, 1)


def ratio_variance(
    totals: np.ndarray, covariance: np.ndarray, above: np.ndarray, below: np.ndarray
) -> np.ndarray:
    """The linearised variance of a ratio of (..., block, side) totals."""
    denominator = weigh(totals, below)[..., None, None]
    slopes = divide(above - divide(weigh(totals, above)[..., None, None], denominator) * below, denominator)
    return np.einsum("...bi,...bij,...bj->...", slopes, covariance, slopes)


def _extremes(
    fixed: np.ndarray, free: np.ndarray, above: np.ndarray, below: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest ratio if each block's `free` weight may take any side (Dinkelbach 1967)."""
    numerator, denominator = weigh(fixed, above), weigh(fixed, below)
    above, below = np.pad(above, ((0, 0), (0, 1))), np.pad(below, ((0, 0), (0, 1)))
    blocks = np.arange(len(above))
    found = []
    for direction in (-1, 1):
        # Starting beyond the far end gives every block a side in the first round.
        value = np.full(numerator.shape, 0.5 - direction)
        for _ in range(len(above) + 2):
            side = (direction * (above - value[..., None, None] * below)).argmax(-1)
            attained = divide(
                numerator + (free * above[blocks, side]).sum(-1),
                denominator + (free * below[blocks, side]).sum(-1),
            )
            value = np.where(np.isnan(attained), value, attained)
        found.append(np.clip(value, 0, 1))
    return found[0], found[1]
