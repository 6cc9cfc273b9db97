"""Learn from the votes alone what each annotator's vote is worth.

The model is Dawid and Skene's, a confusion matrix per annotator, fitted by expectation-maximisation.
Left to itself it trusts a few votes too much and can talk itself below the majority, so it is held in:

- A matrix is shrunk toward the crowd's, scaled to the annotator's own accuracy, which is in turn
  shrunk toward the crowd's, which starts from `Crowd.untrained`.
- Its evidence is pooled with that of the accuracy alone. Habits that several annotators share then
  cannot pass for the truth as easily.
- The labels' prior is their share of the votes. Re-estimating it lets one label swallow the others.
- Starting from the majority, it would take many votes on one key for the truth. So in the start, the prior
  and the evidence, a vote counts by its annotator's attention, which is measured beforehand.
- A lone vote agrees with itself, so only items with two votes or a known answer teach anything.
"""

import numpy as np

from labeling.arrays import Floats, Ints
from labeling.consensus.attention import measure_attention
from labeling.consensus.crowd import Crowd, assumed_confusion
from labeling.votes import Votes

# Strength of each pull, in imaginary votes.
CROWD_PULL = 10  # per label
ACCURACY_PULL = 10
MATRIX_PULL = 4  # per label
ACCURACY_SHARE = 0.25
MAX_ROUNDS = 15
TOLERANCE = 1e-3


def fit_crowd(votes: Votes, known: Ints | None = None) -> Crowd:
    """Weigh the annotators. `known` holds each item's certain label, or -1."""
    n_labels = votes.n_labels
    if n_labels < 2 or not len(votes):
        return Crowd.untrained(votes.n_annotators, n_labels)
    total = np.bincount(votes.item, minlength=votes.n_items)
    known = np.full(votes.n_items, -1) if known is None else known
    teaches = total + (known >= 0) >= 2
    kept = teaches[votes.item]
    item = (np.cumsum(teaches) - 1)[votes.item[kept]]
    cell = votes.annotator[kept].astype(np.intp) * n_labels + votes.label[kept]
    n_cells = votes.n_annotators * n_labels
    known = known[teaches]
    certain = np.flatnonzero(known >= 0)

    attention = measure_attention(item, cell, votes.n_annotators, n_labels)
    prior, shares = _first_beliefs(votes, attention, total)

    # The true label is the first axis throughout, so that every pass reads contiguous memory.
    belief = shares.T.compress(teaches, axis=1)
    belief[:, certain] = np.eye(n_labels)[:, known[certain]]
    for _ in range(MAX_ROUNDS):
        seen = np.array([np.bincount(cell, row.take(item), n_cells) for row in belief], float)
        evidence = _maximise(seen.reshape(n_labels, -1, n_labels)) * np.append(attention, 1)[:, None]
        previous, belief = belief, _expect(evidence, prior, item, cell, len(known))
        belief[:, certain] = previous[:, certain]
        if np.abs(belief - previous).sum() <= TOLERANCE * len(known):
            break
    evidence = np.ascontiguousarray(evidence.transpose(1, 2, 0))
    return Crowd(prior, evidence[:-1], evidence[-1])


def _first_beliefs(votes: Votes, attention: Floats, total: Ints) -> tuple[Floats, Floats]:
    """The log prior, and each item's shares of the votes. The prior makes up for less than a whole vote."""
    size = votes.n_labels
    cell = votes.label.astype(np.intp) * votes.n_items + votes.item
    counts = np.bincount(cell, attention[votes.annotator], votes.n_items * size).reshape(size, -1).T
    prior = (1 / np.maximum(total, 1)) @ counts + CROWD_PULL
    prior /= prior.sum()
    counts += np.maximum(1 - counts.sum(axis=1, keepdims=True), 0) * prior
    return np.log(prior), counts / counts.sum(axis=1, keepdims=True)


def _maximise(seen: Floats) -> Floats:
    """Expected counts to log evidence, both [true, annotator, voted]. A newcomer is added last."""
    n_labels = len(seen)
    seen = np.concatenate([seen, np.zeros((n_labels, 1, n_labels))], axis=1)
    crowd = seen.sum(axis=1) + CROWD_PULL * assumed_confusion(n_labels)
    usual = np.trace(crowd) / crowd.sum()
    accuracy = (np.einsum("kak->a", seen) + ACCURACY_PULL * usual) / (seen.sum(axis=(0, 2)) + ACCURACY_PULL)

    right = np.eye(n_labels, dtype=bool)[:, None, :]
    plain = np.where(right, accuracy[:, None], (1 - accuracy[:, None]) / (n_labels - 1))
    expected = plain * (crowd[:, None, :] / np.where(right, usual, (1 - usual) / (n_labels - 1)))
    matrix = seen + expected * (MATRIX_PULL / expected.sum(axis=2, keepdims=True))
    matrix /= matrix.sum(axis=2, keepdims=True)
    return (1 - ACCURACY_SHARE) * np.log(matrix) + ACCURACY_SHARE * np.log(plain)


def _expect(evidence: Floats, prior: Floats, item: Ints, cell: Ints, n_items: int) -> Floats:
    score = np.stack([np.bincount(item, table.take(cell), n_items) for table in evidence]) + prior[:, None]
    odds = np.exp(score - score.max(axis=0))
    return odds / odds.sum(axis=0)
