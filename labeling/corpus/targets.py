"""Targets, and the one matcher that finds their names and keywords in texts.

An alias matches whole words, whatever their case and accents. A hyphen is a space, and * is any letters.
Links and a retweet's prefix are not searched, so copies always have the same targets.
"""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, compress, count
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from labeling.corpus import limits
from labeling.corpus.copies import blank_extras
from labeling.errors import InputError
from labeling.names import comparable, plain_letters

if TYPE_CHECKING:
    from labeling.pieces import Pieces

# Python's \w leaves out accents and vowel signs. They and invisible characters do not end a word.
_MARKS = (
    "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0eff\u1000-\u103f"
    "\u200b-\u200d\u2060\u3099\u309a\ufe0f\ufeff"
)
_LETTER = r"[^\W\u3040-\u9fffʼ]"
# A flag is one word, and so is any other sign, or a character of Chinese or Japanese, which have no spaces.
_SIGN = rf"[\U0001f1e6-\U0001f1ff]{{2}}|[^\s\-‐‑–{_MARKS}]"
_WORD = re.compile(rf"{_LETTER}++(?:[{_MARKS}]{_LETTER}*+)*+|{_SIGN}")
_ALIAS_WORD = re.compile(rf"(?:{_LETTER}|\*)(?:{_LETTER}|[*{_MARKS}])*|{_SIGN}")
_WORD_OR_LINE_END = re.compile(rf"\n|{_WORD.pattern}")
_MAYBE_WORDLESS = rf"^[\-‐‑–{_MARKS}]*$"
# Fewer texts than this are read one by one, in less time than it takes to set up a batch.
_BATCH = 100
_MOST_CLUES, _CLUE_LENGTH = 5000, 8
_NOBODY = re.compile(r"[\W_]*|none|nobody|n ?a|nan|null|no (candidate|target|party)( mentioned)?")


@dataclass(frozen=True)
class Target:
    """The name counts as an alias too."""

    name: str
    aliases: tuple[str, ...] = ()

    @property
    def spellings(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.name.replace("*", ""), *self.aliases)))


def means_no_target(name: str) -> bool:
    return bool(_NOBODY.fullmatch(comparable(name)))


def parse_aliases(typed: str | Iterable[str]) -> tuple[str, ...]:
    """Aliases as typed, separated by commas, semicolons or lines."""
    parts = re.split(r"[,;\n]", typed) if isinstance(typed, str) else typed
    aliases = tuple(dict.fromkeys(" ".join(part.split()) for part in parts if part.strip()))
    if len(aliases) > limits.MAX_ALIASES:
        raise InputError(f"A list can have at most {limits.MAX_ALIASES} aliases or keywords.")
    for alias in aliases:
        if len(alias) > limits.MAX_NAME_LENGTH or alias.count("*") > 3 or "\0" in alias:
            raise InputError(
                f'"{alias[:40]}" is too long: use {limits.MAX_NAME_LENGTH} characters and three * at most.'
            )
        if "*" in alias and len(re.sub(r"[*#@\s]", "", alias)) < 2:
            raise InputError(f'"{alias}" would match almost every text. Give it two letters or more.')
    return aliases


def which_target(typed: str, targets: Sequence[Target]) -> int | None:
    """The place of the target with this name, or else with this alias. None if it could be two targets."""
    wanted = comparable(typed)
    for fits in (
        lambda target: target.name == " ".join(typed.split()),
        lambda target: comparable(target.name) == wanted,
        lambda target: wanted in _comparable_aliases(target),
    ):
        if places := list(compress(count(), map(fits, targets))):
            return places[0] if len(places) == 1 else None
    return None


@lru_cache(maxsize=1000)
def _comparable_aliases(target: Target) -> frozenset[str]:
    return frozenset(map(comparable, target.aliases))


def split_words(text: str) -> list[str]:
    """The words and signs that `Matcher.find` takes."""
    return _WORD.findall(text)


class Matcher:
    """Reads a text once, whatever the aliases: the shift-and method, over words in place of letters.

    Every word of every alias has a bit. While reading, a bit is set if the text's last words fit the alias
    up to that word.
    """

    def __init__(self, targets: Sequence[Target]) -> None:
        self._n_targets = len(targets)
        self._bits: dict[str, int] = defaultdict(int)
        self._endings: dict[int, tuple[int, int, int]] = {}  # target, alias's length, target's first bit
        self._starts = self._ends = bit = 0
        for place, target in enumerate(targets):
            first_bit = bit
            for words in sorted(filter(None, map(_ALIAS_WORD.findall, target.spellings)), key=len):
                self._starts |= 1 << bit
                for word in words:
                    self._bits[plain_letters(word)] |= 1 << bit
                    bit += 1
                self._ends |= 1 << bit - 1
                self._endings[bit - 1] = (place, len(words), first_bit)
        # The expressions that `fnmatch` writes do not backtrack, so no word can stall them.
        patterns = {word: rf"(?=\w){fnmatch.translate(word)}" for word in self._bits if "*" in word}
        self._wildcards = {word: re.compile(pattern).match for word, pattern in patterns.items()}
        self._any_wildcard = re.compile("|".join(patterns.values()) or "$^").match
        # A word can only fit if it has one of these in it.
        clues = {max(word.split("*"), key=len)[:_CLUE_LENGTH] for word in self._bits}
        spelled = ("".join(rf"\x{{{ord(letter):x}}}" for letter in clue) for clue in sorted(clues))
        self._clues = "|".join(spelled) if len(clues) <= _MOST_CLUES else ""

    @classmethod
    def of_keywords(cls, keywords: Iterable[str]) -> "Matcher":
        return cls([Target("", parse_aliases(keywords))])

    def find(self, words: Sequence[str]) -> Iterator[tuple[int, int, int]]:
        """Each mention's target, and where among `words` it starts and stops."""
        masks = {word: mask for word in set(words) if (mask := self._mask(word))}
        return self._read((at, masks[words[at]]) for at in compress(count(), map(masks.__contains__, words)))

    def _read(self, fitting: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int, int]]:
        """As `find`, from the place and mask of each word that has one."""
        state, last = 0, -1
        for at, mask in fitting:
            state = ((state << 1 if at == last + 1 else 0) | self._starts) & mask
            ended, last = state & self._ends, at
            while ended:  # A target's highest bit is its longest alias, which covers its others.
                target, length, first_bit = self._endings[ended.bit_length() - 1]
                yield target, at + 1 - length, at + 1
                ended &= (1 << first_bit) - 1

    def _mask(self, word: str) -> int:
        """The bits of the aliases' words that this word fits."""
        plain = plain_letters(word)
        mask = self._bits.get(plain, 0)
        for pattern, fits in self._wildcards.items() if self._any_wildcard(plain) else ():
            if fits(plain):
                mask |= self._bits[pattern]
        return mask

    def match(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        """A row per text and a column per target."""
        found = np.zeros((len(texts), self._n_targets), bool)
        searched = list(map(blank_extras, texts)) if self._bits else []
        if len(searched) < _BATCH:
            for row, text in enumerate(searched):
                for target, _, _ in self.find(split_words(text)):
                    found[row, target] = True
            return found
        from labeling.pieces import Pieces

        pieces = Pieces.of(searched)
        targets, places = self.mentions(pieces)
        found[pieces.row[places], targets] = True
        return found

    def mentions(self, pieces: "Pieces") -> tuple[np.ndarray, np.ndarray]:
        """For each word of each mention, the target and the place of the piece that it is in.

        Only the few distinct pieces that may matter are split into words.
        """
        from labeling.pieces import as_lines, by_line, spans_of

        matters = self._may_matter(pieces)
        lines = as_lines(pieces.distinct.filter(matters))
        words, sizes = by_line(_WORD_OR_LINE_END.findall(lines))
        words = words.dictionary_encode()
        masks = np.array(list(map(self._mask, words.dictionary.to_pylist())), object)

        places = np.flatnonzero(matters[pieces.piece])
        line = (np.cumsum(matters) - 1)[pieces.piece[places]]
        word = words.indices.to_numpy()[spans_of((np.cumsum(sizes) - sizes)[line], sizes[line])]
        # Neighbours get numbers in a row. Another piece between them, or a new text, leaves a gap.
        gaps = np.cumsum((np.diff(places, prepend=0) > 1) | (np.diff(pieces.row[places], prepend=0) > 0))
        numbers, places = np.arange(len(word)) + np.repeat(gaps, sizes[line]), np.repeat(places, sizes[line])

        # Most that fit are like the "the" of "the Donald": without a neighbour that fits, they are nothing.
        fit, start, end = ((masks & bits).astype(bool)[word] for bits in (-1, self._starts, self._ends))
        kept = np.flatnonzero(fit & (start | np.roll(fit, 1)) & (end | np.roll(fit, -1)))
        found = self._read(zip(numbers[kept].tolist(), masks[word[kept]].tolist(), strict=True))
        targets, starts, stops = np.fromiter(chain.from_iterable(found), np.int64).reshape(-1, 3).T
        lengths = stops - starts
        return np.repeat(targets, lengths), places[spans_of(np.searchsorted(numbers, starts), lengths)]

    def _may_matter(self, pieces: "Pieces") -> np.ndarray:
        """The distinct pieces with a clue, and those without words, such as the dash of "Ada - Vega"."""
        import pyarrow.compute as pc

        from labeling.pieces import as_lines, fits, from_lines

        is_foreign = pc.invert(pc.string_is_ascii(pieces.distinct))
        plain = from_lines(plain_letters(as_lines(pieces.distinct.filter(is_foreign))))
        plain = pc.replace_with_mask(pc.ascii_lower(pieces.distinct), is_foreign, plain)
        return fits(plain, self._clues) | fits(pieces.distinct, _MAYBE_WORDLESS)


@lru_cache(maxsize=1000)
def _matcher_of(target: Target) -> Matcher:
    return Matcher([target])


def spans(target: Target, text: str) -> list[tuple[int, int]]:
    """Where the text mentions the target, in code points. Mentions that overlap are joined."""
    words = list(_WORD.finditer(blank_extras(text)))
    found: list[tuple[int, int]] = []
    for _, first, stop in _matcher_of(target).find([word[0] for word in words]):
        start = words[first].start()
        while found and found[-1][1] > start:
            start = min(start, found.pop()[0])
        found.append((start, words[stop - 1].end()))
    return found
