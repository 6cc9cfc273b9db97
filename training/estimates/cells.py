"""Grouping posts into cells: a period, a region and a group, any of which may be "all"."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from labeling.arrays import renumbered, stable_order
from labeling.errors import InputError
from training.estimates.outside import Mass, Scale, Sums
from training.estimates.periods import NO_DAY, first_days
from training.estimates.population import Population

# What has one voice in a cell.
Counting = Literal["text", "post", "author"]
MAX_DOMAINS = 500_000
# Empty periods are listed, so that a gap shows as one, unless a stray date would make them a flood.
MAX_FILLED = 3_660  # days, or hours


class TooManyCells(InputError):
    pass


@dataclass(frozen=True)
class Cells:
    """The cells, and a row for each item in each of them. A domain is one target in one cell."""

    period: np.ndarray  # per cell: its first day or its hour, or NaT for all
    region: np.ndarray  # per cell: an index, or -1 for all
    group: np.ndarray  # the same
    n_targets: int
    counting: Counting
    item: np.ndarray
    domain: np.ndarray  # cell * n_targets + target
    weight: np.ndarray  # how much the item counts there
    outside: Mass | None = None  # (cell, target, ...): the items that have no rows
    luck: np.ndarray | None = None  # (cell, target): the variance of the weight that a `Scale` gives

    def of_items(self, marked: np.ndarray) -> "Cells":
        rows = np.flatnonzero(marked[self.item])
        item, domain, weight = self.item[rows], self.domain[rows], self.weight[rows]
        return replace(self, item=item, domain=domain, weight=weight, outside=None, luck=None)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum `values`, one for each row, by domain: the result is (cell, target, ...)."""
        size = len(self.period) * self.n_targets
        sums = np.empty((size, *values.shape[1:]))
        for column in np.ndindex(values.shape[1:]):
            sums[:, *column] = np.bincount(self.domain, values[:, *column], size)
        return sums.reshape(len(self.period), self.n_targets, *values.shape[1:])

    def weighted(self, by_item: np.ndarray) -> np.ndarray:
        """(cell, target, column): the weighted sums of a table with a row for each item."""
        return np.stack([self.total(self.weight * column[self.item]) for column in by_item.T], -1)

    def count(self, kind: np.ndarray, n_kinds: int, marked: np.ndarray) -> np.ndarray:
        """(cell, kind): how many of the marked items are of each kind, whatever their targets and copies."""
        rows = np.flatnonzero(marked[self.item])
        place = self.domain[rows] // self.n_targets * n_kinds + kind[self.item[rows]]
        return np.bincount(place, minlength=len(self.period) * n_kinds).reshape(-1, n_kinds)

    def weight_by(self, label: np.ndarray, n_labels: int) -> np.ndarray:
        """(cell, target, label): the weight of the items with each label, with none, and with UNKNOWN."""
        shape = (len(self.period), self.n_targets, n_labels + 2)
        place = self.domain * shape[-1] + (label.astype(np.int8) + np.int8(1))[self.item]
        return np.roll(np.bincount(place, self.weight, np.prod(shape)).reshape(shape), -1, -1).astype(float)


def counting_of(every_post: bool | None, per_author: bool | None) -> Counting:
    if every_post and per_author:
        raise InputError("Count either every post or each author once, not both.")
    return "author" if per_author else "post" if every_post else "text"


def group(
    population: Population,
    period: str = "all",
    counting: Counting = "text",
    *,
    by_region: bool = False,
    by_group: bool = False,
) -> Cells:
    posts, target = population.posts, population.items.target
    splits = [posts.region if by_region else None, posts.group if by_group else None]
    sums = population.outside(period, by_region) if population.outside else None
    periods, cell = np.array([NO_DAY]), np.zeros(len(posts.item), dtype=np.int64)
    keep = (target >= 0)[posts.item]
    for split in splits:
        keep &= split is None or split >= 0
    if period != "all":
        times, time = posts.calendar
        firsts = first_days(times, period)
        keep &= ~np.isnat(firsts)[time]
        used = firsts[np.bincount(time[keep], minlength=len(times)) > 0]
        periods = _periods_spanning(np.append(used, sums.period) if sums else used, period)
        cell = np.searchsorted(periods, firsts)[time]
    rows = slice(None) if keep.all() else np.flatnonzero(keep)
    item, cell, places = posts.item[rows], cell[rows], [periods]
    if sums:  # Its rows find their cells behind the posts'.
        cell = np.append(cell, np.searchsorted(periods, sums.period))
    for split in splits:
        if split is None:
            places.append(np.full(len(places[0]), -1))
        else:
            values = np.append(split[rows], sums.region) if sums else split[rows]
            n_values = int(values.max(initial=0)) + 1
            present, cell = renumbered(cell * n_values + values)
            places = [*(each[present // n_values] for each in places), present % n_values]
    n_targets, n_cells = len(population.targets), max(len(places[0]), 1)
    if n_cells * n_targets > MAX_DOMAINS:
        raise TooManyCells(
            f"{n_cells:,} cells for {n_targets:,} targets are more than the {MAX_DOMAINS:,} figures that "
            "one table may hold. Choose longer periods or fewer candidates, or leave out the regions."
        )
    outside = _by_domain(sums, counting, cell[len(item) :], (len(places[0]), n_targets)) if sums else None
    cell, weight = cell[: len(item)], np.ones(len(item))
    if counting == "author" and posts.author is not None:
        weight = voices(posts.author[rows], cell) if posts.voice is None else posts.voice[rows]
    elif counting == "post" and posts.repeats is not None:
        weight = posts.repeats[rows].astype(float)
    if (item[1:] <= item[:-1]).any():  # some item may have several posts in one cell
        pairs = item.astype(np.int64) * n_cells + cell
        order, starts = _runs(pairs)
        item, cell = item[order[starts]], cell[order[starts]]
        weight = np.ones(len(item)) if counting == "text" else np.add.reduceat(weight[order], starts)
    domain = cell * n_targets + target[item]
    cells = Cells(places[0], places[1], places[2], n_targets, counting, item, domain, weight, outside)
    return _scaled(cells, population.scale, posts.item) if population.scale else cells


def _by_domain(sums: Sums, counting: Counting, cell: np.ndarray, shape: tuple[int, int]) -> Mass:
    assert counting != "author", "Sums know nothing of authors."
    rows = sums.texts if counting == "text" else sums.posts
    mass = Mass(*(np.zeros((*shape, *each.shape[1:])) for each in rows))
    for table, values in zip(mass, rows, strict=True):
        table[cell, sums.target] = values
    return mass


def _scaled(cells: Cells, scale: Scale, item_of_post: np.ndarray) -> Cells:
    """The Horvitz-Thompson weights, and their variance: of which texts were drawn, and of which copies."""
    texts, copies = scale.texts[cells.item], 1.0 if cells.counting == "text" else scale.copies[cells.item]
    weight = cells.weight * texts * copies
    # A cell that has all of a text's kept copies owes nothing to which ones were kept.
    elsewhere = np.maximum(1 - cells.weight / np.bincount(item_of_post)[cells.item], 0)
    luck = weight**2 * (1 - 1 / texts) + weight * (copies - 1) * elsewhere
    return replace(cells, weight=weight, luck=cells.total(luck))


def voices(author: np.ndarray, cell: np.ndarray | int = 0) -> np.ndarray:
    """Each row's part of its author's one voice in its cell. A post without an author has its own."""
    order, starts = _runs(cell * (int(author.max(initial=0)) + 2) + author.astype(np.int64) + 1)
    sizes, weight = np.diff(starts, append=len(order)), np.empty(len(order))
    weight[order] = np.repeat(1 / sizes, sizes)
    return np.where(author < 0, 1.0, weight)


def _runs(key: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts these keys from 0, and where each run of equal ones starts in it."""
    order = stable_order(key)
    return order, np.flatnonzero(np.diff(key[order], prepend=-1))


def _periods_spanning(firsts: np.ndarray, period: str) -> np.ndarray:
    if len(firsts) and (firsts.max() - firsts.min()).astype(int) <= MAX_FILLED:
        firsts = first_days(np.arange(firsts.min(), firsts.max() + 1), period)
    return np.unique(firsts)
