"""When a goal of ± so many points is met, and how the interval is expected to get there.

Whoever stops at the first narrow interval also stops at the lucky ones, which are narrow because the first
few labels happened to agree. So a goal is met only once the sample is too large for such luck.
"""

from dataclasses import dataclass, replace

import numpy as np

from training.estimates.estimator import NEARLY_CENSUS
from training.estimates.metrics import divide
from training.estimates.planner import Forecast, widths
from training.estimates.population import UNKNOWN, Items
from training.estimates.results import Estimates

LEAST_LABELS = 50
# A stray date or a rare region would otherwise hold a goal up until everything is labelled.
LEFT_OUT_SHARE = 0.05
_STEPS_AHEAD = 80


@dataclass(frozen=True)
class Outlook:
    margin: float  # the ± of the widest interval, as a share
    least: float  # what it will be with every item labelled
    cells_met: int
    more_labels: int  # on the whole race, since a cell gets only its part of what is handed out
    ahead: list[tuple[float, float]]  # more labels, and the margin that they are expected to give


def judged_cells(table: Estimates) -> np.ndarray:
    """The cells that a goal is about: all but the smallest."""
    sizes = table.items.sum(1)
    in_order = np.sort(sizes)
    kept = in_order[np.cumsum(in_order) > LEFT_OUT_SHARE * sizes.sum()]
    return np.flatnonzero(sizes >= kept[0]) if len(kept) else np.zeros(0, int)


def margins(table: Estimates) -> np.ndarray:
    """Each cell's ±. One that has no interval yet, and items left to draw, could be anywhere."""
    half = widths(table) / 2
    size, sample = table.by_rate.sum(1).T
    missing = np.isnan(table.read(table.headlines[0])).all(1)
    return np.where(missing & (size > sample), 0.5, half)


def is_met(table: Estimates, points: float) -> np.ndarray:
    """For each cell, whether labelling may stop."""
    size, sample = table.by_rate.sum(1).T
    beyond_luck = (sample >= LEAST_LABELS) | (size - sample <= NEARLY_CENSUS * table.items.sum(1))
    return (margins(table) <= points / 100) & beyond_luck


def look_ahead(table: Estimates, whole: Estimates, points: float) -> Outlook:
    """`table` has the cells that the goal is about, and `whole` the one cell of everything."""
    cells, everything, met = Forecast(table), Forecast(whole), is_met(table, points)
    least = np.minimum(divide(np.array(LEAST_LABELS), cells.size.sum(1), 1.0), 1)
    rate = everything.rate_beside(cells, np.maximum(cells.rate_for(points), least))[~met].max(initial=0)
    more = max(everything.labels_at(rate)[0], cells.open_labels[~met].sum(), not met.all())
    now, ahead = margins(table), []
    for each in np.geomspace(1 / max(everything.size.sum(), 2), 1, _STEPS_AHEAD):
        margin = cells.margin_at(cells.rate_beside(everything, each))
        ahead.append((everything.labels_at(each)[0], np.fmin(margin, now).max()))
    return Outlook(
        float(now.max()),
        float(cells.narrowest.max()),
        int(met.sum()),
        int(np.ceil(more)),
        [(float(labels), float(margin)) for labels, margin in ahead if labels >= 1],
    )


def without(items: Items, later: np.ndarray) -> Items:
    """The items as they stood before those marked `later` were labelled, with the same model."""
    return replace(
        items,
        skipped=items.skipped & ~later,
        gold=np.where(later, UNKNOWN, items.gold),
        posterior=np.where(later[:, None], np.nan, items.posterior),
    )
