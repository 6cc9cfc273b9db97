"""Replay a labelled file through the server's dealing, training and selection."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from labeling import clocks
from labeling.errors import InputError
from labeling.labels import PRESETS
from labeling.names import comparable
from training.cycle import MIN_LABELS, choose_pool, predict_corpus, predict_gold
from training.estimates.influence import spread
from training.estimates.population import Sides
from training.evaluation import macro_f1
from training.recipe import Recipe, copy_groups
from training.selection import Candidates, scores
from training.strategies import DEFAULT_PURPOSE
from training.text.tweets import Tweets

_SMALLEST_FILE = 4 * MIN_LABELS

Labelled = tuple[Tweets, np.ndarray]


def hold_out_quarter(tweets: Tweets, y: np.ndarray, seed: int) -> tuple[Labelled, Labelled]:
    """A corpus to label and a test set. Copies of a tweet stay on one side."""
    test = copy_groups(tweets, seed + 3) % 4 == 0
    if len(y) < _SMALLEST_FILE or test.all() or not test.any() or len(set(y[~test])) < 2:
        raise InputError(
            f"A simulation needs at least {_SMALLEST_FILE} distinct labelled texts and two labels."
        )
    return (tweets[~test], y[~test]), (tweets[test], y[test])


class Draw:
    """The one stream of new items, in memory."""

    def __init__(self, size: int, seed: int, floor: float = clocks.DEFAULT_FLOOR) -> None:
        self.keys, self.floor = clocks.keys(np.arange(size), seed), floor
        self.clock: np.ndarray = np.zeros(size)
        self.drawn = np.zeros(size, bool)

    @property
    def chance(self) -> np.ndarray:
        return np.ones(len(self.keys)) if self.drawn.all() else clocks.chance(self.clock)

    def up_to(self, size: int, score: np.ndarray) -> None:
        """Draw with the rates that these scores give, until `size` items are drawn in all."""
        own = clocks.Clocks(self.clock, clocks.rates(score, self.floor), np.zeros(len(score)))
        arrivals = own.arrivals(self.keys)
        waiting = np.sort(arrivals[~self.drawn])
        if (more := min(size - self.drawn.sum(), len(waiting))) > 0:
            level = clocks.level_between(waiting[more - 1], waiting[more] if more < len(waiting) else None)
            self.clock, self.drawn = own.at(level), self.drawn | (arrivals <= level)


class Round(NamedTuple):
    """A study just after a retraining. Arrays have a row for each item of the corpus."""

    labelled: np.ndarray
    chance: np.ndarray
    model: Recipe | None  # None while all labels are the same
    probabilities: np.ndarray  # a column for each of the corpus's labels, sorted; cross-fitted; or NaN


def rounds(
    recipe: Recipe,
    strategy: str,
    corpus: Labelled,
    sizes: Sequence[int],
    seed: int,
    purpose: str = DEFAULT_PURPOSE,
    weight: np.ndarray | None = None,
    floor: float = clocks.DEFAULT_FLOOR,
) -> Iterator[Round]:
    """Label up to each of `sizes`, and retrain. `weight` is how much each item counts in the estimate."""
    tweets, y = corpus
    items, (names, codes) = np.arange(len(y)), np.unique(y, return_inverse=True)
    weight = np.ones(len(y)) if weight is None or purpose != "estimate" else weight
    target, sides = np.unique(tweets.target, return_inverse=True)[1], sides_of(names)
    draw, score, random = Draw(len(y), seed, floor), np.ones(len(y)), np.random.default_rng(seed)
    for earlier_models, size in enumerate(sizes):
        draw.up_to(size, score * weight)
        labelled = draw.drawn
        if len(set(codes[labelled])) < 2:
            yield Round(labelled, draw.chance, None, np.full((len(y), len(names)), np.nan))
            continue
        in_pool = np.isin(items, choose_pool(items, earlier_models))
        gold = tweets[labelled], y[labelled]
        model = clone(recipe).set_params(seed=seed).fit(*gold, tweets[in_pool])
        known, probabilities = np.searchsorted(names, model.classes_), np.zeros((len(y), len(names)))
        probabilities[np.ix_(labelled, known)] = predict_gold(model, *gold, in_pool[labelled])
        if not labelled.all():
            waiting = ~labelled
            probabilities[np.ix_(waiting, known)] = predict_corpus(model, tweets[waiting], in_pool[waiting])
        yield Round(labelled, draw.chance, model, probabilities)
        spreads = spread(sides.chances(probabilities), target, weight)
        candidates = Candidates(
            probabilities, spreads, tweets.__getitem__, items[labelled], codes[labelled], model.language
        )
        score = scores(strategy, candidates, random)[purpose]


def sides_of(names: Sequence[str] | np.ndarray) -> Sides:
    """A label takes the side that its name has in a preset, and else none."""
    known = {comparable(label.name): label for labels in PRESETS.values() for label in labels}
    return Sides([known.get(comparable(str(name)), known["neutral"]) for name in names])


def replay(
    recipe: Recipe,
    strategy: str,
    corpus: Labelled,
    test: Labelled,
    sizes: Sequence[int],
    seed: int,
    purpose: str = DEFAULT_PURPOSE,
) -> Iterator[dict[str, float]]:
    """The scores on the test set after each round."""
    classes = np.unique(np.concatenate([corpus[1], test[1]]))
    truth = np.searchsorted(classes, test[1])
    for labelled, _, model, _ in rounds(recipe, strategy, corpus, sizes, seed, purpose):
        named = model.predict(test[0]) if model else np.full(len(truth), corpus[1][labelled][0])
        predicted = np.searchsorted(classes, named.astype(classes.dtype))
        yield {
            "labels": int(labelled.sum()),
            "macro_f1": macro_f1(truth, predicted, len(classes)),
            "accuracy": float((truth == predicted).mean()),
        }


def label_budgets(available: int, most: int, rounds: int) -> list[int]:
    """Gold sizes that grow by a constant factor, as they do between the server's retrainings."""
    last = min(available, most)
    first = max(min(50, last // 2), 1)
    return sorted({*np.geomspace(first, last, rounds).round().astype(int).tolist(), last})


def summarize(runs: pd.DataFrame) -> pd.DataFrame:
    """The mean over seeds, and its standard error, for each recipe, strategy and number of labels."""
    groups = runs.groupby(["recipe", "strategy", "labels"], sort=False)
    means = groups.agg(
        macro_f1=("macro_f1", "mean"), error=("macro_f1", "sem"), accuracy=("accuracy", "mean")
    )
    return means.fillna(0).reset_index()
