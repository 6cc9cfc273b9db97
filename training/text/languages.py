"""Stop words, stems and negations. A language without them is read through characters alone."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np

from training.text.tokens import Tokens, tokenize, unaccent

_NAMES = {
    "ar": "arabic",
    "da": "danish",
    "de": "german",
    "en": "english",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
}
_NEGATIONS = {
    "en": "not no never nobody nothing none nor without hardly cannot can't don't doesn't didn't isn't "
    "aren't wasn't weren't won't wouldn't couldn't shouldn't hasn't haven't ain't "
    "cant dont doesnt didnt isnt",
    "es": "no ni nunca jamas nada nadie ningun ninguno ninguna sin tampoco",
    "pt": "nao n nem nunca jamais nada ninguem nenhum nenhuma sem",
    "nl": "niet geen nooit niets niks niemand nergens zonder noch",
}
SENTENCE_ENDS = (".", "!", "?", "。")
_CLAUSE_ENDS = (*SENTENCE_ENDS, ",", ";", ":")
_NEGATION_REACH = 3


def base_language(language: str) -> str:
    """`pt` for `pt-BR`."""
    return language.replace("_", "-").partition("-")[0].lower()


@cache
def stop_words(language: str) -> frozenset[str]:
    from bm25s import stopwords

    name = _NAMES.get(base_language(language), "")
    return frozenset(getattr(stopwords, f"STOPWORDS_{'EN_PLUS' if name == 'english' else name.upper()}", ()))


@cache
def unaccented_stop_words(language: str) -> frozenset[str]:
    return frozenset(map(unaccent, stop_words(language)))


def guess_language(texts: Sequence[str]) -> str:
    """The language whose stop words are most frequent, or "und" (undetermined)."""
    tokens = tokenize(texts[:2000])
    shares = {
        code: tokens.among(unaccented_stop_words(code)).sum() / max(len(tokens.word), 1) for code in _NAMES
    }
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] > 0.1 else "und"


@cache
def stemmer(language: str) -> Callable[[str], str]:
    from nltk.stem.snowball import SnowballStemmer

    name = _NAMES.get(base_language(language))
    return lru_cache(200_000)(SnowballStemmer(name).stem) if name else str


def negations(tokens: Tokens, language: str) -> np.ndarray:
    return tokens.among(_NEGATIONS.get(base_language(language), "").split())


def negated(tokens: Tokens, language: str) -> np.ndarray:
    """For each token, whether it closely follows a negation in its clause."""
    clause = tokens.segments(_CLAUSE_ENDS)
    starts = np.flatnonzero(negations(tokens, language))
    inside = np.zeros(len(clause), dtype=bool)
    for distance in range(1, _NEGATION_REACH + 1):
        starts = starts[starts + distance < len(clause)]
        inside[starts[clause[starts + distance] == clause[starts]] + distance] = True
    return inside
