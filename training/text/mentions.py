"""Where in a text its own target, and the other targets, are named."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from training.text.tokens import Tokens, tokenize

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
    spellings = [
        (number, prefix + alias.strip("@#*"))
        for number, (name, aliases) in enumerate(known.items())
        for alias in (name, *aliases)
        for prefix in ("", "@")
    ]
    owners = np.array([number for number, _ in spellings])
    subject = pd.Index(list(known)).get_indexer(about)
    listed = np.array([name in (targets or ()) for name in known])
    for length, aliases, alias_keys in tokenize([alias for _, alias in spellings]).phrases():
        starts, keys = tokens.runs(length)
        hit = np.isin(keys, alias_keys)
        found = pd.DataFrame({"start": starts[hit], "key": keys[hit]})
        found = found.merge(pd.DataFrame({"key": alias_keys, "owner": owners[aliases]}))
        start, owner = found.start.to_numpy(), found.owner.to_numpy()
        is_own = owner == subject[tokens.row[start]]
        for offset in range(length):
            own[start[is_own] + offset] = True
            # Only listed targets count as others, or a text's tokens would depend on its batch.
            other[start[~is_own & listed[owner]] + offset] = True
    return own, other & ~own
