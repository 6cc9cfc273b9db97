"""When two spellings are one name. Targets, regions, labels and poll answers are all compared this way."""

import re
import unicodedata
from collections.abc import Iterable

_ACCENTS_AND_INVISIBLES = re.compile("[\u0300-\u036f\u200b-\u200d\u2060\ufe0f\ufeff]")
_LOOK_ALIKE_SIGNS = dict(zip("’‘ʼ“”‐‑–−", "'''\"\"----", strict=True))
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,]0+)?")
# Signs that can tell two names apart stay: P+ is not P, -1 is not 1, and "yes?" is not "yes".
_PUNCTUATION = re.compile(r"""(?<=\w) ?-+ ?(?=\w)|[.,:;'"()\[\]/_@#*]""")


def plain_letters(text: str) -> str:
    """Lower case, without accents."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text)
    for sign, plain in _LOOK_ALIKE_SIGNS.items():  # `translate` takes several times as long.
        decomposed = decomposed.replace(sign, plain)
    return without(_ACCENTS_AND_INVISIBLES, decomposed.casefold())


def without(characters: re.Pattern[str], text: str) -> str:
    """Drops what a class of characters matches. A long text has many of few, so this is faster than `sub`."""
    at = 0
    while found := characters.search(text, at):
        text, at = text.replace(found[0], ""), found.start()
    return text


def comparable(name: str) -> str:
    """The same for names that differ only in case, accents, spacing, punctuation or number format.

    "Ocasio-Cortez" and "OCASIO CORTEZ" both give "ocasio cortez", and "1.0" gives "1".
    """
    plain = " ".join(plain_letters(name).split())
    if number := _WHOLE_NUMBER.fullmatch(plain):
        return number[1]
    return " ".join(_PUNCTUATION.sub(" ", plain).split()) or plain


class Spellings:
    """Gives every spelling of a name the first spelling that was seen, starting with the `known` ones."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.first: dict[str, str] = {}  # by `comparable`
        for name in known:
            self.of(name)

    def of(self, name: str) -> str:
        return self.first.setdefault(comparable(name), " ".join(name.split()))
