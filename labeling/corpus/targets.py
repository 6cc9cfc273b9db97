"""Find candidates and keywords in texts: whole words, blind to case and accents, with * for any letters."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from labeling.corpus import limits
from labeling.corpus.copies import essences
from labeling.corpus.names import fold
from labeling.errors import InputError

# Whole scripts, without their punctuation. The exact class \pL takes longer to compile than a batch to match.
_LETTERS = (
    "0-9a-z_\u00aa\u00ba\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u02af\u0300-\u05ff\u0620-\u06d3\u06d5-\u0963"
    "\u0966-\u1fff\u3041-\u30fa\u3400-\ud7ff\uff10-\uff19\uff41-\uff5a\U0001d400-\U0001d7ff"
)
_LETTER, _EDGE = f"[{_LETTERS}]", f"[^{_LETTERS}]"
_NO_TARGET = re.compile(r"[\W_]*|none|nobody|n/?a|nan|null|no (candidate|target|party)( mentioned)?")
_MARKS = "\u0300-\u036f"
_SIGNS = {" ": r"[\s-]+", "-": r"[\s-]+", "'": "['’]", "’": "['’]"}


@dataclass(frozen=True)
class Target:
    """The name counts as an alias too."""

    name: str
    aliases: tuple[str, ...] = ()

    @property
    def spellings(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.name.replace("*", ""), *self.aliases)))


def means_no_target(name: str) -> bool:
    return bool(_NO_TARGET.fullmatch(name.strip().lower()))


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


@cache
def _look_alikes() -> dict[str, str]:
    """For each plain letter, those that fold to it: accented, full-width or "bold" ones."""
    found: dict[str, str] = defaultdict(str)
    for code in chain(range(0xC0, 0x2000), range(0xFF10, 0xFF5B), range(0x1D400, 0x1D800)):
        letter = chr(code)
        if letter.isalnum() and letter == letter.casefold() != (plain := fold(letter)):
            found[plain] += letter
    return dict(found)


def _either(aliases: Iterable[str], any_letters: str) -> str:
    """Accents are spelled out in the pattern, which costs far less than taking them off every text."""
    plain = (" ".join(unicodedata.normalize("NFC", fold(alias)).split()) for alias in aliases)
    longest_first = sorted(plain, key=len, reverse=True)
    return "|".join(any_letters.join(map(_literal, alias.split("*"))) for alias in longest_first)


def _literal(text: str) -> str:
    parts = []
    for char in text:
        others = _look_alikes().get(char)
        parts.append(f"[{char}{others}][{_MARKS}]*" if others else _SIGNS.get(char) or re.escape(char))
    return "".join(parts)


@lru_cache(maxsize=1000)
def _highlighter(target: Target) -> re.Pattern[str]:
    # Bounded, because this engine backtracks.
    either = _either(target.spellings, r"\w{0,25}")
    return re.compile(rf"https?://\S+|(?<!\w)({either})(?!\w)", re.IGNORECASE)


def spans(target: Target, text: str) -> list[tuple[int, int]]:
    """Where the text mentions the target, in code points. Light enough for the labelling page."""
    return [match.span() for match in _highlighter(target).finditer(text) if match[1]]


class Matcher:
    """Links and retweet prefixes are not searched, so copies always have the same targets."""

    def __init__(self, targets: Sequence[Target]) -> None:
        self._aliases = [target.spellings for target in targets]

    @classmethod
    def of_keywords(cls, keywords: Iterable[str]) -> "Matcher":
        matcher = cls([])
        matcher._aliases = [parse_aliases(keywords)]
        return matcher

    def match(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        """A row per text and a column per target."""
        return self.match_essences(essences(texts))

    def match_essences(self, cores: Sequence[str]) -> NDArray[np.bool_]:
        found = np.zeros((len(cores), len(self._aliases)), bool)
        if not found.size:
            return found
        import pyarrow as pa
        import pyarrow.compute as pc

        # Arrow's engine takes linear time whatever the pattern, so no alias can stall an import.
        encoded = list(map(str.encode, cores))
        offsets = np.cumsum([0, *map(len, encoded)])
        # From buffers, because `pa.array` loads pandas, which takes longer than most imports do.
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
        texts = pa.Array.from_buffers(pa.large_string(), len(cores), buffers)
        for place, aliases in enumerate(self._aliases):
            pattern = f"(?:^|{_EDGE})(?:{_either(aliases, _LETTER + '*')})(?:$|{_EDGE})"
            matches = pc.match_substring_regex(texts, pattern)
            found[:, place] = np.from_dlpack(matches.cast(pa.uint8()))
        return found
