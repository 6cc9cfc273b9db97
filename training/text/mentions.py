"""Where in a text its own target, and the other targets, are named."""

import fnmatch
import glob
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from training.text.keys import factorize, hash_strings
from training.text.tokens import Tokens, tokenize, unaccent

Targets = Mapping[str, Sequence[str]]


def find_mentions(
    tokens: Tokens, about: np.ndarray, targets: Targets | None
) -> tuple[np.ndarray, np.ndarray]:
    """For each token, whether it names the target that its text is `about`, and whether another one."""
    own, other = np.zeros((2, len(tokens.word)), dtype=bool)
    names, subject = factorize(about)
    # A target is at least known by its name, even where no aliases were given.
    known = {name: () for name in names if name} | dict(targets or {})
    if not known:
        return own, other
    aliases = [(owner, alias) for owner, name in enumerate(known) for alias in (*_forms(name), *known[name])]
    numbers = {name: owner for owner, name in enumerate(known)}
    subject = np.array([numbers.get(name, -1) for name in names], int)[subject]
    # Only listed targets count as others, or a text's features would depend on its batch.
    listed = np.array([name in (targets or ()) for name in known])
    for places, owner in (*_spelled_out(tokens, aliases), *_with_wildcards(tokens, aliases)):
        is_own = owner == subject[tokens.row[places]]
        own[places[is_own]] = True
        other[places[~is_own & listed[owner]]] = True
    return own, other & ~own


def _forms(name: str) -> list[str]:
    """Even without aliases, Ada Vega is also Vega and @AdaVega."""
    *first, last = name.split() or [name]
    return [name, "".join([*first, last]), *([last] if len(last) > 3 else [])] if first else [name]


def _spelled_out(tokens: Tokens, aliases: list[tuple[int, str]]) -> Iterator[tuple[np.ndarray, int]]:
    owners = np.repeat([owner for owner, _ in aliases], 3)
    # As a hashtag, an alias is split into words; as a mention, it keeps its sign.
    spellings = [sign + alias.strip("@#*") for _, alias in aliases for sign in ("", "@", "#")]
    spelled = tokenize(spellings)
    signless = ~spelled.among("#")
    spelled = Tokens(spelled.words, spelled.word[signless], spelled.row[signless], spelled.n_rows)
    for length, rows, alias_keys in spelled.phrases():
        starts, keys = tokens.runs(length)
        hit = np.isin(keys, alias_keys)
        starts, keys = starts[hit], keys[hit]
        for key, owner in set(zip(alias_keys, owners[rows], strict=True)):
            yield (starts[keys == key, None] + np.arange(length)).ravel(), owner


def _with_wildcards(tokens: Tokens, aliases: list[tuple[int, str]]) -> Iterator[tuple[np.ndarray, int]]:
    patterns = [(owner, _pattern(alias)) for owner, alias in aliases if "*" in alias]
    if patterns:
        # One pass over all the words leaves few for each pattern to look at.
        named = list(filter(re.compile("|".join(pattern for _, pattern in patterns)).match, tokens.words))
        places = np.flatnonzero(tokens.among(named))
        for owner, pattern in patterns:
            keys = hash_strings(filter(re.compile(pattern).match, named))
            yield places[np.isin(tokens.keys[places], keys)], owner


def _pattern(alias: str) -> str:
    """The expressions that `fnmatch` writes do not backtrack, so no word can stall them."""
    parts = unaccent(alias).casefold().strip("@#").split("*")
    return "@?" + fnmatch.translate("*".join(map(glob.escape, parts)))
