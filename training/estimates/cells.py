"""Grouping posts into cells: a period and a region, either of which may be "all"."""

from dataclasses import dataclass

import numpy as np

from labeling.arrays import renumbered
from labeling.errors import InputError
from training.estimates.periods import NO_DAY, first_days
from training.estimates.population import Population

MAX_DOMAINS = 500_000
# Empty periods are listed, so that a gap shows as one, unless a stray date would make them a flood.
MAX_FILLED_DAYS = 3_660


class TooManyCells(InputError):
    pass


@dataclass(frozen=True)
class Cells:
    """The cells, and a row for each item in each of them. A domain is one target in one cell."""

    period: np.ndarray  # per cell: its first day, or NaT for all
    region: np.ndarray  # per cell: an index, or -1 for all
    n_targets: int
    item: np.ndarray
    domain: np.ndarray  # cell * n_targets + target
    weight: np.ndarray  # how often the item counts there

    def total(self, values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Sum `values`, one for each of `rows`, by domain: the result is (cell, target, ...)."""
        size, domain = len(self.period) * self.n_targets, self.domain[rows]
        sums = np.empty((size, *values.shape[1:]))
        for column in np.ndindex(values.shape[1:]):
            sums[:, *column] = np.bincount(domain, values[:, *column], size)
        return sums.reshape(len(self.period), self.n_targets, *values.shape[1:])

    def count(self, kind: np.ndarray, n_kinds: int, marked: np.ndarray) -> np.ndarray:
        """(cell, kind): how many of the marked items are of each kind, whatever their targets and copies."""
        rows = np.flatnonzero(marked[self.item])
        place = self.domain[rows] // self.n_targets * n_kinds + kind[self.item[rows]]
        return np.bincount(place, minlength=len(self.period) * n_kinds).reshape(-1, n_kinds)

    def weight_by_sides(self, gold: np.ndarray, guess: np.ndarray) -> np.ndarray:
        """(cell, target, gold, guess): the weight of the items with each pair of sides. UNKNOWN is last."""
        shape = (len(self.period), self.n_targets, 4, 4)
        pair = ((gold & 3) * 4 + (guess & 3)).astype(np.int8)[self.item]
        return np.bincount(self.domain * 16 + pair, self.weight, np.prod(shape)).reshape(shape)


def group(
    population: Population, period: str = "all", *, by_region: bool = False, every_post: bool = False
) -> Cells:
    """A distinct text counts once in each cell where it appears, unless `every_post` is set."""
    posts, target = population.posts, population.items.target
    periods, cell = np.array([NO_DAY]), np.zeros(len(posts.item), dtype=np.int64)
    keep = target[posts.item] >= 0
    if by_region:
        keep &= posts.region >= 0
    if period != "all":
        days, day = posts.calendar
        firsts = first_days(days, period)
        keep &= ~np.isnat(firsts)[day]
        periods = _periods_spanning(firsts[np.bincount(day[keep], minlength=len(days)) > 0], period)
        cell = np.searchsorted(periods, firsts)[day]
    item, cell, regions = posts.item[keep], cell[keep], np.full(len(periods), -1)
    if by_region:
        n_regions = max(len(population.regions), 1)
        cell = cell * n_regions + posts.region[keep]
        present, cell = renumbered(cell)
        periods, regions = periods[present // n_regions], present % n_regions
    n_targets, n_cells = len(population.targets), max(len(periods), 1)
    if n_cells * n_targets > MAX_DOMAINS:
        raise TooManyCells(
            f"{n_cells:,} cells for {n_targets:,} targets are more than the {MAX_DOMAINS:,} figures that "
            "one table may hold. Choose longer periods or fewer candidates, or leave out the regions."
        )
    weight = np.ones(len(item))
    if (item[1:] <= item[:-1]).any():  # some item may have several posts in one cell
        pairs, copies = np.unique(item.astype(np.int64) * n_cells + cell, return_counts=True)
        item, cell = np.divmod(pairs, n_cells)
        weight = copies.astype(float) if every_post else np.ones(len(item))
    return Cells(periods, regions, n_targets, item, cell * n_targets + target[item], weight)


def _periods_spanning(firsts: np.ndarray, period: str) -> np.ndarray:
    if len(firsts) and firsts.max() - firsts.min() <= np.timedelta64(MAX_FILLED_DAYS, "D"):
        firsts = first_days(np.arange(firsts.min(), firsts.max() + np.timedelta64(1, "D")), period)
    return np.unique(firsts)
