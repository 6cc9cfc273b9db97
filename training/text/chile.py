"""The twelve cleaning steps of the Chile study, and its features."""

import re

import numpy as np
from scipy import sparse

from training.linear import require_features
from training.text.grams import Grams, inverse_frequency, listed_tokens, tf_idf, word_grams
from training.text.hashing import Vocabulary
from training.text.languages import stemmer, stop_words
from training.text.tokens import URL, unaccent

_MARKS = {"!": "PUNC_EXCL", "?": "PUNC_QUES"}
_USERS_AND_DIGITS = re.compile(r"@\w+|\d")
_REPEATS = re.compile(r"(\w)\1\1+")
_WORDS = re.compile(r"[^\W_]+|[!?]")


def clean(text: str, language: str, stem: bool = True) -> list[str]:
    """Without `stem`, this gives the paper's Table 2, which shows tweets before the last step."""
    text = _USERS_AND_DIGITS.sub("", unaccent(URL.sub(" ", text))).lower()
    # Accents go first, so accented stop words such as "más" survive, as they do in the paper's table.
    stops = stop_words(language)
    root = stemmer(language) if stem else str
    return [
        _MARKS.get(word) or root(word)
        for word in _WORDS.findall(_REPEATS.sub(r"\1\1", text))
        if word not in stops
    ]


def learn_features(texts: np.ndarray, language: str) -> tuple[sparse.csr_array, dict[str, np.ndarray]]:
    """The TF-IDF of the texts' stems, and what `features` needs to give that of other texts."""
    hashes, counts = _stems(texts, language).count_all()
    require_features(counts)
    idf = inverse_frequency(counts)
    return tf_idf(counts, idf), {"hashes": hashes, "idf": idf}


def features(texts: np.ndarray, language: str, learnt: dict[str, np.ndarray]) -> sparse.csr_array:
    return tf_idf(_stems(texts, language).count(Vocabulary(learnt["hashes"])), learnt["idf"])


def _stems(texts: np.ndarray, language: str) -> Grams:
    return word_grams(listed_tokens([clean(text, language) for text in texts]))
