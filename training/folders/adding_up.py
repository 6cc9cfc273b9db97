"""Adds up a bucket's items by period, region and target. A bucket has all copies of its texts, so sums of
buckets are exact, for distinct texts too.

The items that the project has are listed instead, since their labels change with every click.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from labeling.arrays import distinct, renumbered, stable_order
from labeling.corpus.hashes import NO_TARGET, item_hashes
from training.estimates.cells import MAX_DOMAINS
from training.estimates.outside import Mass, Sums
from training.estimates.periods import NO_DAY, first_days
from training.folders.ledgers import CERTAIN, Bucket, as_times, starts_of

# Beyond this, a table would be refused for its size in any case.
_LARGEST_GRID = 2 * MAX_DOMAINS
Table = tuple[str, bool]  # a kind of period, and whether it is by region


class Listed(NamedTuple):
    """The project's items."""

    item: np.ndarray  # a place in `AddingUp.items`
    guess: np.ndarray
    chances: np.ndarray
    # A row for each item, hour and region.
    of_item: np.ndarray
    hour: np.ndarray
    region: np.ndarray
    posts: np.ndarray


class Added(NamedTuple):
    listed: Listed
    tables: dict[Table, tuple[np.ndarray, np.ndarray]]  # places in the grid, and the sums in each
    by_author: tuple[np.ndarray, np.ndarray]  # places in (author, target), and their posts
    counts: dict[str, int]


@dataclass(frozen=True)
class AddingUp:
    """Arrays of hashes and codes are sorted, and repeat nothing."""

    hours: np.ndarray  # all that occur
    periods: Sequence[str]
    regions: dict[int, int]  # by code, the place of each that has figures of its own
    targets: dict[int, int]  # the same; empty in a project without targets
    n_labels: int
    items: np.ndarray  # the project's
    known_posts: np.ndarray  # those that the project has from other imports, and counts by itself
    authors: np.ndarray  # whose posts to count

    @property
    def n_targets(self) -> int:
        return max(self.targets.values(), default=0) + 1

    @cached_property
    def calendar(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each kind of period: their starts, and each hour's place among them or -1."""
        times, found = as_times(self.hours), {"all": (np.array([NO_DAY]), np.zeros(len(self.hours), int))}
        for period in (each for each in self.periods if each != "all"):
            firsts = first_days(times, period)
            starts = np.unique(firsts[~np.isnat(firsts)])
            found[period] = starts, np.where(np.isnat(firsts), -1, np.searchsorted(starts, firsts))
        return found

    @cached_property
    def grids(self) -> dict[Table, tuple[int, int, int]]:
        shapes = {
            (period, by_region): (len(starts), len(self.regions) if by_region else 1, self.n_targets)
            for period, (starts, _) in self.calendar.items()
            for by_region in (False, True)
        }
        return {table: shape for table, shape in shapes.items() if np.prod(shape) <= _LARGEST_GRID}

    def __call__(self, bucket: Bucket) -> Added:
        places = bucket.first_sightings()
        posts = bucket.rows["post"][places]
        counts = {"posts": len(distinct(posts))}
        rows = bucket.rows.take(places[_places_in(self.known_posts, posts) < 0])
        target, region = _decoded(self.targets, rows["target"]), _decoded(self.regions, rows["region"])
        hour, is_new_text = _places_in(self.hours, rows["hour"]), starts_of(rows["text"])
        _, item = renumbered(np.cumsum(is_new_text) * (self.n_targets + 1) + target + 1)
        first = np.empty(item.max(initial=-1) + 1, np.intp)
        first[item[::-1]] = np.arange(len(item))[::-1]
        place = _places_in(self.items, item_hashes(rows["text"][first], target[first]))
        counted = (target != NO_TARGET) | (not self.targets)
        target = np.maximum(target, 0)
        counts |= {"texts": int(is_new_text.sum()), "outside": int((place < 0).sum())}

        author = _places_in(self.authors, rows["author"])
        by_author = np.unique((author * self.n_targets + target)[counted & (author >= 0)], return_counts=True)
        is_listed, own = place[item] >= 0, first[place >= 0]
        width, height = len(self.regions) + 1, len(self.hours)
        keys, sizes = np.unique(
            ((place[item] * height + hour) * width + region + 1)[is_listed], return_counts=True
        )
        by_cell = keys // width // height, self.hours[keys // width % height], keys % width - 1, sizes
        listed = Listed(place[place >= 0], rows["guess"][own], rows["chances"][own], *by_cell)

        outside = np.flatnonzero(counted & ~is_listed)
        by_item = target[first], rows["guess"][first], rows["chances"][first].T.astype(float, order="C")
        tables = dict(self._tables(item[outside], hour[outside], region[outside], *by_item))
        return Added(listed, tables, by_author, counts)

    def _tables(
        self, item: np.ndarray, hour: np.ndarray, region: np.ndarray, *by_item: np.ndarray
    ) -> Iterator[tuple[Table, tuple[np.ndarray, np.ndarray]]]:
        for by_region in (False, True):
            n_regions = len(self.regions) if by_region else 1
            at = np.flatnonzero(region >= 0) if by_region else np.arange(len(item))
            where = region[at] if by_region else np.zeros(len(at), int)
            # Periods follow the hours, so in this order an item's posts in any one cell are neighbours.
            order = stable_order((item[at] * n_regions + where) * len(self.hours) + hour[at])
            items, hours, where = item[at[order]], hour[at[order]], where[order]
            is_new = starts_of(items, where)
            for period, (_, period_of) in self.calendar.items():
                if (period, by_region) in self.grids:
                    when = period_of[hours]
                    starts = np.flatnonzero(is_new | starts_of(when))
                    copies, dated = np.diff(starts, append=len(when)), when[starts] >= 0
                    cell = (when * n_regions + where)[starts[dated]]
                    yield (period, by_region), self._sums(cell, items[starts[dated]], copies[dated], *by_item)

    def _sums(
        self, cell: np.ndarray, item: np.ndarray, copies: np.ndarray, *by_item: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(domain, column): squared copies, then by text and by post each label's chance and guesses."""
        target, guess, chances = by_item
        domains, domain = renumbered(cell * self.n_targets + target[item])
        size, width, copies = len(domains), self.n_labels + 1, copies.astype(float)
        guessed, own = domain * width + guess[item] % width, [column[item] for column in chances]
        columns = [np.bincount(domain, copies**2, size)]
        for weight in (None, copies):
            columns += [np.bincount(domain, each if weight is None else each * weight, size) for each in own]
            columns += list(np.bincount(guessed, weight, size * width).reshape(size, width).T)
        return domains, np.array(columns, np.int64).T


def total(adding: AddingUp, parts: Iterable[Added]) -> Added:
    """All are whole numbers, so the order of adding makes no difference."""
    width = 4 * adding.n_labels + 3
    grids = {table: np.zeros((np.prod(shape), width), np.int64) for table, shape in adding.grids.items()}
    by_author, listed = np.zeros(len(adding.authors) * adding.n_targets, np.int64), []
    counts: dict[str, int] = {}
    for part in parts:
        listed.append(part.listed)
        by_author[part.by_author[0]] += part.by_author[1]
        counts = {name: counts.get(name, 0) + count for name, count in part.counts.items()}
        for table, (places, values) in part.tables.items():
            grids[table][places] += values
    tables = {table: (used := np.flatnonzero(grid[:, 0]), grid[used]) for table, grid in grids.items()}
    whole, authors = Listed(*map(np.concatenate, zip(*listed, strict=True))), np.flatnonzero(by_author)
    return Added(whole, tables, (authors, by_author[authors]), counts)


def table_arrays(adding: AddingUp, whole: Added, table: Table) -> dict[str, np.ndarray]:
    (period, by_region), (used, values) = table, whole.tables[table]
    when, region, target = np.unravel_index(used, adding.grids[table])
    starts, region = adding.calendar[period][0], region if by_region else region - 1
    return {"period": starts[when], "region": region, "target": target, "values": values}


def sums_of(arrays: dict[str, np.ndarray]) -> Sums:
    """From `table_arrays`. Guesses have a column for each label, and a last one for no model."""
    n_labels = arrays["values"].shape[1] // 4
    squared, by_text, by_post = np.split(arrays["values"].astype(float), [1, 2 * n_labels + 2], axis=1)
    items = by_text[:, n_labels:].sum(1)

    def mass(values: np.ndarray, squares: np.ndarray) -> Mass:
        chances, by_guess = values[:, :n_labels] / CERTAIN, values[:, n_labels:]
        return Mass(items, by_guess.sum(1), squares, chances, by_guess)

    texts, posts = mass(by_text, items), mass(by_post, squared[:, 0])
    return Sums(arrays["period"], arrays["region"], arrays["target"], texts, posts)


def _places_in(known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """-1 for a value that is not known."""
    import pandas as pd  # The server starts without it.

    return pd.Index(known).get_indexer(pd.Index(values))


def _decoded(places: dict[int, int], codes: np.ndarray) -> np.ndarray:
    known = sorted(places)
    return np.array([*map(places.__getitem__, known), -1])[_places_in(np.array(known, "u4"), codes)]
