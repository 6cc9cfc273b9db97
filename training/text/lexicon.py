"""Sentiment lexicons: word or phrase → score. An entry that ends in * matches every word that starts so."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from training.text.languages import base_language
from training.text.tokens import Tokens, tokenize

Lexicon = Mapping[str, float]

# Lexicons list lemmas. (ending, its replacements) gives their regular gender and number.
_ENDINGS: dict[str, list[tuple[str, tuple[str, ...]]]] = {
    "es": [("o", ("a", "os", "as")), ("z", ("ces",)), ("", ("s", "es"))],
    "pt": [
        ("ao", ("oes", "ona")),
        ("o", ("a", "os", "as")),
        ("l", ("is",)),
        ("m", ("ns",)),
        ("", ("s", "es")),
    ],
    "nl": [("", ("e", "en", "s"))],
    "en": [("", ("s",))],
}
_SHORTEST_INFLECTED = 4


@cache
def starter_lexicon(language: str) -> Lexicon:
    """The short model-written list that ships with Tagvote: emoji, and common words of four languages."""
    entries: dict[str, float] = {}
    for name in ("emoji", base_language(language)):
        if name in ("emoji", *_ENDINGS):
            for line in (files(__package__) / "lexicons" / f"{name}.txt").read_text("utf-8").splitlines():
                sign, *words = line.split()
                entries |= dict.fromkeys(words, 1.0 if sign == "+" else -1.0)
    return entries


class Scorer:
    """A lexicon, prepared for matching batches of tokens. Case and accents are ignored."""

    def __init__(self, lexicon: Lexicon, language: str) -> None:
        names = np.array([entry.replace("_", " ") for entry in lexicon], dtype=object)
        scores = np.fromiter(lexicon.values(), float, len(lexicon))
        is_prefix = np.array([name[-1:] == "*" and name[:-1].isalpha() for name in names], dtype=bool)
        self._prefixes = _single_words([name[:-1] for name in names[is_prefix]], scores[is_prefix])
        names, scores = names[~is_prefix], scores[~is_prefix]
        words = _single_words(list(names), scores)
        self._words = pd.Series(_inflect(words, base_language(language)) | words, dtype=float)
        self._phrases = {
            length: pd.Series(scores[rows], keys).groupby(level=0).last()
            for length, rows, keys in tokenize(names).phrases()
            if length > 1
        }

    def knows(self, word: str) -> bool:
        return word in self._words or any(word[:end] in self._prefixes for end in range(1, len(word) + 1))

    def word_scores(self, words: np.ndarray) -> np.ndarray:
        """NaN for a word that the lexicon doesn't know."""
        scores = np.full(len(words), np.nan)
        column = pa.array(words, pa.string())
        for length in sorted({len(prefix) for prefix in self._prefixes}):
            group = {prefix: score for prefix, score in self._prefixes.items() if len(prefix) == length}
            found = pc.index_in(pc.utf8_slice_codeunits(column, 0, length), pa.array(group.keys()))
            where = found.fill_null(-1).to_numpy()
            scores[where >= 0] = np.array(list(group.values()))[where[where >= 0]]
        exact = self._words.reindex(words).to_numpy()
        return np.where(np.isnan(exact), scores, exact)

    def scores(self, tokens: Tokens) -> np.ndarray:
        """A score for each token. A phrase scores once, on its first token, in place of its words."""
        scores = np.nan_to_num(self.word_scores(tokens.words))[tokens.word]
        for length, phrases in self._phrases.items():
            starts, keys = tokens.runs(length)
            where = phrases.index.get_indexer(keys)
            starts = starts[where >= 0]
            for offset in range(1, length):
                scores[starts + offset] = 0
            scores[starts] = phrases.to_numpy()[where[where >= 0]]
        return scores


def _single_words(names: list[str], scores: np.ndarray) -> dict[str, float]:
    tokens = tokenize(names)
    alone = np.bincount(tokens.row, minlength=len(names))[tokens.row] == 1
    return dict(zip(tokens.words[tokens.word[alone]], scores[tokens.row[alone]], strict=True))


def _inflect(words: dict[str, float], language: str) -> dict[str, float]:
    forms: dict[str, float] = {}
    for word, score in words.items():
        for ending, replacements in _ENDINGS.get(language, ()):
            if len(word) >= _SHORTEST_INFLECTED and word.endswith(ending):
                forms |= {word.removesuffix(ending) + replacement: score for replacement in replacements}
                break
    return forms
