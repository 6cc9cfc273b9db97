"""Which tokens name a text's own target, and which name the other targets."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from labeling.corpus.copies import RETWEET
from labeling.corpus.targets import Matcher, Target
from labeling.pieces import Pieces, as_column
from training.text.tokens import Tokens, tokenize

Targets = Mapping[str, Sequence[str]]


def find_mentions(
    tokens: Tokens, about: np.ndarray, targets: Targets | None
) -> tuple[np.ndarray, np.ndarray]:
    """For each token, whether it names the target that its text is `about`, and whether another one."""
    own, other = np.zeros((2, len(tokens.word)), dtype=bool)
    subject, subjects = pd.factorize(about)
    # A target is at least known by its name, even where no aliases were given.
    known = {name: () for name in subjects if name} | dict(targets or {})
    if not known:
        return own, other
    matcher = Matcher([Target(name, _spellings(name, tuple(aliases))) for name, aliases in known.items()])
    target, places = matcher.mentions(Pieces(as_column(tokens.words), tokens.word, tokens.row))
    is_own = target == pd.Index(list(known), object).get_indexer(subjects)[subject[tokens.row[places]]]
    own[places[is_own]] = True
    # Only listed targets count as others, or a text's features would depend on its batch.
    listed = np.array([name in (targets or ()) for name in known])[target]
    other[places[~is_own & listed]] = True
    said = ~_in_retweet_prefix(tokens, places) & ~tokens.among("#")
    return own & said, other & ~own & said


@lru_cache(maxsize=1000)
def _spellings(name: str, aliases: tuple[str, ...]) -> tuple[str, ...]:
    """Ada Vega is also Vega and @AdaVega. Tokens split hashtags into words, so aliases are split alike."""
    *first, last = name.split() or [name]
    forms = [name, "".join([*first, last]), *([last] if len(last) > 3 else []), *aliases]
    plain = [form for form in forms if "*" not in form]
    split = tokenize([*plain, *("#" + form.lstrip("#") for form in plain)])
    joined = [" ".join(split.words[split.word[split.row == row]]) for row in range(split.n_rows)]
    return (*aliases, *joined)


def _in_retweet_prefix(tokens: Tokens, places: np.ndarray) -> np.ndarray:
    """Only texts in which one of `places` could be part of a prefix are looked at."""
    inside = np.zeros(len(tokens.word), bool)
    could = [word[0] in "@:" or word == "rt" for word in tokens.words[tokens.word[places]]]
    rows = np.unique(tokens.row[places[could]])
    starts, stops = np.searchsorted(tokens.row, rows), np.searchsorted(tokens.row, rows, "right")
    retweets = tokens.words[tokens.word[starts]] == "rt"
    for start, stop in zip(starts[retweets].tolist(), stops[retweets].tolist(), strict=True):
        if prefix := RETWEET.match(" ".join(tokens.words[tokens.word[start:stop]])):
            inside[start : start + len(prefix[0].split())] = True
    return inside
