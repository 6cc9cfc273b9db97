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
from training.estimates.estimator import Estimator
from training.estimates.influence import spread
from training.estimates.metrics import headline
from training.estimates.periods import NO_DAY
from training.estimates.population import NEGATIVE, POSITIVE, UNKNOWN, Items, Population, Posts, Sides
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


class Figures:
    """What is estimated of a corpus: the headline metric or, unless labels take both sides, their shares."""

    def __init__(self, tweets: Tweets, y: np.ndarray) -> None:
        names, self.codes = np.unique(y, return_inverse=True)
        sides, size = sides_of(names), len(y)
        race, self.target = list[str](), np.zeros(size, int)
        if np.isin((POSITIVE, NEGATIVE), sides.of(np.arange(len(names)))).all():
            named = np.asarray(tweets.target, str)
            if race := sorted(set(named.tolist()) - {""}):
                self.target = np.where(named == "", -1, np.searchsorted(race, named))
            self.metric, self.views = headline(len(race)), [sides]
            self.title = self.metric.title.lower()
        else:
            # A label's share is the positive share if all others count as negative.
            yes, no = (
                next(each for each in PRESETS["sentiment"] if each.polarity == sign) for sign in (1, -1)
            )
            self.views = [Sides([yes if name == own else no for name in names]) for own in names]
            self.metric, self.title = headline(1), "each label's share"
        self.race: Sequence[str | None] = race or (None,)
        self.weight = (self.target >= 0).astype(float)
        everything = Round(np.ones(size, bool), np.ones(size), None, np.full((size, len(names)), np.nan))
        self.truth = self._read(everything)[0]

    def judge(self, study: Round) -> dict[str, float]:
        """Over the figures that have an estimate: its error, its ±, and how many intervals hold."""
        found = self._read(study) - self.truth
        error, low, high = found[:, ~np.isnan(found).any(0)]
        if not len(error):
            return {}
        return {
            "estimate_error": float(np.sqrt(np.mean(error**2))),
            "estimate_margin": float(np.mean(high - low) / 2),
            "coverage": float(np.mean((low <= 1e-9) & (high >= -1e-9))),
        }

    def population(self, study: Round, sides: Sides) -> Population:
        size, unknown = len(self.codes), np.full(len(self.codes), UNKNOWN)
        items = Items(
            self.target,
            stratum=np.zeros(size, int),
            sampled=study.labelled,
            gold=np.where(study.labelled, sides.of(self.codes), UNKNOWN),
            posterior=np.full((size, 2), np.nan),
            skipped=np.zeros(size, bool),
            predicted=sides.chances(study.probabilities),
            guess=unknown,
            turn=np.zeros(size),
            chance=study.chance,
        )
        return Population(items, Posts(np.arange(size), np.full(size, NO_DAY), unknown), self.race)

    def _read(self, study: Round) -> np.ndarray:
        """(estimate, low or high; figure)"""
        tables = [Estimator(self.population(study, sides)).table() for sides in self.views]
        readings = ("estimate", "low", "high")
        return np.array(
            [np.ravel([table.read(self.metric.name, each) for table in tables]) for each in readings]
        )


def replay(
    recipe: Recipe,
    strategy: str,
    corpus: Labelled,
    test: Labelled,
    sizes: Sequence[int],
    seed: int,
    purpose: str = DEFAULT_PURPOSE,
) -> Iterator[dict[str, float]]:
    """After each round: the scores on the test set, and how well the corpus is estimated."""
    classes = np.unique(np.concatenate([corpus[1], test[1]]))
    truth = np.searchsorted(classes, test[1])
    figures = Figures(*corpus)
    for study in rounds(recipe, strategy, corpus, sizes, seed, purpose, figures.weight):
        labelled, model = study.labelled, study.model
        named = model.predict(test[0]) if model else np.full(len(truth), corpus[1][labelled][0])
        predicted = np.searchsorted(classes, named.astype(classes.dtype))
        yield {
            "labels": int(labelled.sum()),
            "macro_f1": macro_f1(truth, predicted, len(classes)),
            "accuracy": float((truth == predicted).mean()),
            **figures.judge(study),
        }


def label_budgets(available: int, most: int, rounds: int) -> list[int]:
    """Gold sizes that grow by a constant factor, as they do between the server's retrainings."""
    last = min(available, most)
    first = max(min(50, last // 2), 1)
    return sorted({*np.geomspace(first, last, rounds).round().astype(int).tolist(), last})


def summarize(runs: pd.DataFrame) -> pd.DataFrame:
    """Over seeds, by recipe, strategy and number of labels. `error` is macro-F1's standard error."""
    runs = runs.reindex(columns=runs.columns.union(["estimate_error", "estimate_margin", "coverage"]))
    means = runs.groupby(["recipe", "strategy", "labels"], sort=False).agg(
        macro_f1=("macro_f1", "mean"),
        error=("macro_f1", "sem"),
        accuracy=("accuracy", "mean"),
        estimate_error=("estimate_error", lambda errors: np.sqrt((errors**2).mean())),
        estimate_margin=("estimate_margin", "mean"),
        coverage=("coverage", "mean"),
    )
    return means.fillna({"error": 0}).reset_index()
