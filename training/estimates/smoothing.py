"""Noisy readings of many cells, smoothed by a Gaussian process (Fay and Herriot 1979; Rao and Yu 1994).

A cell's true value is its series' level, plus a slow drift over time, plus a multiple of a hint, plus a
part of its own. The drift is an Ornstein-Uhlenbeck process. Its precision matrix is tridiagonal, so the work
grows only with the number of cells. Nobody knows how large each part is, so results are averaged over a grid
of sizes, each weighted by how well it explains the readings.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

# Standard deviations in log odds, from next to nothing to a swing between 20% and 80%.
SIZES = (0.1, 0.2, 0.35, 0.6, 1.0, 1.6)
# How long a drift lasts, as a share of the whole time.
RANGES = (0.04, 0.15, 0.6)
LEVEL_SIZE = 1.0
HINT_SIZE = 0.4
# The sizes are judged on the best known series, up to this many cells, and so many are averaged over.
MOST_JUDGED, AVERAGED = 2_000, 12
_NO_DRIFT = 1e-3


class Smoothed(NamedTuple):
    mean: np.ndarray
    variance: np.ndarray


def smooth(
    reading: np.ndarray, precision: np.ndarray, hint: np.ndarray, times: np.ndarray | None
) -> Smoothed:
    """The arrays are (series, cell). A cell without a reading has precision 0.

    `times` are the cells' places in time, in rising order, or None if no cell is nearer than another.
    """
    if times is None or len(times) < 2:
        steps, grid = np.ones(reading.shape[1] - 1), np.array([(own, _NO_DRIFT, 1e-3) for own in SIZES])
    else:
        steps, grid = _steps(times), np.array([*product(SIZES, SIZES, RANGES)])
    judged = np.argsort(-precision.sum(1), kind="stable")[: max(MOST_JUDGED // reading.shape[1], 1)]
    evidence, _ = _fit(reading[judged], precision[judged], hint[judged], steps, grid)
    mean, square = np.zeros((2, *reading.shape))
    for point, weight in zip(*_likeliest(evidence), strict=True):
        _, fit = _fit(reading, precision, hint, steps, grid[[point]])
        mean += weight * fit.mean[0]
        square += weight * (fit.variance[0] + fit.mean[0] ** 2)
    return Smoothed(mean, square - mean**2)


def add_own_part(reading: np.ndarray, precision: np.ndarray, shared: Smoothed) -> Smoothed:
    """Each cell's value, given the part that it shares with others, which was fitted to the same readings."""
    read = precision > 0
    off, known = (reading - shared.mean)[read], precision[read]
    # The shared part has already followed each reading some of the way.
    left = np.clip(1 - known * shared.variance[read], 0.2, 1)
    spread = np.square(SIZES)[:, None] + 1 / known
    evidence = -0.5 * (off**2 / spread + left * np.log(spread)).sum(1)
    mean, square = np.zeros((2, *reading.shape))
    for point, weight in zip(*_likeliest(evidence), strict=True):
        fit = _with_own(reading, precision, shared, SIZES[point] ** 2)
        mean += weight * fit.mean
        square += weight * (fit.variance + fit.mean**2)
    return Smoothed(mean, square - mean**2)


def _steps(times: np.ndarray) -> np.ndarray:
    """The gaps as shares of the whole time. One stray date must not make all the others look close."""
    gaps = np.diff(times)
    gaps = np.minimum(gaps, len(gaps) * np.median(gaps))
    return gaps / gaps.sum()


def _likeliest(evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few points of the grid, and their weights, that stand for all of it (systematic resampling)."""
    chances = np.exp(evidence - evidence.max())
    marks = (np.arange(AVERAGED) + 0.5) / AVERAGED * chances.sum()
    points, copies = np.unique(np.searchsorted(chances.cumsum(), marks), return_counts=True)
    return points, copies / AVERAGED


def _with_own(
    reading: np.ndarray, precision: np.ndarray, shared: Smoothed, own: np.ndarray | float
) -> Smoothed:
    borrowed = 1 / (1 + own * precision)
    mean = reading + borrowed * (shared.mean - reading)
    return Smoothed(mean, borrowed * own + borrowed**2 * shared.variance)


def _fit(
    reading: np.ndarray, precision: np.ndarray, hint: np.ndarray, steps: np.ndarray, grid: np.ndarray
) -> tuple[np.ndarray, Smoothed]:
    """The log evidence for each row of `grid`, and the (row, series, cell) values that it leads to."""
    from scipy.linalg.lapack import dpttrf, dpttrs  # slow to import, and pages never need it

    def total(values: np.ndarray, axes: int | tuple[int, int] = (1, 2)) -> np.ndarray:
        return values.sum(axes, keepdims=True)

    own, drift, lasts = grid.T[..., None, None]
    weight = precision / (1 + own**2 * precision)
    # The drift's precision matrix. `kept` is its correlation with the next cell; the last has no next.
    kept = np.exp(-np.append(steps, np.inf) / lasts)
    fresh = drift**2 * (1 - kept**2)
    diagonal = (kept**2 / fresh + 1 / np.roll(fresh, 1, -1) + weight).ravel()
    beside = np.broadcast_to(-kept / fresh, weight.shape).ravel()[: max(len(diagonal) - 1, 1)]
    # All series go into one matrix. Factoring it from both ends gives the diagonal of its inverse.
    pivots, factors, _ = dpttrf(diagonal, beside)
    from_end = dpttrf(diagonal[::-1], beside[::-1])[0][::-1]
    variance = 1 / (pivots + from_end - diagonal).reshape(weight.shape)

    def beyond_drift(values: np.ndarray | float) -> np.ndarray:
        return values - dpttrs(pivots, factors, (weight * values).ravel())[0].reshape(weight.shape)

    # Then each series' level, and then the hint's multiple, are fitted to what is left.
    ones = beyond_drift(1.0)
    level_precision = total(weight * ones, 2) + LEVEL_SIZE**-2

    def beyond_level(values: np.ndarray) -> np.ndarray:
        left = beyond_drift(values)
        return left - ones * total(weight * left, 2) / level_precision

    left, hints = beyond_level(reading), beyond_level(hint)
    worth_precision = total(weight * hint * hints) + HINT_SIZE**-2
    left -= hints * total(weight * hint * left) / worth_precision
    variance += ones**2 / level_precision + hints**2 / worth_precision
    misfit = weight * reading * left + np.log((1 + own**2 * precision) * pivots.reshape(weight.shape) * fresh)
    evidence = -0.5 * (total(misfit) + total(np.log(level_precision)) + np.log(worth_precision))
    return evidence.ravel(), _with_own(reading, precision, Smoothed(reading - left, variance), own**2)
