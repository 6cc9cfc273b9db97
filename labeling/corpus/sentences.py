"""Split comments into sentences, by rules that need no download."""

import re

_TITLES = """mr mrs ms dr dra prof profa sr sra srta sen dep gov gob rep pres gen lic ing dhr mevr mw drs
    st sto sta jr vs av art ud uds bijv ca"""
_ABBREVIATIONS = frozenset(_TITLES.split())
_END = re.compile(r"""(?<![.!?…])[.!?…]++["'”’»)]*+(?:\s+|(?<=[!?])(?=[A-ZÀ-Þ]))|\n\s*""")
_LAST_WORD = re.compile(r"(?<![\w'’])\w+$")


def split_sentences(text: str) -> list[str]:
    """A piece without letters, such as a lone emoji, stays with the sentence before it."""
    sentences: list[str] = []
    start = 0
    for end in [*_END.finditer(text), None]:
        if end and _continues(text, end):
            continue
        piece = text[start : end.end() if end else None]
        start += len(piece)
        if sentences and (piece.startswith("http") or not any(map(str.isalpha, piece))):
            sentences[-1] += piece
        elif piece.strip():
            sentences.append(piece)
    return [sentence.strip() for sentence in sentences]


def _continues(text: str, end: re.Match[str]) -> bool:
    mark = end[0].rstrip(" ")
    if mark in ("...", "…"):
        return text[end.end() : end.end() + 1].islower()
    word = _LAST_WORD.search(text[max(0, end.start() - 8) : end.start()])
    if mark != "." or not word:
        return False
    return word[0].lower() in _ABBREVIATIONS or (len(word[0]) == 1 and word[0].isupper())
