"""Stable 64-bit hashes, and a map from them that takes 12 bytes an entry where a dict takes 100."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from xxhash import xxh3_64_intdigest

Hashes = NDArray[np.int64]
NO_TARGET = -1
_ODD = np.uint64(0x9E3779B97F4A7C15)


def hash_texts(texts: Iterable[str]) -> Hashes:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64).view(np.int64)


def combine(first: Hashes, second: ArrayLike) -> Hashes:
    """One hash for each pair. Where `second` is 0, it is `first`."""
    return (first.view(np.uint64) + np.array(second, np.int64, ndmin=1).view(np.uint64) * _ODD).view(np.int64)


def item_hashes(fingerprints: Hashes, targets: ArrayLike) -> Hashes:
    return combine(fingerprints, np.asarray(targets) + 1)


class HashIndex:
    """Numbers hashes in the order they first appear.

    Hashes are held in a few sorted runs that merge as they reach like size, so n hashes take n log n in all.
    """

    def __init__(self) -> None:
        self._runs: list[tuple[Hashes, NDArray[np.int32]]] = []
        self.size = 0

    def load(self, hashes: Hashes, numbers: ArrayLike) -> None:
        """Add hashes that have their numbers already."""
        if not len(hashes):
            return
        given = np.asarray(numbers, np.int32)
        self.size = max(self.size, int(given.max()) + 1)
        while self._runs and len(self._runs[-1][0]) <= 2 * len(hashes):
            last = self._runs.pop()
            hashes, given = np.concatenate([last[0], hashes]), np.concatenate([last[1], given])
        order = np.argsort(hashes, kind="stable")
        self._runs.append((hashes[order], given[order]))

    def find(self, hashes: Hashes) -> NDArray[np.int64]:
        """Each hash's number, or -1."""
        numbers = np.full(len(hashes), -1)
        for known, their_numbers in reversed(self._runs):
            places = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
            hit = known[places] == hashes
            numbers[hit] = their_numbers[places[hit]]
        return numbers

    def number(self, hashes: Hashes) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
        """Each hash's number, and the places where new hashes first appear."""
        distinct, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
        numbers = self.find(distinct)
        new = np.flatnonzero(numbers < 0)
        in_order = new[np.argsort(first[new])]
        numbers[in_order] = self.size + np.arange(len(new))
        self.load(distinct[new], numbers[new])
        return numbers[inverse], first[in_order]
