"""Words and features as 64-bit hashes. Stored models hold them, so a change needs a new `recipe.FORMAT`."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from labeling.corpus.hashes import hash_texts

_MIX = np.uint64(0x9E3779B97F4A7C15)


def hash_words(words: Iterable[str]) -> np.ndarray:
    return hash_texts(words).view(np.uint64)


def hash_pair(first: np.ndarray, second: np.ndarray | int) -> np.ndarray:
    """The hash of an ordered pair of hashes. Chained, it gives the hash of an n-gram."""
    return (first ^ (first >> np.uint64(29))) * _MIX + np.uint64(1) + np.asarray(second, dtype=np.uint64)


def look_up(vocabulary: pd.Index, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of `hashes` are in the vocabulary, as indices, and their places in it."""
    places = vocabulary.get_indexer(hashes)
    known = np.flatnonzero(places >= 0)
    return known, places[known]
