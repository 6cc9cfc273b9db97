"""Partisan lean: being harsher or kinder to one target than the others are on the same items.

It says something about a person's politics, so it is for coordinators only and discards nobody.
"""

from typing import Any, NamedTuple

import numpy as np

from labeling.arrays import Flags, Floats, Ints
from labeling.votes import Votes

MIN_ITEMS = 10
# A quarter of a step on the scale -1, 0, 1: one tweet in four read as neutral where others see praise.
MARKED_SHIFT = 0.25
# One in a thousand, since every annotator is tested on every target.
MARKED_Z = 3.3
PASSES = 4


class Leans(NamedTuple):
    """An entry per annotator and target with enough shared items."""

    annotator: Ints
    target: Ints
    items: Ints
    shift: Floats  # own polarity minus the others', on average; below zero is harsher
    error: Floats
    marked: Flags


def measure_lean(votes: Votes, target: Ints, polarity: Ints) -> Leans:
    """`target` has each item's target, or -1. `polarity` has each label's: -1, 0 or 1."""
    votes = votes.select(target[votes.item] >= 0)
    n_targets = int(target.max(initial=0)) + 1
    pair = votes.annotator.astype(np.int64) * n_targets + target[votes.item]
    used = np.bincount(pair) > 0
    pairs, cell = np.flatnonzero(used), (np.cumsum(used) - 1)[pair]
    annotator, about = np.divmod(pairs, n_targets)
    tone = np.asarray(polarity, float)[votes.label]

    # In a small team, a partisan makes all colleagues seem to lean the other way. So each target's
    # strongest lean leaves the comparison, and the rest are measured again.
    partisan = np.zeros(len(pairs), bool)
    for _ in range(PASSES):
        leans = _compare(votes, tone, cell, ~partisan[cell], annotator, about)
        strength = np.where(leans.marked & ~partisan, np.abs(leans.shift), 0)
        strongest = np.zeros(n_targets)
        np.maximum.at(strongest, about, strength)
        found = (strength > 0) & (strength == strongest[about])
        # Two people who differ only from each other are equally strong: neither is the yardstick.
        found &= np.bincount(about[found], minlength=n_targets)[about] == 1
        if not found.any():
            break
        partisan |= found
    enough = leans.items >= MIN_ITEMS
    return Leans._make(column[enough] for column in leans)


def _compare(votes: Votes, tone: Floats, cell: Ints, yardstick: Flags, annotator: Ints, about: Ints) -> Leans:
    others = np.bincount(votes.item, yardstick)[votes.item] - yardstick
    their_tone = np.bincount(votes.item, tone * yardstick)[votes.item] - tone * yardstick
    shared = others > 0
    gap = tone[shared] - their_tone[shared] / others[shared]
    here: list[Any] = [np.bincount(cell[shared], gap**power, len(about)) for power in range(3)]
    elsewhere: list[Any] = [np.bincount(annotator, moment)[annotator] - moment for moment in here]
    (shift, error), (usual, usual_error) = _mean_and_error(*here), _mean_and_error(*elsewhere)
    marked = (here[0] >= MIN_ITEMS) & (np.abs(shift) >= np.maximum(MARKED_SHIFT, MARKED_Z * error))
    # Being as harsh to every target is a temperament.
    singled_out = np.sign(shift) * (shift - usual) >= 2 * np.hypot(error, usual_error)
    marked &= singled_out | (elsewhere[0] < MIN_ITEMS)
    return Leans(annotator, about, here[0].astype(int), shift, error, marked)


def _mean_and_error(n: Floats, total: Floats, squares: Floats) -> tuple[Floats, Floats]:
    n = np.maximum(n, 1)
    # One imaginary step of spread, so that a few equal gaps do not look certain.
    spread = np.maximum(squares - total**2 / n, 0) + 1
    return total / n, np.sqrt(spread) / n
