"""Which tokens name a text's own target, and which name the other targets."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from labeling.corpus.copies import RETWEET
from labeling.corpus.targets import BREAK, Matcher, Target, split_words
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
    matcher = Matcher([Target(name, _spellings(name, aliases)) for name, aliases in known.items()])
    words, token = _as_words(tokens)
    target, start, stop = np.fromiter(matcher.find(words), (np.int64, 3)).T
    lengths = stop - start
    places = token[np.repeat(stop - np.cumsum(lengths), lengths) + np.arange(lengths.sum())]
    named = np.repeat(np.array(list(known), object)[target], lengths)
    is_own = named == subjects[subject[tokens.row[places]]]
    own[places[is_own]] = True
    # Only listed targets count as others, or a text's features would depend on its batch.
    listed = np.repeat(np.array([name in (targets or ()) for name in known])[target], lengths)
    other[places[~is_own & listed]] = True
    said = ~_in_retweet_prefix(tokens) & ~tokens.among("#")
    return own & said, other & ~own & said


def _spellings(name: str, aliases: Sequence[str]) -> tuple[str, ...]:
    """Ada Vega is also Vega and @AdaVega. Tokens split hashtags into words, so aliases are split alike."""
    *first, last = name.split() or [name]
    forms = [name, "".join([*first, last]), *([last] if len(last) > 3 else []), *aliases]
    plain = [form for form in forms if "*" not in form]
    split = tokenize([*plain, *("#" + form.lstrip("#") for form in plain)])
    joined = [" ".join(split.words[split.word[split.row == row]]) for row in range(split.n_rows)]
    return (*aliases, *joined)


def _as_words(tokens: Tokens) -> tuple[list[str], np.ndarray]:
    """The tokens as the matcher's words, where "@vega" is two and a hyphen none, and each word's token."""
    split = [*map(split_words, tokens.words), [BREAK]]
    sizes = np.fromiter(map(len, split), np.int64)
    flat = np.array([word for words in split for word in words], object)
    breaks = np.flatnonzero(np.diff(tokens.row)) + 1
    word, token = np.insert(tokens.word, breaks, -1), np.insert(np.arange(len(tokens.word)), breaks, -1)
    lengths = sizes[word]
    places = np.repeat(np.cumsum(sizes)[word] - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
    return flat[places].tolist(), np.repeat(token, lengths)


def _in_retweet_prefix(tokens: Tokens) -> np.ndarray:
    inside = np.zeros(len(tokens.word), bool)
    starts = np.flatnonzero(np.diff(tokens.row, prepend=-1))
    stops, retweets = np.append(starts[1:], len(inside)), np.flatnonzero(tokens.among(["rt"])[starts])
    for start, stop in zip(starts[retweets].tolist(), stops[retweets].tolist(), strict=True):
        if prefix := RETWEET.match(" ".join(tokens.words[tokens.word[start:stop]])):
            inside[start : start + len(prefix[0].split())] = True
    return inside
