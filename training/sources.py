"""Other machines' predictions: when they may be used, how they join a model's own, and what they are worth.

A source is an array with a row for each item and a probability for each label. A row of zeros is no
prediction. Sources are stacked on the model (Wolpert 1992): a logistic regression on the gold starts from the
model's own probabilities, and moves them as far as the gold bears each source out.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from scipy.linalg import orth
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from scipy.stats import binom, chi2

from training.cycle import MIN_LABELS
from training.estimates.population import Sides
from training.recipe import BATCH, Progress, Recipe, no_progress, part_of
from training.ridge import balanced_weights
from training.text.tweets import Tweets

_LUCK = 0.01
# Coverage is tested at every retraining, so a false alarm has to be rare.
_RARE_LUCK = 1e-4
_LEAST_PROBABILITY = 1e-3
# How hard weights are pulled to zero: on the model's logarithms, the source's probabilities and the source's
# logarithms; and on each pair of labels, which takes more gold to learn.
_PULLS, _PAIR_PULL = (4.0, 0.1, 1.0), 4.0
_BALANCE = 0.5
_FEWEST_IMITATED, _MOST_IMITATED = 200, 20_000


def follows_labelling(covered: np.ndarray, sampled: np.ndarray, chance: np.ndarray) -> bool:
    """Whether the sample has more or fewer items with a prediction, or without, than its chances allow."""
    for part in (covered, ~covered):
        if part.any() and sampled.any():
            expected = min(chance[part].mean() * sampled.sum() / chance.sum(), 1)
            drawn, draws = sampled[part].sum(), binom(part.sum(), expected)
            if min(draws.cdf(drawn), draws.sf(drawn - 1)) < _RARE_LUCK:
                return True
    return False


def coverage(source: np.ndarray) -> np.ndarray:
    """Which rows have a prediction."""
    return source.sum(axis=1) > 0


def is_informative(source: np.ndarray, y: np.ndarray) -> bool:
    """Whether it is related to the labels in any way, by Pillai's trace: for labels, Pearson's chi-square."""
    covered = coverage(source)
    if covered.sum() < MIN_LABELS:
        return False
    said, truth = (_variation(each[covered]) for each in (source, np.eye(source.shape[1])[y]))
    shared = said.T @ truth
    return bool(shared.size and chi2.sf(covered.sum() * np.square(shared).sum(), shared.size) < _LUCK)


def _variation(values: np.ndarray) -> np.ndarray:
    """An orthonormal basis of how the rows differ. The last column follows from the others."""
    values = values[:, :-1].astype(float)
    return orth(values - values.mean(axis=0), 1e-4)


def combine(
    own: np.ndarray, sources: Sequence[np.ndarray], gold: np.ndarray, y: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """New probabilities. The rows `gold` have the labels `y`, and are weighed by the other folds."""
    combined, others = own.copy(), np.delete(np.arange(len(own)), gold)
    parts = [(folds != fold, gold[folds == fold]) for fold in np.unique(folds)]
    for seen, rows in [*parts, (np.ones(len(gold), bool), others)]:
        useful = [source for source in sources if is_informative(source[gold[seen]], y[seen])]
        if useful and len(rows):
            stack = _fit(own[gold[seen]], np.stack([source[gold[seen]] for source in useful]), y[seen])
            for batch in np.array_split(rows, len(rows) // BATCH + 1):
                combined[batch] = stack(own[batch], np.stack([source[batch] for source in useful]))
    return combined


def _fit(own: np.ndarray, said: np.ndarray, y: np.ndarray) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """`said` is (source, row, label)."""
    n_sources, _, n_labels = said.shape
    pulls = np.append(np.repeat(_PULLS, n_sources), np.full(n_sources * n_labels**2, _PAIR_PULL))
    truth, weights = np.eye(n_labels)[y], _weights(y)[:, None]

    def logits(values: np.ndarray, start: np.ndarray, signs: np.ndarray, said: np.ndarray) -> np.ndarray:
        pairs = values[len(signs) :].reshape(n_sources, n_labels, n_labels)
        return start + np.tensordot(values[: len(signs)], signs, 1) + (said @ pairs).sum(axis=0)

    def loss_and_gradient(values: np.ndarray, start: np.ndarray, signs: np.ndarray, _: Any) -> Any:
        logs = log_softmax(logits(values, start, signs, said), axis=1)
        errors = weights * (np.exp(logs) - truth)
        gradient = np.append(np.tensordot(signs, errors, 2), said.transpose(0, 2, 1) @ errors)
        return pulls @ values**2 / 2 - (weights * truth * logs).sum(), gradient + pulls * values

    found = minimize(loss_and_gradient, np.zeros(len(pulls)), _read(own, said), "L-BFGS-B", jac=True).x
    return lambda own, said: softmax(logits(found, *_read(own, said)), axis=1)


def _weights(y: np.ndarray) -> np.ndarray:
    """Rare labels count for more, as they do in macro-F1."""
    weights = balanced_weights(y, np.ones(len(y))) ** _BALANCE
    return weights / weights.mean()


def _read(own: np.ndarray, said: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The model's logarithms, and three signs for each source, none of which moves a row that it lacks."""
    start, logs = (np.log(np.maximum(each, _LEAST_PROBABILITY)) for each in (own, said))
    return start, np.concatenate([said.any(axis=2, keepdims=True) * start, said, logs]), said


def with_imitations(
    source: np.ndarray,
    student: Recipe,
    tweets_of: Callable[[np.ndarray], Tweets],
    progress: Progress = no_progress,
    wanted: np.ndarray | None = None,
) -> list[np.ndarray]:
    """The source, and what a model of its answers expects it to say, which takes no gold.

    That fills the rows that it lacks. On its own rows, it tells a usual answer from a surprising one.
    With `wanted`, only those rows are sure to be filled.
    """
    covered, expected = coverage(source), np.zeros_like(source)
    taught = np.random.default_rng(student.seed).permutation(np.flatnonzero(covered))[:_MOST_IMITATED]
    answers, others = source[taught].argmax(axis=1), np.delete(np.arange(len(source)), taught)
    others = others if wanted is None else others[wanted[others]]
    if len(taught) < _FEWEST_IMITATED or not np.ptp(answers):
        return [source]
    student.fit(tweets := tweets_of(taught), answers, progress=part_of(progress, 0, 0.5))
    expected[np.ix_(taught, student.classes_)] = student.held_out(tweets, answers)
    for start in range(0, len(others), BATCH):
        progress(0.5 + start / len(others) / 2)
        batch = others[start : start + BATCH]
        expected[np.ix_(batch, student.classes_)] = student.predict_proba(tweets_of(batch))
    return [source, *(expected * part[:, None] for part in (covered, ~covered) if part.any())]


class Share:
    """The items with some labels, as a part of those with others. Both are 0 or 1 for each label."""

    def __init__(self, part: np.ndarray, whole: np.ndarray) -> None:
        self.part, self.whole = part, whole

    @classmethod
    def positive(cls, sides: Sides, n_labels: int) -> "Share | None":
        chances = sides.chances(np.eye(n_labels))
        return cls(chances[:, 0], chances.sum(axis=1)) if chances.any(axis=0).all() else None

    def read(self, labels: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """Its value, and how much one item of each label moves it."""
        whole = max(weights @ self.whole[labels], 1e-9)
        value = float(weights @ self.part[labels] / whole)
        return value, (self.part - value * self.whole) / whole

    def error(self, said: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, float]:
        """How far counting `said` is above the truth, with a 95% interval. `weights` are 1 / chance."""
        (counted, moves), (truth, true_moves) = self.read(said, weights), self.read(y, weights)
        # One more wrong item is allowed for, since seeing no errors does not show that there are none.
        unseen = np.square(weights).sum() / weights.sum() * np.abs(true_moves).max()
        margin = 1.96 * float(np.linalg.norm([*(weights * (moves[said] - true_moves[y])), unseen]))
        off = counted - truth
        return {"value": off, "low": max(off - margin, -1.0), "high": min(off + margin, 1.0)}


def worth(shares: Iterable[Share], predicted: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float | None:
    """How many plain random labels measure these shares as well as one that corrects `predicted`."""
    moves = np.column_stack([share.read(y, weights)[1] for share in shares])
    plain, corrected = (
        np.trace(np.atleast_2d(np.cov(each.T, aweights=weights)))
        for each in (moves[y], moves[y] - predicted @ moves)
    )
    # As if at least one item were wrong, since seeing no errors does not show that there are none.
    corrected = max(corrected, np.square(moves).sum(axis=1).max() / len(y))
    # Estimates ignore predictions that do not help.
    return max(float(plain / corrected), 1.0) if corrected > 0 else None
