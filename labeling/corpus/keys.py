"""Stable 64-bit keys, and a map from them that takes 12 bytes an entry where a dict takes 100."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from xxhash import xxh3_64_intdigest

Keys = NDArray[np.int64]
NO_TARGET = -1
_ODD = np.uint64(0x9E3779B97F4A7C15)


def hash_texts(texts: Iterable[str]) -> Keys:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64).view(np.int64)


def combine(first: Keys, second: ArrayLike) -> Keys:
    """One key for each pair. Where `second` is 0, it is `first`."""
    return (first.view(np.uint64) + np.array(second, np.int64, ndmin=1).view(np.uint64) * _ODD).view(np.int64)


def item_keys(fingerprints: Keys, targets: ArrayLike) -> Keys:
    return combine(fingerprints, np.asarray(targets) + 1)


class KeyIndex:
    """Numbers keys in the order they first appear.

    Keys are held in a few sorted runs that merge as they reach like size, so n keys take n log n in all.
    """

    def __init__(self) -> None:
        self._runs: list[tuple[Keys, NDArray[np.int32]]] = []
        self.size = 0

    def load(self, keys: Keys, numbers: ArrayLike) -> None:
        """Add keys that have their numbers already."""
        if not len(keys):
            return
        given = np.asarray(numbers, np.int32)
        self.size = max(self.size, int(given.max()) + 1)
        while self._runs and len(self._runs[-1][0]) <= 2 * len(keys):
            last = self._runs.pop()
            keys, given = np.concatenate([last[0], keys]), np.concatenate([last[1], given])
        order = np.argsort(keys, kind="stable")
        self._runs.append((keys[order], given[order]))

    def find(self, keys: Keys) -> NDArray[np.int64]:
        """Each key's number, or -1."""
        numbers = np.full(len(keys), -1)
        for known, their_numbers in reversed(self._runs):
            places = np.minimum(np.searchsorted(known, keys), len(known) - 1)
            hit = known[places] == keys
            numbers[hit] = their_numbers[places[hit]]
        return numbers

    def number(self, keys: Keys) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
        """Each key's number, and the places where new keys first appear."""
        distinct, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        numbers = self.find(distinct)
        new = np.flatnonzero(numbers < 0)
        in_order = new[np.argsort(first[new])]
        numbers[in_order] = self.size + np.arange(len(new))
        self.load(distinct[new], numbers[new])
        return numbers[inverse], first[in_order]
