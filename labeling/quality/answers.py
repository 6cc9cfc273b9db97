"""Votes set beside a reference: the others' consensus, one's own earlier vote, or a known answer."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from labeling.agreement.kappa import beyond_chance
from labeling.arrays import Flags, Floats, Ints
from labeling.consensus.crowd import Crowd
from labeling.votes import Votes


class Score(NamedTuple):
    """An entry per annotator. Shares are NaN where there is nothing to divide by."""

    n: Ints
    raw: Floats
    chance: Floats
    kappa: Floats


@dataclass(frozen=True, eq=False)
class Answers:
    """An entry per vote. `reference` has a probability per label, so an ambiguous item shows as one."""

    annotator: Ints
    label: Ints
    reference: Floats

    @classmethod
    def against(cls, annotator: Ints, label: Ints, expected: Ints, n_labels: int) -> "Answers":
        """Repeats or checks, where one label is expected."""
        annotator, label, expected = (np.asarray(column, np.intp) for column in (annotator, label, expected))
        return cls(annotator, label, np.eye(n_labels)[expected])

    @classmethod
    def none(cls, n_labels: int) -> "Answers":
        return cls(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros((0, n_labels)))

    @cached_property
    def expected(self) -> Ints:
        """The reference's likeliest label."""
        return self.reference.argmax(axis=1)

    def confusion(self, n_annotators: int) -> Ints:
        """Counts [annotator, reference's likeliest label, voted]."""
        n_labels = self.reference.shape[1]
        cell = (self.annotator.astype(np.intp) * n_labels + self.expected) * n_labels
        return np.bincount(cell + self.label, minlength=n_annotators * n_labels**2).reshape(
            -1, n_labels, n_labels
        )

    def score(self, n_annotators: int) -> Score:
        """Cohen's kappa with the reference. Always pressing one key scores zero, or is undefined."""
        table = self.confusion(n_annotators)
        n = table.sum(axis=(1, 2))
        size = np.where(n > 0, n, np.nan)
        raw = np.einsum("akk->a", table) / size
        chance = (table.sum(axis=1) * table.sum(axis=2)).sum(axis=1) / size**2
        return Score(n, raw, chance, beyond_chance(raw, chance))


def against_others(votes: Votes, crowd: Crowd, ignored: Flags) -> tuple[Answers, Flags]:
    """Each vote beside the consensus without it or any `ignored` annotator, and which votes have one."""
    reference, others = crowd.without_own_vote(votes, ~ignored[votes.annotator])
    shared = others > 0
    reference = reference if shared.all() else reference.T.compress(shared, axis=1).T
    return Answers(votes.annotator[shared], votes.label[shared], reference), shared
