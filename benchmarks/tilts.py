"""Does a draw with known chances train as well as always asking the most uncertain item?

python -m benchmarks.tilts --data FOLDER [--seeds 20]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import f1_score

from benchmarks.one_stream import JUDGED, RETRAININGS, read
from training.recipe import Recipe
from training.recipes import make_recipe
from training.simulation import Draw, Labelled, Round, hold_out_quarter, rounds
from training.text.tweets import Tweets

DESIGNS = {
    "classifier": ("mixed", "classifier"),
    "estimate": ("mixed", "estimate"),
    "random": ("random", "estimate"),
}


def margins(probabilities: np.ndarray) -> np.ndarray:
    top = np.sort(probabilities, axis=1)
    return top[:, -1] - top[:, -2]


def ranked(recipe: Recipe, corpus: Labelled, seed: int) -> Iterator[Round]:
    """It starts from the same random items as the others."""
    (tweets, y), order = corpus, np.argsort(Draw(len(corpus[1]), seed).keys)
    labelled = np.zeros(len(y), bool)
    for size in RETRAININGS:
        labelled = labelled.copy()
        labelled[order[~labelled[order]][: size - labelled.sum()]] = True
        probabilities = recipe.set_params(seed=seed).fit(tweets[labelled], y[labelled]).predict_proba(tweets)
        order = np.argsort(margins(probabilities))
        yield Round(labelled, np.full(len(y), np.nan), recipe, probabilities)


def judge(study: Iterator[Round], test: Labelled) -> list[float]:
    """Macro-F1 at each size, and the mean percentile of dealt items' uncertainty among those that waited."""
    f1, percentiles, before = [], [], None
    for size, now in zip(RETRAININGS, study, strict=True):
        if size in JUDGED:
            f1.append(100 * f1_score(test[1], now.model.predict(test[0]), average="macro"))
        if before:
            doubt = rankdata(-margins(before.probabilities[~before.labelled]))
            percentiles += list(100 * doubt[now.labelled[~before.labelled]] / len(doubt))
        before = now
    return [*f1, np.mean(percentiles)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    print("| Set | Design | Macro-F1 at 300 | At 1,000 | Percentile of uncertainty |\n|---|---|--:|--:|--:|")
    for name, language in {"debate": "en", "covid": "pt", "tweeteval": "en"}.items():
        posts = read(arguments.data, name).drop_duplicates(["essence", "target"])
        corpus, test = hold_out_quarter(Tweets.of(posts), posts["label"].to_numpy(str), 0)
        recipe, seeds = make_recipe("auto", language=language, encoder="off"), range(arguments.seeds)
        studies = {"ranking": [ranked(recipe, corpus, seed) for seed in seeds]}
        for design, (strategy, purpose) in DESIGNS.items():
            studies[design] = [rounds(recipe, strategy, corpus, RETRAININGS, seed, purpose) for seed in seeds]
        for design, own in studies.items():
            found = np.array([judge(study, test) for study in own])
            (*f1, doubt), errors = found.mean(0), found.std(0, ddof=1) / np.sqrt(len(found))
            scores = " | ".join(
                f"{value:.1f} ± {error:.1f}" for value, error in zip(f1, errors, strict=False)
            )
            print(f"| {name} | {design} | {scores} | {doubt:.0f} |", flush=True)


if __name__ == "__main__":
    main()
