"""Find candidates and keywords in texts: whole words, blind to case and accents, with * for any letters."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from labeling.corpus import limits
from labeling.corpus.copies import essences
from labeling.corpus.names import fold
from labeling.errors import InputError

_LETTER = r"[\pL\pN_]"
_EDGE = r"[^\pL\pN_]"
_NO_TARGET = re.compile(r"[\W_]*|none|nobody|n/?a|nan|null|no (candidate|target|party)( mentioned)?")
_fold_letter = lru_cache(maxsize=10_000)(fold)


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


def _either(aliases: Iterable[str], any_letters: str) -> str:
    spellings = sorted((" ".join(fold(alias).split()) for alias in aliases), key=len, reverse=True)
    return "|".join(any_letters.join(map(_literal, alias.split("*"))) for alias in spellings)


def _literal(text: str) -> str:
    special = {" ": r"[\s-]+", "-": r"[\s-]+", "'": "['’]", "’": "['’]"}
    return "".join(special.get(char) or re.escape(char) for char in text)


@lru_cache(maxsize=1000)
def _highlighter(target: Target) -> re.Pattern[str]:
    # Bounded, because this engine backtracks.
    either = _either(target.spellings, r"\w{0,25}")
    return re.compile(rf"https?://\S+|(?<!\w)({either})(?!\w)")


def spans(target: Target, text: str) -> list[tuple[int, int]]:
    """Where the text mentions the target, in code points. Light enough for the labelling page."""
    places: Sequence[int] = range(len(text) + 1)
    folded = text.lower()
    if not text.isascii():
        pieces = list(map(_fold_letter, text))
        folded = "".join(pieces)
        places = [place for place, piece in enumerate(pieces) for _ in piece] + [len(text)]
    found = _highlighter(target).finditer(folded)
    return [(places[match.start()], places[match.end()]) for match in found if match[1]]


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
        folded = pa.array([core if core.isascii() else fold(core) for core in cores], pa.string())
        for place, aliases in enumerate(self._aliases):
            pattern = f"(?:^|{_EDGE})(?:{_either(aliases, _LETTER + '*')})(?:$|{_EDGE})"
            matches = pc.match_substring_regex(folded, pattern)
            found[:, place] = np.from_dlpack(matches.cast(pa.uint8()))
        return found
