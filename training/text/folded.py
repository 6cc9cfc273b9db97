"""Scores new texts under `auto`'s weights, without building their features.

A text's score is a sum over its n-grams, divided by its length, whose square is a sum over them too. So each
n-gram gets a row of numbers once, each distinct word the sum of its n-grams' rows, and a text its words' sum.
"""

import threading
from typing import Any

import numpy as np
from scipy import sparse

from training.text.features import AT_ONCE, CONTEXT_WEIGHT, ORDERS, QUOTED_WEIGHT, Reading, centred_cues
from training.text.grams import Grams, character_grams
from training.text.hashing import Vocabulary
from training.text.tokens import Tokens

_WORDS_KEPT = 1 << 18
_keeping = threading.Lock()


class Folded:
    """`weights` has a row for each column of the `Features` that came with `learnt`. More may follow."""

    def __init__(self, learnt: dict[str, np.ndarray], weights: np.ndarray) -> None:
        self._learnt, self._kinds, start = learnt, {}, 0
        for kind in ("spelling", "context", "quoted"):
            if (hashes := learnt.get(f"{kind}_hashes")) is not None:
                self._kinds[kind] = _Kind(hashes, learnt[f"{kind}_idf"], weights[start : start + len(hashes)])
                start += len(hashes)
        self._cue_weights, self.other_weights = np.split(weights[start:], [len(learnt["cue_means"]) + 1])
        # A word's hash picks its slot, and a later word may take that over.
        self._kept_words = np.zeros(_WORDS_KEPT, np.uint64)
        self._kept_sums = np.zeros((_WORDS_KEPT, weights.shape[1] + 1), np.float32)

    def scores(self, reading: Reading) -> np.ndarray:
        tokens = reading.tokens
        scores = centred_cues(reading, self._learnt) @ self._cue_weights
        # In the order of their hashes, a text's words add up to the same in any batch.
        order = np.argsort(tokens.word_hashes)
        place = np.empty(len(order), np.intp)
        place[order] = np.arange(len(order))
        scores += _scaled(_sums(tokens.row, place[tokens.word], tokens.n_rows, self._by_word(tokens)[order]))
        scores += CONTEXT_WEIGHT * _scaled(self._kinds["context"].sums(*reading.context))
        if reading.quoted and "quoted" in self._kinds:
            scores += QUOTED_WEIGHT * _scaled(self._kinds["quoted"].sums(*reading.quoted))
        return scores

    def _by_word(self, tokens: Tokens) -> np.ndarray:
        slots = (tokens.word_hashes % _WORDS_KEPT).astype(np.intp)
        with _keeping:
            sums, new = self._kept_sums[slots], np.flatnonzero(self._kept_words[slots] != tokens.word_hashes)
        for start in range(0, len(new), AT_ONCE):
            some = new[start : start + AT_ONCE]
            sums[some] = self._kinds["spelling"].sums(character_grams(tokens.words[some], ORDERS))
        new = new[np.unique(slots[new], return_index=True)[1]]
        with _keeping:
            self._kept_words[slots[new]], self._kept_sums[slots[new]] = tokens.word_hashes[new], sums[new]
        return sums


class _Kind:
    """Each known n-gram's part in every label's score and, last, in the squared length."""

    def __init__(self, hashes: np.ndarray, idf: np.ndarray, weights: np.ndarray) -> None:
        self._known = Vocabulary(hashes)
        self._rows = np.column_stack([idf[:, None] * weights, idf**2]).astype(np.float32)
        self._rarest = idf.max(initial=1) ** 2

    def sums(self, *parts: Grams) -> np.ndarray:
        """Unknown n-grams count toward the length as the rarest known ones do.

        Otherwise new texts would be scaled up against training texts, and held-out scores would not
        calibrate them.
        """
        n_rows, rows, places = parts[0].n_rows, [], []
        unknown = np.zeros(n_rows, np.int64)
        for grams in parts:
            known, their_places = self._known.look_up(grams.hash)
            rows.append(grams.row.take(known))
            places.append(their_places)
            unknown += np.bincount(np.delete(grams.row, known), minlength=n_rows)
        sums = _sums(np.concatenate(rows), np.concatenate(places), n_rows, self._rows)
        sums[:, -1] += self._rarest * unknown
        return sums


def _sums(rows: np.ndarray, places: np.ndarray, n_rows: int, table: np.ndarray) -> np.ndarray:
    """For each row, the sum of `table` at its places. A place counts once, however often the row has it."""
    bits = len(table).bit_length()
    kind: Any = np.uint32 if n_rows << bits < 2**32 else np.uint64  # The narrower sorts faster.
    cells = np.sort(rows.astype(kind) << bits | places.astype(kind))
    is_first = np.ones(len(cells), np.float32)
    is_first[1:] = cells[1:] != cells[:-1]
    edges = np.searchsorted(cells, np.arange(n_rows + 1, dtype=kind) << bits).astype(np.int32)
    columns = (cells & ((1 << bits) - 1)).astype(np.int32)
    return sparse.csr_array((is_first, columns, edges), (n_rows, len(table))) @ table


def _scaled(sums: np.ndarray) -> np.ndarray:
    return sums[:, :-1] / np.sqrt(sums[:, -1:] + 1)
