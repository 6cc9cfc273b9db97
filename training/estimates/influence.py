"""How much an item's label could move the headline estimate. Asking in proportion narrows it fastest."""

import numpy as np


def spread(chances: np.ndarray, target: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The standard deviation of one copy's effect, given its (n, 2) chances of being positive and negative.

    The headline is voting intention, over all candidates, or the positive share where there is one target.
    """
    totals = np.column_stack([np.bincount(target, weight * side) for side in chances.T])
    if not totals.sum():
        return np.zeros(len(chances))
    own, rivals = np.eye(len(totals)), max(len(totals) - 1, 1)
    # What a positive and a negative item about each target give to each candidate.
    gives = np.stack([own, (1 - own) / rivals], 1)
    effect = gives - np.einsum("ts,tsc->c", totals, gives) / totals.sum()
    (pp, pn), (_, nn) = np.einsum("tsc,trc->srt", effect, effect)[:, :, target]
    positive, negative = chances.T
    variance = positive * (1 - positive) * pp + negative * (1 - negative) * nn - 2 * positive * negative * pn
    return np.sqrt(np.maximum(variance, 0))
