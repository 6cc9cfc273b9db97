"""Votes set beside a reference: the others' votes or consensus, one's own earlier vote, a known answer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labeling.agreement.kappa import beyond_chance
from labeling.arrays import Flags, Floats, Ints, sum_rows, take_rows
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

    def matches(self) -> Floats:
        """For each vote, the reference's share for the same label."""
        return self.reference[np.arange(len(self.label)), self.label]

    def confusion(self, n_annotators: int) -> Floats:
        """Counts [annotator, reference's label, voted]. A vote is divided as its reference is."""
        n_labels = self.reference.shape[1]
        cell = self.annotator.astype(np.intp) * n_labels + self.label
        table = sum_rows(cell, self.reference, n_annotators * n_labels)
        return table.reshape(-1, n_labels, n_labels).transpose(0, 2, 1)

    def score(self, n_annotators: int) -> Score:
        """Cohen's kappa with the reference. Always pressing one key scores zero, or is undefined."""
        table = self.confusion(n_annotators)
        n = np.bincount(self.annotator, minlength=n_annotators)
        size = np.where(n > 0, n, np.nan)
        raw = np.einsum("akk->a", table) / size
        chance = (table.sum(axis=1) * table.sum(axis=2)).sum(axis=1) / size**2
        return Score(n, raw, chance, beyond_chance(raw, chance))


def against_consensus(votes: Votes, crowd: Crowd, ignored: Flags) -> Answers:
    """Each vote beside the weighted consensus without it or any `ignored` annotator, if there is one."""
    reference, others = crowd.without_own_vote(votes, ~ignored[votes.annotator])
    shared = np.flatnonzero(others)
    return Answers(votes.annotator[shared], votes.label[shared], take_rows(reference, shared))


def against_others(votes: Votes, ignored: Flags) -> tuple[Answers, Flags]:
    """Each vote beside the other votes on its item as they were cast, and which votes have any."""
    counted = ~ignored[votes.annotator]
    counts = votes.select(counted).counts()
    others = counts.sum(axis=1)[votes.item] - counted
    shared = others > 0
    own = votes.select(shared)
    reference = take_rows(counts.astype(float), own.item)
    reference[np.arange(len(own)), own.label] -= counted[shared]
    reference /= others[shared, None]
    return Answers(own.annotator, own.label, reference), shared
