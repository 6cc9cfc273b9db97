"""Strings and features as 64-bit keys. Stored models hold these keys, so their values must never change."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import count

import numpy as np
from siphashc import siphash

_MIX = np.uint64(0x9E3779B97F4A7C15)
_siphash = partial(siphash, "0123456789123456")


def hash_strings(strings: Iterable[str]) -> np.ndarray:
    """The keys that `pandas.util.hash_array` gives, without the memory that loading pandas takes."""
    keys = np.fromiter(map(_siphash, strings), np.uint64)
    keys = (keys ^ (keys >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> 27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> 31)


def combine(first: np.ndarray, second: np.ndarray | int) -> np.ndarray:
    """The key of an ordered pair of keys."""
    return (first ^ (first >> np.uint64(29))) * _MIX + np.uint64(1) + np.asarray(second, dtype=np.uint64)


def numbering() -> dict[str, int]:
    """Gives each string that is looked up the next number, or the one that it got before."""
    return defaultdict(count().__next__)


def factorize(strings: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct strings in order of appearance, and each string's place among them."""
    numbers = numbering()
    places = np.fromiter(map(numbers.__getitem__, strings), np.int32)
    return np.fromiter(numbers, object, len(numbers)), places


class Vocabulary:
    """Distinct keys, prepared for looking many up at once.

    A binary search for each would be a third of scoring. Keys are spread evenly, so their first bits say
    where they stand in sorted order, or one step before, and only a few have to be searched for.
    """

    def __init__(self, keys: np.ndarray) -> None:
        spread = keys * _MIX
        self._places = np.argsort(spread).astype(np.int32)
        self._sorted = np.append(spread[self._places], np.uint64(2**64 - 1))  # Every search ends here.
        bits = len(keys).bit_length() + 1
        self._shift = np.uint64(64 - bits)
        sizes = np.bincount((spread >> self._shift).astype(np.intp), minlength=2**bits)
        self._starts = (np.cumsum(sizes) - sizes).astype(np.int32)

    def __len__(self) -> int:
        return len(self._places)

    def find(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of `keys` are known, as indices, and their places in the vocabulary."""
        spread = keys * _MIX
        at = self._starts.take((spread >> self._shift).astype(np.intp)).astype(np.intp)
        short = np.flatnonzero(self._sorted.take(at) < spread)
        at[short] += 1
        short = short[self._sorted.take(at[short]) < spread[short]]
        at[short] = np.searchsorted(self._sorted, spread[short])
        known = np.flatnonzero((self._sorted.take(at) == spread) & (at < len(self)))
        return known, self._places.take(at[known])
