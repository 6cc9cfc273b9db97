"""What each annotator's votes are worth. Small and additive, so that a click can apply it."""

from dataclasses import dataclass

import numpy as np

from labeling.votes import Floats, Votes, sum_rows

# Until votes say otherwise, an annotator knows the answer this often and guesses the rest of the time.
ASSUMED_SKILL = 0.65


@dataclass(frozen=True, eq=False)
class Crowd:
    """Log probabilities: `prior[true]`, `evidence[annotator, voted, true]` and `newcomer[voted, true]`.

    People err on the same hard items, so n votes say less than n independent ones would. `dependence`
    is that correlation: summed evidence is divided by the design effect 1 + (n - 1) * dependence.
    """

    prior: Floats
    evidence: Floats
    newcomer: Floats
    dependence: float = 0.0

    @classmethod
    def untrained(cls, n_annotators: int, n_labels: int) -> "Crowd":
        """Everyone is equally good and every label equally likely, so the majority wins."""
        newcomer = np.log(ASSUMED_SKILL * np.eye(n_labels) + (1 - ASSUMED_SKILL) / n_labels)
        evidence = np.broadcast_to(newcomer, (n_annotators, n_labels, n_labels))
        return cls(np.full(n_labels, -np.log(n_labels)), evidence, newcomer)

    def posterior(self, votes: Votes) -> Floats:
        """Each item's probability per label. An annotator outside `evidence` counts as a newcomer."""
        item, annotator, label = (np.asarray(x, np.intp) for x in (votes.item, votes.annotator, votes.label))
        known = (annotator >= 0) & (annotator < len(self.evidence))
        said = self.newcomer[label]
        said[known] = self.evidence[annotator[known], label[known]]
        others = np.maximum(np.bincount(item, minlength=votes.n_items) - 1, 0)
        score = sum_rows(item, said, votes.n_items) / (1 + others * self.dependence)[:, None] + self.prior
        odds = np.exp(score - score.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
