"""What each annotator's votes are worth. Small and additive, so that a click can apply it."""

from dataclasses import dataclass

import numpy as np

from labeling.arrays import Flags, Floats, Ints, sum_rows, take_rows
from labeling.votes import Votes

# Until votes say otherwise, an annotator knows the answer this often and guesses the rest of the time.
ASSUMED_SKILL = 0.55
# The correlation between two people's errors on one item. Without the truth it cannot be told from
# their accuracy, so it is a constant, of the size that crowds show on sentiment tasks.
DEPENDENCE = 0.3


def assumed_confusion(n_labels: int) -> Floats:
    return ASSUMED_SKILL * np.eye(n_labels) + (1 - ASSUMED_SKILL) / n_labels


@dataclass(frozen=True, eq=False)
class Crowd:
    """Log probabilities: `prior[true]`, `evidence[annotator, voted, true]` and `newcomer[voted, true]`.

    People err on the same hard items, so n votes say less than n independent ones would. DEPENDENCE
    is that correlation: summed evidence is divided by the design effect 1 + (n - 1) * DEPENDENCE.
    """

    prior: Floats
    evidence: Floats
    newcomer: Floats

    @classmethod
    def untrained(cls, n_annotators: int, n_labels: int) -> "Crowd":
        """Everyone is equally good and every label equally likely, so the majority wins."""
        newcomer = np.log(assumed_confusion(n_labels))
        evidence = np.broadcast_to(newcomer, (n_annotators, n_labels, n_labels))
        return cls(np.full(n_labels, -np.log(n_labels)), evidence, newcomer)

    def posterior(self, votes: Votes) -> Floats:
        """Each item's probability per label. An annotator outside `evidence` counts as a newcomer."""
        item = np.asarray(votes.item, np.intp)
        summed = sum_rows(item, self._evidence_of(votes), votes.n_items)
        return self._probabilities(summed, np.bincount(item, minlength=votes.n_items))

    def without_own_vote(self, votes: Votes, counted: Flags) -> tuple[Floats, Ints]:
        """For each vote: the posterior from the other counted votes on its item, and their number."""
        own = self._evidence_of(votes) * counted[:, None]
        others = np.bincount(votes.item[counted], minlength=votes.n_items)[votes.item] - counted
        summed = take_rows(sum_rows(votes.item, own, votes.n_items), votes.item)
        summed -= own
        return self._probabilities(summed, others), others

    def _evidence_of(self, votes: Votes) -> Floats:
        annotator, label = np.asarray(votes.annotator, np.intp), np.asarray(votes.label, np.intp)
        known = (annotator >= 0) & (annotator < len(self.evidence))
        if known.all():
            size = len(self.prior)
            return take_rows(self.evidence.reshape(-1, size), annotator * size + label)
        said = self.newcomer[label]
        said[known] = self.evidence[annotator[known], label[known]]
        return said

    def _probabilities(self, summed: Floats, n_votes: Ints) -> Floats:
        score = summed / (1 + np.maximum(n_votes - 1, 0) * DEPENDENCE)[:, None]
        score += self.prior
        score -= score.max(axis=1, keepdims=True)
        odds = np.exp(score, out=score)
        odds /= odds.sum(axis=1, keepdims=True)
        return odds
