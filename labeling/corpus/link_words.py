"""Words from expanded links, as in section 3.2 of the Netherlands paper: a headline often hides in a path."""

import re
from urllib.parse import unquote

_LINK = re.compile(r"https?://([^\s/?#\"|]+)([^\s?#\"|]*)")
_WORD = re.compile(r"[^\W_]+")
_SAYS_NOTHING = re.compile(
    r"(^|\.)(t\.co|twitter\.com|x\.com|bit\.ly|ow\.ly|buff\.ly|dlvr\.it|youtu\.be|goo\.gl)$"
)
_PLUMBING = frozenset(
    ("www", "html", "htm", "shtml", "ghtml", "php", "aspx", "index", "amp", "com", "org", "co")
)
_MAX_WORDS = 40


def link_words(links: str) -> str:
    words: list[str] = []
    for host, path in _LINK.findall(links):
        if not _SAYS_NOTHING.search(host.lower()):
            words += _WORD.findall(f"{host.rpartition('.')[0]} {unquote(path)}".lower())
    kept = dict.fromkeys(word for word in words if word.isalpha() and len(word) > 1 and word not in _PLUMBING)
    return " ".join(list(kept)[:_MAX_WORDS])
