"""A tokeniser for whole batches.

Tweets repeat their words, so the batch is split at white space and only the distinct pieces are
normalised, as one long string. Everything after that is arithmetic on arrays.
"""

import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
import pandas as pd

from training.text.hashing import hash_pair, hash_words

SMILE, FROWN = "🙂", "🙁"
LINK = "http"
URL = re.compile(r"(?:https?://|www\.)\S+", re.IGNORECASE)

# The opening lookaheads change nothing but halve the time.
_SMILES = re.compile(
    r"(?=[:;=xX<^])(?:(?<![\w(])(?:[:;=]-?[)\]]+|[:;]-?[DPp]+\b|[xX]D+\b|<3+|\^_?\^)|:-?\)+)"
)
_FROWNS = re.compile(r"(?=[:;=<-])(?:(?<!\w)(?:[:;=]['-]?[(\[]+|:-?/(?!\S)|-[_.]-|</3)|:'?-?\(+)")
_HASHTAG = re.compile(r"#\w+")
_HUMP = re.compile(r"(?<=[a-zà-ÿ])(?=[A-ZÀ-Þ])|(?<=[A-Z])(?=[A-Z][a-z])")
_ACCENTS = re.compile("[\u0300-\u036f\ufe0f\u200b-\u200d\U0001f3fb-\U0001f3ff]")
_STRETCHED = re.compile(r"(.)\1\1+")
# Python's \w leaves out the vowel signs of Indic scripts and Thai. Chinese and Japanese have no spaces,
# so each of their characters is a token.
_LETTERS = r"(?:[^\W\u3040-\u9fff]++|[\u0900-\u0eff])++"
_TOKEN = re.compile(rf"\n|@?{_LETTERS}(?:'t\b)?|\S")


def unaccent(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text))


def mark_emoticons(text: str) -> str:
    return _FROWNS.sub(f" {FROWN} ", _SMILES.sub(f" {SMILE} ", text))


@dataclass(frozen=True)
class Tokens:
    """All tokens of a batch, in order: the i-th is `words[word[i]]`, in text `row[i]`."""

    words: np.ndarray
    word: np.ndarray
    row: np.ndarray
    n_rows: int
    after_space: np.ndarray | None = None  # the tokens that follow white space, where that is known

    @cached_property
    def word_hashes(self) -> np.ndarray:
        return hash_words(self.words)

    @cached_property
    def hashes(self) -> np.ndarray:
        return self.word_hashes[self.word]

    def among(self, words: Iterable[str]) -> np.ndarray:
        """For each token, whether it is one of `words`."""
        return np.isin(self.word_hashes, hash_words(words))[self.word]

    def runs(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        """Where each run of `length` tokens within a text starts, and its hash."""
        n_runs = max(len(self.word) - length + 1, 0)
        hashes = self.hashes[:n_runs]
        for offset in range(1, length):
            hashes = hash_pair(hashes, self.hashes[offset : offset + n_runs])
        starts = np.flatnonzero(self.row[:n_runs] == self.row[length - 1 : length - 1 + n_runs])
        return starts, hashes[starts]

    def phrases(self) -> Iterable[tuple[int, np.ndarray, np.ndarray]]:
        """Each text taken as one phrase: per length, the texts of that length and their hashes."""
        lengths = np.bincount(self.row, minlength=self.n_rows)
        for length in np.unique(lengths[lengths > 0]):
            starts, hashes = self.runs(length)
            whole = lengths[self.row[starts]] == length
            yield int(length), self.row[starts[whole]], hashes[whole]

    def hashtags(self) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """Where each hashtag starts and stops, and what its words spell when joined again."""
        if self.after_space is None:
            return np.empty(0, int), np.empty(0, int), []
        opens = np.array([not word[0].isalnum() for word in self.words], bool)[self.word]
        opens[self.after_space[self.after_space < len(opens)]] = True
        edges = np.append(np.flatnonzero(opens), len(opens))
        is_tag = self.among("#")[edges[:-1]]
        tags = "".join(self.words[self.word[np.repeat(is_tag, np.diff(edges))]]).replace("#", "\n")
        return edges[:-1][is_tag], edges[1:][is_tag], _STRETCHED.sub(r"\1\1", tags).split("\n")[1:]

    def segments(self, stops: Iterable[str]) -> np.ndarray:
        """A number for each token's stretch of text. A stretch ends with one of `stops`."""
        opens = np.ones(len(self.word), dtype=bool)
        opens[1:] = self.among(stops)[:-1] | (self.row[1:] != self.row[:-1])
        return np.cumsum(opens) - 1

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum a value of each token over its text."""
        return np.bincount(self.row, weights=values, minlength=self.n_rows)


def tokenize(texts: Sequence[str] | np.ndarray) -> Tokens:
    """Lower-case tokens without accents: words, mentions, emoji and marks. Hashtags split into words."""
    pieces, piece, piece_row = _split(texts)
    lines = (LINK if each.startswith(("https://", "http://")) else each for each in pieces)
    codes, words = pd.factorize(np.array(_TOKEN.findall(_normalize("\n".join(["", *lines, ""]))), object))
    breaks = np.flatnonzero(codes == 0)  # The string opens with a line break, so that is word 0.
    lengths = (np.diff(breaks) - 1)[piece]
    openings = np.cumsum(lengths) - lengths
    positions = np.repeat(breaks[piece] + 1 - openings, lengths)
    positions += np.arange(len(positions))
    return Tokens(words[1:], codes[positions] - 1, np.repeat(piece_row, lengths), len(texts), openings)


def _split(texts: Sequence[str] | np.ndarray) -> tuple[Iterable[str], np.ndarray, np.ndarray]:
    """The distinct pieces between white space, and for each occurrence, its piece and its text."""
    # Numbered as they come: holding every occurrence for `pd.factorize` takes more time and memory.
    numbers: dict[str, int] = defaultdict(count().__next__)
    found: list[int] = []
    ends = [0]
    for text in texts:
        found += map(numbers.__getitem__, text.split())
        ends.append(len(found))
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), np.diff(ends))
    return numbers, np.fromiter(found, np.int32, len(found)), rows


def _normalize(text: str) -> str:
    # An entity such as &#10; must not add a line: lines stand for pieces.
    text = re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]).replace("\n", " "), text)
    text = mark_emoticons(URL.sub(f" {LINK} ", text))
    text = _HASHTAG.sub(lambda tag: _HUMP.sub(" ", tag[0]), text)
    return _STRETCHED.sub(r"\1\1", unaccent(text).casefold().replace("’", "'"))
