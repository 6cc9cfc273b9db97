"""Made-up votes with a known truth, for benchmarks and tests."""

from collections.abc import Sequence

import numpy as np

from labeling.arrays import Ints
from labeling.votes import Votes


def simulate_votes(
    skills: Sequence[float],
    n_items: int,
    per_item: int,
    shares: Sequence[float] = (1 / 3, 1 / 3, 1 / 3),
    seed: int = 0,
) -> tuple[Votes, Ints]:
    """An annotator knows the answer with their skill and guesses otherwise. One item in five is hard."""
    rng = np.random.default_rng(seed)
    size, n_labels = len(skills), len(shares)
    truth = rng.choice(n_labels, n_items, p=shares)
    item = np.arange(n_items).repeat(per_item)
    # Steps that add up to less than a full circle never land on the same annotator twice.
    steps = rng.integers(1, (size - 1) // max(per_item - 1, 1) + 1, (n_items, per_item))
    annotator = ((rng.integers(size, size=(n_items, 1)) + steps.cumsum(axis=1)) % size).ravel()
    ease = np.where(rng.random(n_items) < 0.2, 0.4, 1)
    knows = rng.random(len(item)) < np.asarray(skills)[annotator] * ease[item]
    label = np.where(knows, truth[item], rng.integers(n_labels, size=len(item)))
    return Votes(item, annotator, label, n_items, size, n_labels), truth


def simulate_spam(
    skills: Sequence[float],
    habits: Sequence[Sequence[float]],
    spam_share: float,
    n_items: int,
    per_item: int,
    shares: Sequence[float],
    seed: int = 0,
) -> tuple[Votes, Ints]:
    """The same, with quick spammers after them, who press each key as often as their habit says."""
    rng = np.random.default_rng(seed)
    honest, spammers = len(skills), len(habits)
    votes, truth = simulate_votes([*skills, *[0] * spammers], n_items, honest + spammers, shares, seed)
    spam = votes.annotator >= honest
    limits = np.cumsum(habits, axis=1)[votes.annotator[spam] - honest, :-1]
    votes.label[spam] = (rng.random((len(limits), 1)) > limits).sum(axis=1)
    # An item goes to those who reach it first.
    wait = rng.exponential(np.where(spam, spammers / spam_share, honest / (1 - spam_share)))
    first = (
        np.argsort(wait.reshape(n_items, -1))[:, :per_item] + np.arange(n_items)[:, None] * votes.n_annotators
    )
    return votes.select(first.ravel()), truth
