"""When two texts are copies: they differ only in links, a retweet prefix, case and spacing."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from labeling.corpus.keys import Keys, combine, hash_texts
from labeling.corpus.platforms.post import decode_entities

NO_TEXT = "(no text) "
"""With an id after it, this stands in for the text of an item that has none."""

_RETWEET = re.compile(r"(?:rt\s*@[\w.]+\s*:?\s*)+")
# A shortened retweet can end in the first few letters of a link.
_LINK = re.compile(r"http(?:s?://[^ ]*|s?:?/?…)")
_BARE_LINK = re.compile(r"\b(?:www\.|pic\.(?:twitter|x)\.com/|t\.co/)\S+")
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")


def essence(text: str) -> str:
    """What copies have in common. A text that is only links keeps them, since they are all it says."""
    if text.startswith(NO_TEXT):
        return text
    core = (decode_entities(text) if "&" in text else text).casefold()
    if not core.isascii():
        core = unicodedata.normalize("NFC", core)
    if not core.isprintable():
        core = " ".join(_INVISIBLE.sub("", core).split())
    if core[:2] == "rt" and (prefix := _RETWEET.match(core)):
        core = core[prefix.end() :]
    if "http" in core:
        core = _LINK.sub("", core)
    if "." in core and ("www." in core or ".co" in core):
        core = _BARE_LINK.sub("", core)
    core = " ".join(core.split()) if "  " in core else core.strip()
    return core or " ".join([word for word in text.split() if "/" in word or "." in word] or text.split())


def essences(texts: Sequence[str]) -> list[str]:
    distinct = {text: essence(text.strip()) for text in dict.fromkeys(texts)}
    return list(map(distinct.__getitem__, texts))


def text_keys(texts: Sequence[str]) -> Keys:
    """Copies share a key."""
    return hash_texts(essences(texts))


def with_context(keys: Keys, contexts: Sequence[str]) -> Keys:
    """The same words under another tweet mean something else."""
    if not any(contexts):
        return keys
    return combine(keys, np.where([bool(context) for context in contexts], text_keys(contexts), 0))
