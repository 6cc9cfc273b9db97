"""How far each annotator's votes follow the items, found without guessing at the true labels.

People who mostly press one key agree with each other, but no more than their habits predict. So each vote
has its annotator's habit taken off first. What is left covaries between two annotators in proportion to
both their skills, and a few rounds of power iteration tell the two skills apart.
"""

import numpy as np

from labeling.arrays import Floats, Ints

ROUNDS = 3
# In imaginary votes: the pull toward what is assumed of an annotator, and the most say that one can have.
PULL = 10
MAX_SAY = 20
# Skill is relative to that of the annotators who carry the signal. From ENOUGH, votes count in full.
LEAST, ENOUGH, MOST = 0.02, 2 / 3, 3


def measure_attention(item: Ints, cell: Ints, n_annotators: int, n_labels: int) -> Floats:
    """From near 0 to 1 for each annotator. A vote's `cell` is annotator * n_labels + label."""
    if not len(cell):
        return np.ones(n_annotators)
    who = cell // n_labels
    pressed = np.bincount(cell, minlength=n_annotators * n_labels).reshape(-1, n_labels)
    surprise = (np.eye(n_labels) - _habits(pressed, 1)[:, None, :]).reshape(-1, n_labels).T
    skill = assumed = _assumed_skill(pressed)
    for _ in range(ROUNDS):
        say, shared = skill[who], np.zeros(len(cell))
        for table in surprise:
            own = table.take(cell)
            shared += own * _of_the_others(item, own * say)
        # An item counts once, however many others voted on it.
        company = np.maximum(_of_the_others(item, say), 1)
        found = np.bincount(who, shared / company, n_annotators)
        room = np.bincount(who, _of_the_others(item, say**2) / company, n_annotators)
        if found @ skill <= 1e-9:
            break
        typical = (found @ skill) / (room @ skill)
        skill = np.clip((found / typical + PULL * assumed) / (room + PULL), LEAST, MOST)
        skill /= np.sqrt(np.average(skill**2, weights=pressed.sum(axis=1) * skill**2))
    return np.clip(skill / ENOUGH, LEAST, 1)


def _habits(pressed: Ints, pull: float) -> Floats:
    usual = (pressed.sum(axis=0) + 1) / (pressed.sum() + pressed.shape[1])
    return (pressed + pull * usual) / (pressed.sum(axis=1, keepdims=True) + pull)


def _assumed_skill(pressed: Ints) -> Floats:
    """Votes that vary less than most people's can tell less. Voting a lot does not set the standard."""
    variety = 1 - (_habits(pressed, PULL) ** 2).sum(axis=1)
    usual = np.average(variety, weights=np.minimum(pressed.sum(axis=1), MAX_SAY))
    return np.minimum(variety / usual, 1) ** 2


def _of_the_others(item: Ints, values: Floats) -> Floats:
    return np.bincount(item, values).take(item) - values
