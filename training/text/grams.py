"""N-grams as 64-bit hashes, counted with array arithmetic instead of a Python loop over substrings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from training.text.hashing import Vocabulary, hash_pair
from training.text.tokens import Tokens


@dataclass(frozen=True)
class Grams:
    """One entry for each occurrence of a feature, by its `hash`, in a `row`."""

    row: np.ndarray
    hash: np.ndarray
    n_rows: int

    @classmethod
    def joined(cls, parts: Sequence["Grams"]) -> "Grams":
        rows, hashes = (np.concatenate([getattr(part, name) for part in parts]) for name in ("row", "hash"))
        return cls(rows, hashes, parts[0].n_rows)

    def count_all(self) -> tuple[np.ndarray, sparse.csr_array]:
        """The distinct hashes, and their counts in each row."""
        hashes, columns = np.unique(self.hash, return_inverse=True)
        return hashes, self._matrix(self.row, columns, len(hashes))

    def count(self, vocabulary: Vocabulary) -> sparse.csr_array:
        """The counts of known hashes in each row."""
        known, columns = vocabulary.look_up(self.hash)
        return self._matrix(self.row[known], columns, len(vocabulary))

    def _matrix(self, rows: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_array:
        cells = (rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False))
        # A column's rows come in order, so by way of columns nothing has to be sorted.
        return sparse.csc_array((np.ones(len(rows), np.float32), cells), shape=(self.n_rows, width)).tocsr()


def character_grams(strings: Sequence[str] | np.ndarray, orders: Iterable[int]) -> Grams:
    """Character n-grams of each string, padded with a space at both ends."""
    letters = np.frombuffer(f" {'  '.join(strings)} ".encode("utf-32-le"), np.uint32).astype(np.uint64)
    lengths = np.fromiter(map(len, strings), np.int64, len(strings)) + 2
    rows = np.repeat(np.arange(len(strings), dtype=np.int32), lengths)
    orders = set(orders)
    parts = []
    hashes = np.zeros(len(rows), np.uint64)
    for order in range(1, max(orders) + 1):
        count = max(len(rows) - order + 1, 0)
        hashes = hash_pair(hashes[:count], letters[order - 1 : order - 1 + count])
        if order in orders:
            inside = rows[:count] == rows[order - 1 :]
            parts.append(Grams(rows[:count][inside], hashes[inside], len(strings)))
    return Grams.joined(parts)


def word_grams(tokens: Tokens, order: int = 1) -> Grams:
    starts, hashes = tokens.runs(order)
    return Grams(tokens.row[starts], hashes, tokens.n_rows)


def listed_tokens(documents: Sequence[Sequence[str]]) -> Tokens:
    """Tokens that a recipe's own cleaning has split."""
    codes, words = pd.factorize(np.array([word for words in documents for word in words], object))
    rows = np.repeat(np.arange(len(documents)), [len(words) for words in documents])
    return Tokens(words, codes, rows, len(documents))


def document_frequency(counts: sparse.csr_array) -> np.ndarray:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def inverse_frequency(counts: sparse.csr_array) -> np.ndarray:
    return rarity(document_frequency(counts), counts.shape[0])


def rarity(frequency: np.ndarray | int, n_documents: int) -> np.ndarray:
    return (np.log((1 + n_documents) / (1 + frequency)) + 1).astype(np.float32)


def tf_idf(counts: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    weighted = counts.copy()
    weighted.data *= idf[weighted.indices]
    lengths = np.sqrt(weighted.power(2).sum(axis=1))
    return scale_rows(weighted, 1 / np.where(lengths > 0, lengths, 1))


def scale_rows(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    """In place."""
    matrix.data *= np.repeat(factors.astype(np.float32), np.diff(matrix.indptr))
    return matrix
