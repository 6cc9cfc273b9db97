"""Where in a text its own target, and the other targets, are named."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from training.text.tokens import Tokens, tokenize, unaccent

Targets = Mapping[str, Sequence[str]]


def find_mentions(
    tokens: Tokens, about: np.ndarray, targets: Targets | None
) -> tuple[np.ndarray, np.ndarray]:
    """For each token, whether it names the target that its text is `about`, and whether another one."""
    own, other = np.zeros((2, len(tokens.word)), dtype=bool)
    # A target is at least known by its name, even where no aliases were given.
    known = {name: () for name in pd.unique(about) if name} | dict(targets or {})
    if not known:
        return own, other
    aliases = [(owner, alias) for owner, name in enumerate(known) for alias in (*_forms(name), *known[name])]
    subject = pd.Index(list(known)).get_indexer(about)
    # Only listed targets count as others, or a text's features would depend on its batch.
    listed = np.array([name in (targets or ()) for name in known])
    for places, owners in (*_spelled_out(tokens, aliases), *_with_wildcards(tokens, aliases)):
        is_own = owners == subject[tokens.row[places]]
        own[places[is_own]] = True
        other[places[~is_own & listed[owners]]] = True
    return own, other & ~own


def _forms(name: str) -> list[str]:
    """Even without aliases, Ada Vega is also Vega and @AdaVega."""
    *first, last = name.split() or [name]
    return [name, "".join([*first, last]), *([last] if len(last) > 3 else [])] if first else [name]


def _spelled_out(tokens: Tokens, aliases: list[tuple[int, str]]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    owners = np.repeat([owner for owner, _ in aliases], 3)
    # As a hashtag, an alias is split into words; as a mention, it keeps its sign.
    spellings = [sign + alias.strip("@#*") for _, alias in aliases for sign in ("", "@", "#")]
    spelled = tokenize(spellings)
    signless = ~spelled.among("#")
    spelled = Tokens(spelled.words, spelled.word[signless], spelled.row[signless], spelled.n_rows)
    for length, rows, alias_keys in spelled.phrases():
        starts, keys = tokens.runs(length)
        hit = np.isin(keys, alias_keys)
        wanted = pd.DataFrame({"key": alias_keys, "owner": owners[rows]}).drop_duplicates()
        found = pd.DataFrame({"start": starts[hit], "key": keys[hit]}).merge(wanted)
        for offset in range(length):
            yield found.start.to_numpy() + offset, found.owner.to_numpy()


def _with_wildcards(
    tokens: Tokens, aliases: list[tuple[int, str]]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    patterns = [(owner, unaccent(alias).casefold().strip("@#")) for owner, alias in aliases if "*" in alias]
    words = pc.utf8_ltrim(pa.array(tokens.words if patterns else [], pa.string()), "@")
    for owner, pattern in patterns:
        matches = pc.match_like(words, pattern.replace("_", r"\_").replace("*", "%"))
        places = np.flatnonzero(matches.to_numpy(zero_copy_only=False)[tokens.word])
        yield places, np.full(len(places), owner)
