"""Group texts whose word sets have a high cosine similarity, without comparing all pairs.

MinHash bands (Broder 1997) propose a few earlier texts, and the exact cosine decides. A text is always
compared with a group's first text, so groups cannot drift along a chain of small changes.
"""

import math
import re
from array import array
from collections.abc import Sequence
from itertools import chain

import numpy as np

from labeling.corpus.hashes import Hashes, HashIndex, combine, hash_texts

WORD = re.compile(r"\w+|[^\w\s\x00-\u206f]")
_BANDS = 10
_SEED = 2017
_RECALL_AT_THRESHOLD = 0.93
# Between very short texts, one word is the whole meaning.
MIN_WORDS = 5


class NearDuplicates:
    def __init__(self, similarity: float) -> None:
        self._similarity = similarity
        jaccard = similarity / (2 - similarity)
        per_band = 1 - (1 - _RECALL_AT_THRESHOLD) ** (1 / _BANDS)
        rows = max(2, min(8, int(math.log(per_band) / math.log(min(jaccard, 0.99)))))
        self._multipliers = np.random.default_rng(_SEED).integers(2**62, size=(_BANDS, rows)) * 2 + 1
        self._seen = HashIndex()
        self._bands = [HashIndex() for _ in range(_BANDS)]
        self._words = array("i")
        self._ends = array("q", [0])
        self._hashes = array("q")
        self._leaders = array("i")

    def group(self, hashes: Hashes, essences: Sequence[str], contexts: Hashes, merge: bool = True) -> Hashes:
        """For each text, the hash of its group's first text. Texts with different `contexts` stay apart."""
        numbers, first = self._seen.number(hashes)
        if len(first):
            self._add(hashes[first], [essences[place] for place in first], contexts[first], merge)
        leaders = np.frombuffer(self._leaders, np.int32)[numbers]
        return np.frombuffer(self._hashes, np.int64)[leaders]

    def _add(self, hashes: Hashes, texts: Sequence[str], contexts: Hashes, merge: bool) -> None:
        start = len(self._hashes)
        word_sets = [set(WORD.findall(text)) or {text} for text in texts]
        sizes = np.fromiter(map(len, word_sets), np.int64, len(texts))
        words = hash_texts(chain.from_iterable(word_sets))
        ends = np.cumsum(sizes)
        self._ends.extend((ends + len(self._words)).tolist())
        self._words.frombytes(words.astype(np.int32).tobytes())
        self._hashes.extend(hashes.tolist())
        own = np.arange(start, start + len(hashes))
        self._leaders.extend(own.tolist())

        earlier = np.empty((len(hashes), _BANDS), np.int64)
        for band, (index, multipliers) in enumerate(zip(self._bands, self._multipliers, strict=True)):
            signature = contexts
            for multiplier in multipliers:
                signature = combine(signature * 31, np.minimum.reduceat(words * multiplier, ends - sizes))
            distinct, first, inverse = np.unique(signature, return_index=True, return_inverse=True)
            holders = index.find(distinct)
            new = holders < 0
            holders[new] = own[first[new]]
            index.load(distinct[new], holders[new])
            earlier[:, band] = holders[inverse]
        if merge:
            for place in np.flatnonzero((earlier.min(axis=1) < own) & (sizes >= MIN_WORDS)).tolist():
                self._join(start + place, earlier[place].tolist())

    def _join(self, text: int, candidates: list[int]) -> None:
        words = set(self._words_of(text))
        best = self._similarity - 1e-9
        for leader in sorted({self._leaders[each] for each in candidates if each < text}):
            theirs = self._words_of(leader)
            cosine = len(words.intersection(theirs)) / math.sqrt(len(words) * len(theirs))
            if cosine > best:
                best, self._leaders[text] = cosine, leader

    def _words_of(self, text: int) -> Sequence[int]:
        return self._words[self._ends[text] : self._ends[text + 1]]
