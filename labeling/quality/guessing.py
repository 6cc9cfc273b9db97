"""The odds that an annotator's votes have nothing to do with the items.

With probability `skill` an annotator follows the reference; otherwise they press a key from habit.
Random and one-key clickers both have skill 0, with different habits. The test is the likelihood ratio
of skill 0 against the skill that the *other* annotators show. So a task on which nobody agrees accuses
nobody, and a vote on an ambiguous item, whose reference is flat, weighs little. Unlike a p-value, a
likelihood ratio may be looked at after every vote.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from labeling.arrays import Floats
from labeling.quality.answers import Answers

# Stopping at 0.8 means that no single vote can multiply the odds by more than five.
SKILLS = np.linspace(0, 0.8, 9)
# While working out the usual skill, each colleague may be a clicker too...
CLICKER_SHARE = 0.2
# ...and has no more say than this many votes give, or the most prolific would set the standard.
MAX_SAY = 100


class Guessing(NamedTuple):
    """Log likelihood ratios, an entry per annotator."""

    odds: Floats  # of guessing against the colleagues' skill
    merit: Floats  # of half the colleagues' skill against guessing


def weigh_guessing(sources: Iterable[Answers], n_annotators: int) -> Guessing:
    """Combine independent sources, each with its own usual skill."""
    odds, merit = np.zeros(n_annotators), np.zeros(n_annotators)
    for answers in sources:
        fits = _log_likelihoods(answers, n_annotators)
        n = np.bincount(answers.annotator, minlength=n_annotators)
        say = MAX_SAY / np.maximum(n, MAX_SAY)[:, None]
        support = np.logaddexp(np.log(CLICKER_SHARE), np.log1p(-CLICKER_SHARE) + fits * say)
        usual = support.sum(axis=0) - support
        usual -= np.logaddexp.reduce(usual, axis=1, keepdims=True)
        odds -= np.logaddexp.reduce(usual + fits, axis=1)
        merit += np.logaddexp.reduce(usual + fits[:, np.arange(len(SKILLS)) // 2], axis=1)
    return Guessing(odds, merit)


def _log_likelihoods(answers: Answers, n_annotators: int) -> Floats:
    """Of each annotator's votes at each skill, relative to skill 0."""
    n_labels = answers.reference.shape[1]
    who = answers.annotator.astype(np.intp)
    key = who * n_labels + answers.label
    # The habit comes from the annotator's other votes: with this one in it, guessing would fit too well.
    habit = (np.bincount(key)[key] - 0.5) / (np.bincount(who)[who] - 1 + n_labels / 2)
    gain = answers.matches() / habit - 1
    return np.stack([np.bincount(who, np.log1p(skill * gain), n_annotators) for skill in SKILLS], axis=1)
