"""Which posts are collected. Every source uses this one filter."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from labeling.corpus.targets import Matcher, Target
from labeling.errors import InputError

_UNDECLARED = {"", "und", "zxx", "qam", "qct", "qht", "qme", "qst", "na", "n/a", "nan", "null", "none"}


def _language(code: str) -> str:
    return code.strip().lower().replace("_", "-").partition("-")[0]


@dataclass(frozen=True)
class Filter:
    """A post passes if it has one of the `words` and is in one of the `languages`. An empty list lets all by.

    `words` are the targets' spellings and the keywords. `pt-BR` is `pt`. A post that declares no language
    passes if there are words, which then vouch for it.
    """

    words: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for code in self.languages:
            if not re.fullmatch("[a-z]{2,3}", _language(code)):
                raise InputError(f'"{code[:40]}" is no language code. Use one such as es or pt.')

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher([Target("", tuple(self.words))])

    @cached_property
    def _languages(self) -> frozenset[str]:
        return frozenset(map(_language, self.languages))

    def speaks(self, declared: Sequence[str]) -> bool:
        if not self.languages:
            return True
        codes = set(map(_language, declared)) - _UNDECLARED
        return not self._languages.isdisjoint(codes) if codes else bool(self.words)

    def mentions(self, texts: Sequence[str]) -> list[bool]:
        return self._matcher.match(texts)[:, 0].tolist() if self.words and texts else [True] * len(texts)
