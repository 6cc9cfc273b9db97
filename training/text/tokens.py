"""A tokeniser for whole batches.

Tweets repeat their words, so the batch is split at white space and only the distinct pieces are
normalised, as one long string. Everything after that is arithmetic on arrays.
"""

import html
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase, digits

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeling.names import without
from labeling.pieces import Pieces, as_lines, by_line, fits, spans_of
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
# Half of the pieces are one word, which normalising would only put in lower case.
_PLAIN = r"^@?\w+$"
_NOT_PLAIN = "|".join(["xd", *(3 * letter for letter in ascii_lowercase + digits + "_")])


def unaccent(text: str) -> str:
    return without(_ACCENTS, unicodedata.normalize("NFKD", text))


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
    pieces = Pieces.of(texts)
    is_link = fits(pieces.distinct, "^https?://")
    lowered = pc.if_else(is_link, LINK, pc.ascii_lower(pieces.distinct))
    is_plain = fits(lowered, _PLAIN)
    is_plain[is_plain] = ~fits(lowered.filter(is_plain), _NOT_PLAIN)
    lines = as_lines(pieces.distinct.filter(~is_plain))
    found, counts = by_line(_TOKEN.findall(_normalize(lines)))
    words = pa.concat_arrays([found, lowered.filter(is_plain)]).dictionary_encode()

    sizes, starts = np.ones(len(is_plain), np.intp), len(found) + np.cumsum(is_plain) - 1
    sizes[~is_plain], starts[~is_plain] = counts, np.cumsum(counts) - counts
    lengths = sizes[pieces.piece]
    word = words.indices.to_numpy().astype(np.intp)[spans_of(starts[pieces.piece], lengths)]
    rows, openings = np.repeat(pieces.row, lengths), np.cumsum(lengths) - lengths
    return Tokens(words.dictionary.to_numpy(zero_copy_only=False), word, rows, len(texts), openings)


def _normalize(text: str) -> str:
    # An entity such as &#10; must not add a line: lines stand for pieces.
    text = re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]).replace("\n", " "), text)
    text = mark_emoticons(URL.sub(f" {LINK} ", text))
    text = _HASHTAG.sub(lambda tag: _HUMP.sub(" ", tag[0]), text)
    return _STRETCHED.sub(r"\1\1", unaccent(text).casefold().replace("’", "'"))
