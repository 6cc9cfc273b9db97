"""Sentiment lexicons: word or phrase → score. An entry that ends in * matches every word that starts so."""

import math
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import numpy as np

from training.text.keys import Vocabulary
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
        self._words = _inflect(words, base_language(language)) | words
        self._shortest_prefix = min(map(len, self._prefixes), default=0)
        self._longest_prefix = max(map(len, self._prefixes), default=0)
        self._openings = {prefix[: self._shortest_prefix] for prefix in self._prefixes}
        self._phrases: dict[int, tuple[Vocabulary, np.ndarray]] = {}
        for length, rows, keys in tokenize(names).phrases():
            if length > 1:
                # Of two spellings of one phrase, the later stands.
                distinct, last = np.unique(keys[::-1], return_index=True)
                self._phrases[length] = Vocabulary(distinct), scores[rows[::-1][last]]

    def knows(self, word: str) -> bool:
        return not math.isnan(self._score(word))

    def word_scores(self, words: np.ndarray) -> np.ndarray:
        """NaN for a word that the lexicon doesn't know."""
        return np.fromiter(map(self._score, words), float, len(words))

    def scores(self, tokens: Tokens) -> np.ndarray:
        """A score for each token. A phrase scores once, on its first token, in place of its words."""
        scores = np.nan_to_num(self.word_scores(tokens.words))[tokens.word]
        for length, (phrases, phrase_scores) in self._phrases.items():
            starts, keys = tokens.runs(length)
            known, phrase = phrases.find(keys)
            for offset in range(1, length):
                scores[starts[known] + offset] = 0
            scores[starts[known]] = phrase_scores[phrase]
        return scores

    def _score(self, word: str) -> float:
        """The word's own entry, or else that of its longest prefix."""
        if word in self._words:
            return self._words[word]
        if word[: self._shortest_prefix] in self._openings:
            for end in range(min(len(word), self._longest_prefix), self._shortest_prefix - 1, -1):
                if word[:end] in self._prefixes:
                    return self._prefixes[word[:end]]
        return math.nan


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
