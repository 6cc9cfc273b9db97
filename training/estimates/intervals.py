"""A 95% interval for a ratio of estimated totals that lies between 0 and 1.

The variance is linearised, turned into an effective number of trials, and given to the Agresti-Coull
interval, which keeps its coverage for thin cells and rare sides. Then the interval is widened for what the
sample cannot see, and cut to what the settled labels allow.
"""

from typing import NamedTuple

import numpy as np

from training.estimates.metrics import divide, weigh
from training.estimates.totals import Totals

Z = 1.959964


class Interval(NamedTuple):
    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    margin: np.ndarray  # the half-width that is due to sampling alone, which more labels shrink


def ratio_interval(totals: Totals, above: np.ndarray, below: np.ndarray) -> Interval:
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
    floor, ceiling = _extremes(totals.settled, totals.open, above, below)
    low, high = np.minimum(np.fmax(low, floor), estimate), np.maximum(np.fmin(high, ceiling), estimate)
    estimate, low, high = np.clip([estimate, low, high], 0, 1)
    return Interval(estimate, low, high, np.fmin(margin, (high - low) / 2))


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
