"""When two texts are copies: they differ only in links, a retweet prefix, case and spacing."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from labeling.corpus.hashes import Hashes, combine, hash_texts
from labeling.corpus.platforms.post import ENTITY, decode_entities

NO_TEXT = "(no text) "
"""With an id after it, this stands in for the text of an item that has none."""

RETWEET = re.compile(r"\s*(?:rt\s*@[\w.]+\s*:?\s*)+", re.IGNORECASE)
# A shortened retweet can end in the first few letters of a link.
_LOWER_CASE_LINK = re.compile(r"http(?:s?://\S*|s?:?/?…)")
_LINK = re.compile(_LOWER_CASE_LINK.pattern, re.IGNORECASE)
_BARE_LINK = re.compile(r"\b(?:www\.|pic\.(?:twitter|x)\.com/|t\.co/)\S+", re.IGNORECASE)
_BARE_LINK_HINT = re.compile(r"\.(?i:(?<=www.)|co)")
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")


def essence(text: str) -> str:
    """What copies have in common. A text that is only links keeps them, since they are all it says."""
    if text.startswith(NO_TEXT):
        return text
    core = (decode_entities(text) if "&" in text else text).casefold()
    if not core.isascii():
        core = unicodedata.normalize("NFC", core)
    if "\n" in core:
        core = " ".join(filter(None, core.split("\n"))).strip()
    if not core.isprintable():
        core = " ".join(_INVISIBLE.sub("", core).split())
    if core[:2] == "rt" and (prefix := RETWEET.match(core)):
        core = core[prefix.end() :]
    if "http" in core:
        core = _LOWER_CASE_LINK.sub("", core)
    if "." in core and (".co" in core or "www." in core):
        core = _BARE_LINK.sub("", core)
    core = core.strip()
    while "  " in core:  # Splitting a long text into words takes several times as long.
        core = core.replace("  ", " ")
    return core or " ".join([word for word in text.split() if "/" in word or "." in word] or text.split())


def blank_extras(text: str) -> str:
    """The text with spaces for its links and retweet prefix. Every other word keeps its place."""
    if text.startswith(NO_TEXT):
        return ""
    if "&" in text:
        text = ENTITY.sub(lambda entity: decode_entities(entity[0]).ljust(len(entity[0]), "\u2060"), text)
    if prefix := RETWEET.match(text):
        text = _spaces(prefix) + text[prefix.end() :]
    if "/" in text or "…" in text:
        text = _LINK.sub(_spaces, text)
    return _BARE_LINK.sub(_spaces, text) if "." in text and _BARE_LINK_HINT.search(text) else text


def _spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])


def essences(texts: Sequence[str]) -> list[str]:
    distinct = {text: essence(text.strip()) for text in dict.fromkeys(texts)}
    return list(map(distinct.__getitem__, texts))


def text_hashes(texts: Sequence[str]) -> Hashes:
    """Copies share a hash."""
    return hash_texts(essences(texts))


def with_context(hashes: Hashes, contexts: Sequence[str]) -> Hashes:
    """The same words under another tweet mean something else."""
    if not any(contexts):
        return hashes
    return combine(hashes, np.where([bool(context) for context in contexts], text_hashes(contexts), 0))
