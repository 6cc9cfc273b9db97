"""Small tools that the papers' recipes share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from labeling.errors import InputError
from training.recipe import copy_groups
from training.text.tweets import Tweets

Split = tuple[np.ndarray, np.ndarray]


def search_plan(
    tweets: Tweets, y: np.ndarray, seed: int, limit: int, folds: int
) -> tuple[np.ndarray, list[Split]]:
    """At most `limit` random rows on which to compare settings, and their cross-validation splits."""
    rows = np.sort(np.random.default_rng(seed).permutation(len(y))[:limit])
    fold = copy_groups(tweets[rows], seed + 1) % folds
    splits = [(np.flatnonzero(fold != held), np.flatnonzero(fold == held)) for held in np.unique(fold)]
    return rows, [(train, test) for train, test in splits if len(np.unique(y[rows][train])) > 1]


def require_features(matrix: sparse.csr_array) -> None:
    if not matrix.nnz:
        raise InputError("This recipe's cleaning leaves no words in the labelled texts. Try the auto recipe.")


def linear_scores(matrix: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    """`weights` has a column for each class, and the intercepts in its last row."""
    return matrix @ weights[:-1] + weights[-1]


def vote_shares(votes: np.ndarray, n_classes: int, tie_break: np.ndarray) -> np.ndarray:
    """Members' votes (members, rows) as probabilities. `tie_break` sums to 1 and counts as half a vote."""
    counts = np.stack([(votes == label).sum(axis=0) for label in range(n_classes)], axis=1)
    return (counts + tie_break / 2) / (len(votes) + 0.5)


@contextmanager
def capped_iterations() -> Iterator[None]:
    """Solvers stop at a set number of rounds, so that training time has a bound."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield
