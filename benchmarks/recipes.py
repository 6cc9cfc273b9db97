"""Macro-F1 of the recipes on seven public sets, at 100 labels, a fifth of the labels and all of them."""

import argparse

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.labelled_sets import LabelledSet, add_data_arguments, cached_vectors, load_sets
from training.recipes import make_recipe

SPARSE = "auto-sparse"


def measure(name: str, data: LabelledSet, size: int, seed: int) -> float:
    recipe = make_recipe("auto", encoder="off") if name == SPARSE else make_recipe(name)
    train = data.train.sample(size, random_state=seed)
    model = recipe.set_params(language=data.language, seed=seed).fit(train.text, train.label)
    return 100 * f1_score(data.test.label, model.predict(data.test.text), average="macro")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_arguments(parser)
    parser.add_argument("--recipes", nargs="+", default=["chile", SPARSE, "encoder"])
    parser.add_argument("--seeds", type=int, default=5, help="random draws of the smaller training sets")
    arguments = parser.parse_args()
    print(
        f"| Set (labels in all) | {' | '.join(arguments.recipes)} |\n|---|{'---|' * len(arguments.recipes)}"
    )
    rows = []
    with cached_vectors(arguments.vectors):
        for data in load_sets(arguments.data):
            total = len(data.train)
            plan = ((100, arguments.seeds), (total // 5, arguments.seeds), (total, 1))
            rows.append(
                [
                    [
                        np.mean([measure(name, data, size, seed) for seed in range(seeds)])
                        for size, seeds in plan
                    ]
                    for name in arguments.recipes
                ]
            )
            print(_row(f"{data.name} ({total:,})", np.array(rows[-1])), flush=True)
    print(_row("Mean", np.mean(rows, axis=0)))


def _row(name: str, cells: np.ndarray) -> str:
    return f"| {name} | {' | '.join(' / '.join(f'{value:.1f}' for value in cell) for cell in cells)} |"


if __name__ == "__main__":
    main()
