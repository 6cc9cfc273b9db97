"""Krippendorff's alpha, from a table of votes per item and label. Items with one vote drop out."""

from typing import Literal, NamedTuple

import numpy as np

from labeling.arrays import Floats, Ints, sum_rows

BLOCKS = 500
DRAWS = 1000


class Figure(NamedTuple):
    """A coefficient with its 95% interval, or the reason that there is none."""

    value: float | None
    low: float | None = None
    high: float | None = None
    undefined: str | None = None


NO_OVERLAP = Figure(None, undefined="No item has votes from two annotators yet.")
ONE_LABEL = Figure(None, undefined="Every vote is for the same label, so chance alone would agree perfectly.")


def pairable(counts: Ints) -> Floats:
    return counts.T.compress(counts.sum(axis=1) >= 2, axis=1).T.astype(float)


def coincidences(counts: Ints) -> Floats:
    """How often two votes on one item are labels i and j. Every vote weighs one in all."""
    table = pairable(counts)
    weighted = table / (table.sum(axis=1, keepdims=True) - 1)
    return weighted.T @ table - np.diag(weighted.sum(axis=0))


def alpha(counts: Ints, level: Literal["nominal", "ordinal"] = "nominal") -> Figure:
    """For `ordinal`, the columns are in the order of the scale."""
    table = pairable(counts)
    totals = table.sum(axis=0)
    if not len(table):
        return NO_OVERLAP
    if np.count_nonzero(totals) < 2:
        return ONE_LABEL
    if level == "ordinal":
        midrank = np.cumsum(totals) - totals / 2
        distance = np.subtract.outer(midrank, midrank) ** 2
    else:
        distance = 1 - np.eye(len(totals))
    disagreement = ((distance @ table.T) * table.T).sum(axis=0) / (table.sum(axis=1) - 1)
    parts = np.vstack([disagreement, table.T]).T
    value = float(_alpha_of(parts.sum(axis=0, keepdims=True), distance)[0])
    low, high = _interval(parts, distance)
    return Figure(value, min(low, value), max(high, value))


def _alpha_of(sums: Floats, distance: Floats) -> Floats:
    observed, totals = sums[:, 0], sums[:, 1:]
    return 1 - (totals.sum(axis=1) - 1) * observed / ((totals @ distance) * totals).sum(axis=1)


def _interval(parts: Floats, distance: Floats) -> tuple[float, float]:
    """A Bayesian bootstrap over items, pooled into blocks so that its cost is bounded.

    Half an imaginary item agrees and half a one disagrees, as in Jeffreys' interval: ten unanimous
    items are no proof that alpha is exactly 1.
    """
    rng, n_blocks = np.random.default_rng(0), min(len(parts), BLOCKS)
    blocks = sum_rows(rng.permutation(len(parts)) % n_blocks, parts, n_blocks)
    share = parts[:, 1:].sum(axis=0) / parts[:, 1:].sum()
    unlike = np.outer(share, share) * (distance > 0)
    unlike /= unlike.sum()
    imaginary = 2 * np.array([[0, *share], [(unlike * distance).sum(), *unlike.sum(axis=0)]])
    sums = rng.exponential(size=(DRAWS, n_blocks)) @ blocks + rng.gamma(0.5, size=(DRAWS, 2)) @ imaginary
    low, high = np.clip(np.quantile(_alpha_of(sums, distance), [0.025, 0.975]), -1, 1)
    return float(low), float(high)
