"""How much each item deserves to be asked. `labeling.clocks` turns these scores into known chances.

Labelled items are scored too, and by the same rule: a score that knew an item's label would bias estimates.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import entr

from training.recipes.auto import Auto
from training.strategies import PURPOSES, strategy_name
from training.text.tweets import Tweets

# In theory the spread itself is best for an estimate. The floor under the rates flattens it, and a higher
# power makes up for that.
_SPREAD_POWER = 1.5
# Powers of the strategy's doubt. A sharp tilt trains better, and widens an estimate's interval.
_MILD, _SHARP = 1 / 3, 12.0
# A label is rare below this part of an even share.
_RARE = 0.5
# Only a shortlist's texts are read for the committee.
_SHORTLIST = 10_000
_FOLDS, _COMMITTEE = 3, 5


@dataclass(frozen=True)
class Candidates:
    """All items, and the gold so far. `y` holds column numbers of `probabilities`."""

    probabilities: np.ndarray  # cross-fitted for the gold
    spread: np.ndarray  # see `training.estimates.influence`
    fetch: Callable[[np.ndarray], Tweets]
    gold_rows: np.ndarray
    y: np.ndarray
    language: str = "en"


def scores(strategy: str, candidates: Candidates, random: Generator) -> dict[str, np.ndarray]:
    """For each purpose, a score for each item. Only their proportions matter."""
    strategy, size = strategy_name(strategy), len(candidates.probabilities)
    if strategy == "random" or not size:
        return dict.fromkeys(PURPOSES, np.ones(size))
    aims = [_to_mean_one(aim) for aim in _STRATEGIES[strategy](candidates, random)]

    def doubt(power: float) -> np.ndarray:
        """Where a strategy has a second aim, that gets a third of the tilt."""
        return np.average([_to_mean_one(aim**power) for aim in aims], 0, [2, 1][: len(aims)])

    has_sides = candidates.spread.any()
    estimate = _to_mean_one(candidates.spread) ** _SPREAD_POWER * doubt(_MILD) if has_sides else doubt(1)
    return {"estimate": estimate, "classifier": doubt(_SHARP)}


def _margin(candidates: Candidates, random: Generator) -> list[np.ndarray]:
    top = np.sort(candidates.probabilities, axis=1)
    return [1 - (top[:, -1] - top[:, -2])]


def _least_confidence(candidates: Candidates, random: Generator) -> list[np.ndarray]:
    return [1 - candidates.probabilities.max(axis=1)]


def _entropy(candidates: Candidates, random: Generator) -> list[np.ndarray]:
    return [entr(candidates.probabilities).sum(axis=1)]


def _mixed(candidates: Candidates, random: Generator) -> list[np.ndarray]:
    """The smallest margin, and the likeliest examples of rare labels."""
    counts = np.bincount(candidates.y, minlength=candidates.probabilities.shape[1])
    rare = (counts > 0) & (counts < _RARE * counts.sum() / max((counts > 0).sum(), 1))
    # The root keeps a few very likely examples from taking all of this aim's draws.
    likely = [np.sqrt(candidates.probabilities[:, rare].sum(axis=1))] if rare.any() else []
    return _margin(candidates, random) + likely


def _committee(candidates: Candidates, random: Generator) -> list[np.ndarray]:
    """Query by bagging: entropy, doubled where sparse models on random parts of the gold all disagree."""
    (entropy,), y = _entropy(candidates, random), candidates.y
    shortlist = np.sort(np.argsort(-entropy, kind="stable")[:_SHORTLIST])
    tweets, gold = candidates.fetch(shortlist), candidates.fetch(candidates.gold_rows)
    fold = random.integers(_FOLDS, size=len(entropy))
    votes = np.zeros(candidates.probabilities.shape)
    for judged in np.repeat(range(_FOLDS), _COMMITTEE):
        rows = (fold[candidates.gold_rows] != judged) & (random.random(len(y)) < 2 / 3)
        if len(np.unique(y[rows])) > 1 and (own := fold[shortlist] == judged).any():
            member = Auto(candidates.language, encoder="off").fit(gold[rows], y[rows])
            votes[shortlist[own], member.predict(tweets[own])] += 1
    shares = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1)
    return [entropy * (1 + entr(shares).sum(axis=1) / np.log(candidates.probabilities.shape[1]))]


def _to_mean_one(values: np.ndarray) -> np.ndarray:
    values = np.maximum(values, 0, dtype=float)
    return values / values.mean() if values.any() else np.ones(len(values))


_STRATEGIES = {
    "mixed": _mixed,
    "margin": _margin,
    "least-confidence": _least_confidence,
    "entropy": _entropy,
    "committee": _committee,
}
