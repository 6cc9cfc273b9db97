"""The default strategy against random order, on seven public sets: as they are, and with one label at 5%."""

import argparse

import numpy as np
import pandas as pd

from benchmarks.labelled_sets import LabelledSet, add_data_arguments, cached_vectors, load_sets
from training.recipes import make_recipe
from training.simulation import replay
from training.text.tweets import Tweets

SIZES = (50, 75, 100, 140, 200, 280, 400)
RARE_SHARE = 0.05


def thinned(table: pd.DataFrame, label: str, seed: int) -> pd.DataFrame:
    common, rare = table[table.label != label], table[table.label == label]
    kept = round(len(common) * RARE_SHARE / (1 - RARE_SHARE))
    return pd.concat([common, rare.sample(kept, random_state=seed)])


def curves(data: LabelledSet, rare: bool, seed: int, encoder: str | None) -> list[list[float]]:
    train, test = data.train, data.test
    if rare:
        labels = sorted(set(train.label))
        train, test = (thinned(part, labels[seed % len(labels)], seed) for part in (train, test))
    recipe = make_recipe("auto", language=data.language, encoder=encoder)
    parts = [(Tweets.of(part), part.label.to_numpy(str)) for part in (train, test)]
    return [
        [100 * point["macro_f1"] for point in replay(recipe, strategy, *parts, SIZES, seed, "classifier")]
        for strategy in ("mixed", "random")
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_arguments(parser)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--encoder", default="off")
    arguments = parser.parse_args()
    half = SIZES.index(SIZES[-1] // 2)
    print(
        f"| Set | Gain over random | Gain with a 5% label | 5%: mixed at {SIZES[half]} "
        f"| 5%: random at {SIZES[-1]} |\n|---|---|---|---|---|"
    )
    everything = []
    with cached_vectors(arguments.vectors):
        for data in load_sets(arguments.data):
            runs = [
                [curves(data, rare, seed, arguments.encoder) for seed in range(arguments.seeds)]
                for rare in (False, True)
            ]
            everything.append(runs)
            print(_row(data.name, np.array(runs), half), flush=True)
    print(_row("All", np.concatenate(everything, axis=1), half))


def _row(name: str, runs: np.ndarray, half: int) -> str:
    """`runs` is (as it is or thinned, seed, mixed or random, size). Both strategies share the first size."""
    gains = (runs[:, :, 0, 1:] - runs[:, :, 1, 1:]).mean(axis=2)
    cells = [f"{gain.mean():+.1f} ± {2 * gain.std(ddof=1) / np.sqrt(len(gain)):.1f}" for gain in gains]
    cells += [f"{scores.mean():.1f}" for scores in (runs[1, :, 0, half], runs[1, :, 1, -1])]
    return f"| {name} | {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
