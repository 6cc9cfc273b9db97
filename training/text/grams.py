"""N-grams as 64-bit keys, counted with array arithmetic instead of a Python loop over substrings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

from training.text.tokens import Tokens, combine, hash_strings


@dataclass(frozen=True)
class Grams:
    """One entry for each occurrence of a feature `key` in a `row`."""

    row: np.ndarray
    key: np.ndarray
    n_rows: int

    @classmethod
    def joined(cls, parts: Sequence["Grams"]) -> "Grams":
        rows, keys = (np.concatenate([getattr(part, name) for part in parts]) for name in ("row", "key"))
        return cls(rows, keys, parts[0].n_rows)

    def count_all(self) -> tuple[np.ndarray, sparse.csr_array]:
        """The distinct keys, and their counts in each row."""
        columns, keys = pd.factorize(self.key)
        return keys, self._matrix(self.row, columns, len(keys))

    def count(self, keys: np.ndarray) -> sparse.csr_array:
        """The counts of known keys in each row."""
        columns = pd.Index(keys).get_indexer(self.key)
        known = columns >= 0
        return self._matrix(self.row[known], columns[known], len(keys))

    def _matrix(self, rows: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_array:
        cells = (rows.astype(np.int32), columns.astype(np.int32))
        return sparse.csr_array((np.ones(len(rows), np.float32), cells), shape=(self.n_rows, width))


def character_grams(strings: Sequence[str] | np.ndarray, orders: Iterable[int]) -> Grams:
    """Character n-grams of each string, padded with a space at both ends."""
    letters = np.frombuffer(f" {'  '.join(strings)} ".encode("utf-32-le"), np.uint32).astype(np.uint64)
    lengths = np.fromiter(map(len, strings), np.int64, len(strings)) + 2
    rows = np.repeat(np.arange(len(strings), dtype=np.int32), lengths)
    orders = set(orders)
    parts = []
    keys = np.zeros(len(rows), np.uint64)
    for order in range(1, max(orders) + 1):
        count = max(len(rows) - order + 1, 0)
        keys = combine(keys[:count], letters[order - 1 : order - 1 + count])
        if order in orders:
            inside = rows[:count] == rows[order - 1 :]
            parts.append(Grams(rows[:count][inside], keys[inside], len(strings)))
    return Grams.joined(parts)


def word_grams(tokens: Tokens, orders: Iterable[int]) -> Grams:
    runs = (tokens.runs(order) for order in orders)
    return Grams.joined([Grams(tokens.row[starts], keys, tokens.n_rows) for starts, keys in runs])


def listed_tokens(documents: Sequence[Sequence[str]]) -> Tokens:
    """Tokens that a recipe's own cleaning has split."""
    codes, words = pd.factorize(np.fromiter((word for words in documents for word in words), dtype=object))
    rows = np.repeat(np.arange(len(documents)), [len(words) for words in documents])
    return Tokens(words, codes, rows, len(documents))


def document_frequency(counts: sparse.csr_array) -> np.ndarray:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def inverse_frequency(counts: sparse.csr_array) -> np.ndarray:
    return (np.log((1 + counts.shape[0]) / (1 + document_frequency(counts))) + 1).astype(np.float32)


def tf_idf(counts: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    weighted = counts.copy()
    weighted.data *= idf[weighted.indices]
    return normalize(weighted, copy=False) if weighted.shape[1] else weighted


def wording_keys(texts: Sequence[str] | np.ndarray, tokens: Tokens) -> np.ndarray:
    """A key that copies of a text share, whatever their links, mentions, marks and "RT"."""
    wording = np.array(
        [word[0].isalnum() and word not in ("rt", "http") for word in tokens.words], dtype=bool
    )
    keys = np.zeros(len(texts), np.uint64)
    kept = wording[tokens.word]
    np.add.at(keys, tokens.row[kept], tokens.keys[kept])
    return np.where(keys == 0, hash_strings(texts), keys)
