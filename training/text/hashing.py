"""Words and features as 64-bit hashes. Stored models hold them, so a change needs a new `recipe.FORMAT`."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from labeling.corpus.hashes import hash_texts

_MIX = np.uint64(0x9E3779B97F4A7C15)
_SHARED = -1


def hash_words(words: Iterable[str]) -> np.ndarray:
    return hash_texts(words).view(np.uint64)


def hash_pair(first: np.ndarray, second: np.ndarray | int) -> np.ndarray:
    """The hash of an ordered pair of hashes. Chained, it gives the hash of an n-gram."""
    return (first ^ (first >> np.uint64(29))) * _MIX + np.uint64(1) + np.asarray(second, dtype=np.uint64)


class Vocabulary:
    """Distinct hashes. Most are found by their last bits alone, in half the time that pandas takes."""

    def __init__(self, hashes: np.ndarray) -> None:
        self._hashes, size = hashes, 1 << (3 * len(hashes)).bit_length()
        self._last_bits = size - 1
        slots = hashes.view(np.int64) & self._last_bits
        self._places = np.zeros(size, np.int32)
        self._places[slots] = np.arange(len(hashes))
        self._places[slots[self._places[slots] != np.arange(len(hashes))]] = _SHARED
        sharing = np.flatnonzero(self._places[slots] == _SHARED)
        self._sharing, self._their_places = pd.Index(hashes[sharing]), np.append(sharing, 0)

    def __len__(self) -> int:
        return len(self._hashes)

    def look_up(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of `hashes` are known, as indices, and their places among the known."""
        if not len(self):
            return np.empty(0, np.intp), np.empty(0, np.int32)
        places = self._places.take(hashes.view(np.int64) & self._last_bits)
        shared = np.flatnonzero(places == _SHARED)
        places[shared] = self._their_places[self._sharing.get_indexer(hashes[shared])]
        known = np.flatnonzero(self._hashes.take(places) == hashes)
        return known, places.take(known)
