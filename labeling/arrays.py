"""Array types, and the groupings that numpy lacks or does slowly on a million entries.

Tables with a column per label are laid out a column at a time, where numpy sums along a row ten times faster.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]


def sum_rows(group: Ints, rows: Floats, n_groups: int) -> Floats:
    """Add up the rows of each group."""
    return np.array([np.bincount(group, column, n_groups) for column in rows.T], float).T


def take_rows(table: Floats, rows: Ints) -> Floats:
    """`table[rows]`, laid out a column at a time."""
    return table.T.take(rows, axis=-1).T


def stable_order(key: Ints) -> Ints:
    """A stable argsort. Where key and position fit one number, sorting those is several times faster."""
    bits = len(key).bit_length()
    if key.min(initial=0) < 0 or int(key.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(key, kind="stable")
    return np.sort(key.astype(np.int64) << bits | np.arange(len(key))) & ((1 << bits) - 1)


def distinct(values: Ints) -> NDArray[np.int64]:
    """`np.unique`, which hashes, and on a million numbers takes twenty times as long as sorting."""
    ordered = np.sort(values).astype(np.int64)
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))


def renumbered(values: Ints) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The distinct values and each entry's place among them. Counting is quicker than sorting a few kinds."""
    least = int(values.min(initial=0))
    if int(values.max(initial=0)) - least > len(values) + 100_000:
        found = distinct(values)
        return found, np.searchsorted(found, values)
    shifted = values - least if least else values
    present = np.bincount(shifted) > 0
    return np.flatnonzero(present) + least, (np.cumsum(present) - 1)[shifted]


def places_within(group: Ints) -> Ints:
    """For each entry, how many entries of its group come before it."""
    sizes = np.bincount(group)
    place = np.empty(len(group), np.intp)
    place[stable_order(group)] = np.arange(len(group)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return place


def last_of_each(key: Ints) -> Ints:
    """The positions, in order, at which each key occurs for the last time."""
    order, last = stable_order(key), np.ones(len(key), bool)
    last[order[:-1][key[order[:-1]] == key[order[1:]]]] = False
    return np.flatnonzero(last)
