"""Sentiment lexicons: word or phrase → score. An entry that ends in * matches every word that starts so."""

import math
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from itertools import pairwise

import numpy as np

from training.text.grams import listed_tokens
from training.text.hashing import Vocabulary
from training.text.languages import base_language
from training.text.lexicon_entries import with_spaces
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


def matched_forms(entries: Iterable[str]) -> list[str]:
    """Each entry as texts are searched for it. Entries with the same form match the same texts."""
    tokens = tokenize(list(map(with_spaces, entries)))
    words = tokens.words[tokens.word].tolist()
    edges = np.searchsorted(tokens.row, np.arange(tokens.n_rows + 1)).tolist()
    forms = [" ".join(words[start:stop]) for start, stop in pairwise(edges)]
    for start, stop, letters in zip(*tokens.hashtags(), strict=True):
        row = tokens.row[start]
        if (start, stop) == (edges[row], edges[row + 1]):
            forms[row] = "#" + letters
    return forms


def one_spelling_each(lexicon: Lexicon) -> dict[str, float]:
    """Of entries with the same form, such as "naïve" and "naive", the last stands."""
    return dict(dict(zip(matched_forms(lexicon), lexicon.items(), strict=True)).values())


class Scorer:
    """A study's entries laid over the starter lexicon, prepared for matching batches of tokens."""

    def __init__(self, lexicon: Lexicon, language: str) -> None:
        entries = [*starter_lexicon(language).items(), *lexicon.items()]
        forms = matched_forms(entry for entry, _ in entries)
        words: dict[str, float] = {}
        phrases: dict[str, float] = {}
        self._prefixes: dict[str, float] = {}
        self._hashtags: dict[str, float] = {}
        for form, (_, score) in zip(forms, entries, strict=True):
            if form.endswith(" *") and form[:-2].isalpha():
                self._prefixes[form[:-2]] = score
            elif " " in form:
                phrases[form] = score
            elif form[:1] == "#" and form[1:]:
                self._hashtags[form[1:]] = score
            else:
                words[form] = score
        self._words = _inflect(words, base_language(language)) | words
        self._shortest_prefix = min(map(len, self._prefixes), default=0)
        self._longest_prefix = max(map(len, self._prefixes), default=0)
        # One look-up rules out most words. Trying each length of each word would slow predicting.
        self._openings = {prefix[: self._shortest_prefix] for prefix in self._prefixes}
        scores = np.fromiter(phrases.values(), float)
        self._phrases = {
            length: (Vocabulary(hashes), scores[rows])
            for length, rows, hashes in listed_tokens([form.split(" ") for form in phrases]).phrases()
        }

    def knows(self, word: str) -> bool:
        return not math.isnan(self._score(word))

    def word_scores(self, words: np.ndarray) -> np.ndarray:
        """NaN for a word that the lexicon doesn't know."""
        return np.fromiter(map(self._score, words), float, len(words))

    def scores(self, tokens: Tokens) -> np.ndarray:
        """A score for each token. A phrase or hashtag scores once, in place of its words."""
        scores = np.nan_to_num(self.word_scores(tokens.words))[tokens.word]
        for length, (phrases, phrase_scores) in self._phrases.items():
            starts, hashes = tokens.runs(length)
            known, phrase = phrases.look_up(hashes)
            for offset in range(1, length):
                scores[starts[known] + offset] = 0
            scores[starts[known]] = phrase_scores[phrase]
        for start, stop, letters in zip(*tokens.hashtags(), strict=True):
            # #WellDone was split into words, and counts as #welldone does.
            score = self._hashtags.get(letters, self._words.get(letters) if stop - start > 2 else None)
            if score is not None:
                scores[start:stop] = 0
                scores[start] = score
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


def _inflect(words: dict[str, float], language: str) -> dict[str, float]:
    forms: dict[str, float] = {}
    for word, score in words.items():
        for ending, replacements in _ENDINGS.get(language, ()):
            if len(word) >= _SHORTEST_INFLECTED and word.endswith(ending):
                forms |= {word.removesuffix(ending) + replacement: score for replacement in replacements}
                break
    return forms
