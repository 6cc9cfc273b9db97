"""Normalisation and surface features of the TASS 2016 ensemble."""

import html
import re

import numpy as np

from training.text.lexicon import starter_lexicon
from training.text.tokens import URL, mark_emoticons, unaccent

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@\w+\.[\w.]+")
_PLACEHOLDERS = [(re.compile(r"@\w+"), " _user "), (re.compile(r"#\w+"), " _hashtag ")]
_REPEATS = re.compile(r"(\w)\1\1+")
_MARK_RUNS = re.compile(r"([^\w\s])\1+")
_PUNCTUATION = str.maketrans("¡¿“”«»‘’–—", '!?""""\'\'--')
_TOKEN = re.compile(r"\w+(?:'t\b)?|\S")
_EMOTICONS = ("_emo_pos", "_emo_neg")


def normalize(text: str) -> list[str]:
    text = mark_emoticons(_EMAIL.sub(" ", URL.sub(" ", html.unescape(text))))
    for pattern, placeholder in _PLACEHOLDERS:
        text = pattern.sub(placeholder, text)
    text = _MARK_RUNS.sub(r"\1", _REPEATS.sub(r"\1", unaccent(text).lower().translate(_PUNCTUATION)))
    emoji = starter_lexicon("")
    return [_EMOTICONS[emoji[word] < 0] if word in emoji else word for word in _TOKEN.findall(text)]


def surface_features(texts: np.ndarray, documents: list[list[str]]) -> np.ndarray:
    """Counts of shouting, stretching, marks and emoticons, most of them taken before normalisation."""
    rows = []
    for text, words in zip(texts, documents, strict=True):
        raw = URL.sub(" ", text).split()
        marks = [set(run) for run in re.findall(r"[!?]{2,}", text)]
        rows.append(
            [
                sum(len(word) > 1 and word.isupper() for word in raw),
                sum(bool(_REPEATS.search(word)) for word in raw),
                *(marks.count(kind) for kind in ({"!"}, {"?"}, {"!", "?"})),
                bool(raw) and raw[-1][-1] in "!?",
                *(words.count(emoticon) for emoticon in _EMOTICONS),
                bool(words) and words[-1] in _EMOTICONS,
            ]
        )
    return np.array(rows, dtype=np.float32)
