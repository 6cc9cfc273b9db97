"""Find candidates and keywords in texts: whole words, blind to case and accents, with * for any letters."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labeling.corpus import limits
from labeling.corpus.copies import essences
from labeling.corpus.names import fold
from labeling.errors import InputError

_LETTER = r"[\pL\pN_]"
_EDGE = r"[^\pL\pN_]"
_NO_TARGET = re.compile(r"|-+|none|nobody|n/?a|nan|null|no (candidate|target|party)( mentioned)?")


@dataclass(frozen=True)
class Target:
    """The name counts as an alias too."""

    name: str
    aliases: tuple[str, ...] = ()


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


def _pattern(aliases: Iterable[str]) -> str:
    patterns = []
    for alias in aliases:
        parts = " ".join(fold(alias).split()).split("*")
        patterns.append(f"{_LETTER}*".join(_literal(part) for part in parts))
    return f"(?:^|{_EDGE})(?:{'|'.join(patterns)})(?:$|{_EDGE})"


def _literal(text: str) -> str:
    special = {" ": "[ -]", "-": "[ -]", "'": "['’]", "’": "['’]"}
    return "".join(
        special.get(char) or (char if char.isalnum() else f"\\x{{{ord(char):x}}}") for char in text
    )


class Matcher:
    """Links and retweet prefixes are not searched, so copies always have the same targets."""

    def __init__(self, targets: Sequence[Target]) -> None:
        self._aliases = [(target.name.replace("*", ""), *target.aliases) for target in targets]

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
            matches = pc.match_substring_regex(folded, _pattern(aliases))
            found[:, place] = np.from_dlpack(matches.cast(pa.uint8()))
        return found
