"""Which open items to label next. A strategy returns all of them, best first: it reorders and never drops."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import entr

from training.recipes.auto import Auto
from training.strategies import strategy_name
from training.text.grams import inverse_frequency, tf_idf, word_grams
from training.text.tokens import tokenize
from training.text.tweets import Tweets

# Only a shortlist's texts are read, so ranking a million items costs little more than sorting them.
_SHORTLIST = 3000
_VARIED_PICKS = 600
_NEAR_COPY = 0.7
# A label is rare below this part of an even share.
_RARE = 0.5
_COMMITTEE = 7


@dataclass(frozen=True)
class Candidates:
    """The open items, and the gold so far. `y` holds column numbers of `probabilities`."""

    probabilities: np.ndarray
    fetch: Callable[[np.ndarray], Tweets]
    gold: Tweets
    y: np.ndarray
    language: str = "en"


def rank(strategy: str, candidates: Candidates, random: Generator) -> np.ndarray:
    order = _STRATEGIES[strategy_name(strategy)]
    return order(candidates, random) if len(candidates.probabilities) else np.empty(0, int)


def _margin(candidates: Candidates, random: Generator) -> np.ndarray:
    return _best_first(_closeness(candidates.probabilities), random)


def _least_confidence(candidates: Candidates, random: Generator) -> np.ndarray:
    return _best_first(-candidates.probabilities.max(axis=1), random)


def _entropy(candidates: Candidates, random: Generator) -> np.ndarray:
    return _best_first(entr(candidates.probabilities).sum(axis=1), random)


def _random(candidates: Candidates, random: Generator) -> np.ndarray:
    return random.permutation(len(candidates.probabilities))


def _committee(candidates: Candidates, random: Generator) -> np.ndarray:
    """Query by bagging: vote entropy among sparse models, each fitted on a random two thirds of the gold."""
    order, y = _entropy(candidates, random), candidates.y
    if len(np.unique(y)) < 2:
        return order
    shortlist = order[:_SHORTLIST]
    tweets = candidates.fetch(shortlist)
    votes = np.zeros((len(shortlist), candidates.probabilities.shape[1]))
    for _ in range(_COMMITTEE):
        drawn = (random.permutation(np.flatnonzero(y == label)) for label in np.unique(y))
        rows = np.concatenate([own[: round(len(own) * 2 / 3)] for own in drawn])
        member = Auto(candidates.language, encoder="off").fit(candidates.gold[rows], y[rows])
        votes[np.arange(len(shortlist)), member.predict(tweets)] += 1
    disagreement = entr(votes / _COMMITTEE).sum(axis=1).round(9)
    return np.concatenate([shortlist[np.argsort(-disagreement, kind="stable")], order[_SHORTLIST:]])


def _mixed(candidates: Candidates, random: Generator) -> np.ndarray:
    """Take turns between the smallest margin and the likeliest example of a rare label, and discount
    each candidate by its likeness to what is already picked. Near-copies of a pick go to the back."""
    probabilities = candidates.probabilities
    closeness = _closeness(probabilities)
    order = _best_first(closeness, random)
    counts = np.bincount(candidates.y, minlength=probabilities.shape[1])
    rare = np.flatnonzero((counts > 0) & (counts < _RARE * counts.sum() / max((counts > 0).sum(), 1)))
    likeliest = [
        _best_first(probabilities[:, label], random)[: _SHORTLIST // 3 // len(rare)] for label in rare
    ]
    shortlist = np.concatenate([order[:_SHORTLIST], *likeliest])
    shortlist = shortlist[np.sort(np.unique(shortlist, return_index=True)[1])]
    turns = [values[shortlist] for label in rare for values in (probabilities[:, label], closeness)]
    turns = turns or [closeness[shortlist]]

    words = word_grams(tokenize(candidates.fetch(shortlist).text)).count_all()[1]
    words = tf_idf(words, inverse_frequency(words))
    likeness = np.zeros(len(shortlist))
    picks = []
    for turn in range(_VARIED_PICKS):
        if likeness.min() >= _NEAR_COPY:
            break
        worth = np.where(likeness < _NEAR_COPY, turns[turn % len(turns)] * (1 - likeness**2), -1)
        pick = int(worth.argmax())
        picks.append(pick)
        own = slice(words.indptr[pick], words.indptr[pick + 1])
        vector = np.zeros(words.shape[1], np.float32)
        vector[words.indices[own]] = words.data[own]
        likeness = np.maximum(likeness, words @ vector)
        likeness[pick] = 1
    place = np.ones(len(order), np.int8)
    place[shortlist[likeness >= _NEAR_COPY]] = 2
    place[shortlist[picks]] = 0
    return np.concatenate([shortlist[picks], order[place[order] == 1], order[place[order] == 2]])


def _closeness(probabilities: np.ndarray) -> np.ndarray:
    top = np.sort(probabilities, axis=1)
    return 1 - (top[:, -1] - top[:, -2])


def _best_first(scores: np.ndarray, random: Generator) -> np.ndarray:
    """Ties fall in random order, not in the order of the imported file."""
    shuffled = random.permutation(len(scores))
    return shuffled[np.argsort(-scores[shuffled], kind="stable")]


_STRATEGIES = {
    "mixed": _mixed,
    "margin": _margin,
    "least-confidence": _least_confidence,
    "entropy": _entropy,
    "committee": _committee,
    "random": _random,
}
