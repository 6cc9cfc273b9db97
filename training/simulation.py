"""Replay a labelled file through the server's assignment, training and selection."""

from collections.abc import Iterator, Sequence
from random import Random

import numpy as np
import pandas as pd
from sklearn.base import clone

from labeling.assignment import new_item_streams, random_keys
from labeling.errors import InputError
from training.cycle import MIN_LABELS, choose_pool, predict_corpus
from training.evaluation import macro_f1
from training.recipe import Recipe, copy_groups
from training.selection import Candidates, rank
from training.text.tweets import Tweets

SAMPLE_SHARE = 0.3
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


def replay(
    recipe: Recipe, strategy: str, corpus: Labelled, test: Labelled, sizes: Sequence[int], seed: int
) -> Iterator[dict[str, float]]:
    """Label up to each of `sizes`, retrain, and yield the scores on the test set."""
    tweets, y = corpus
    items = np.arange(len(y))
    streams, random = Random(seed), np.random.default_rng(seed)
    queues = {"sample": iter(np.argsort(random_keys(items, seed))), "uncertain": iter(items[:0])}
    labelled = np.zeros(len(y), dtype=bool)
    classes = np.unique(np.concatenate([y, test[1]]))
    truth = np.searchsorted(classes, test[1])
    for earlier_models, size in enumerate(sizes):
        for _ in range(min(size, len(y)) - labelled.sum()):
            offers = (item for stream in new_item_streams(streams, SAMPLE_SHARE) for item in queues[stream])
            labelled[next(item for item in offers if not labelled[item])] = True
        if len(set(y[labelled])) < 2:
            predicted = np.full(len(truth), np.searchsorted(classes, y[labelled][0]))
        else:
            pool = choose_pool(items, earlier_models)
            model = clone(recipe).set_params(seed=seed).fit(tweets[labelled], y[labelled], tweets[pool])
            predicted = np.searchsorted(classes, model.predict(test[0]).astype(classes.dtype))
            if size != sizes[-1]:
                waiting = items[~labelled]
                chances = predict_corpus(model, tweets[waiting], np.isin(waiting, pool))
                gold = tweets[labelled], np.searchsorted(model.classes_, y[labelled])
                candidates = Candidates(chances, tweets[waiting].__getitem__, *gold, model.language)
                queues["uncertain"] = iter(waiting[rank(strategy, candidates, random)])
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
