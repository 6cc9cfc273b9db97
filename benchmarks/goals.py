"""Do intervals hold when labelling stops at a goal, and how near did the forecast come?

    python -m benchmarks.goals --data FOLDER [--draws 200] [--only SET]...

Items are dealt by the server's clocks and scores, with the quick classifier of `benchmarks.estimates`.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks import estimates
from benchmarks.estimates import Study
from training.estimates import stopping
from training.estimates.estimator import Estimator
from training.estimates.influence import spread
from training.estimates.metrics import headline
from training.selection import Candidates, scores
from training.simulation import Draw
from training.text.tweets import Tweets

PERIODS = "2020-01-01,2021-01-01,2021-07-01,2022-01-01"
# The corpus, the period, and the goals in points.
SETS = {
    "debate": (estimates.debate, "all", (8, 4, 2)),
    "covid": (estimates.covid, "all", (20, 8, 4)),
    "tweeteval": (estimates.tweeteval, "all", (20, 8, 4)),
    "covid-periods": (estimates.covid, PERIODS, (12,)),
}
GROWTH, LOOKS_A_MODEL, FIRST_MODEL = 1.1, 4, 30


def looks(of: Study, seed: int) -> Iterator[Estimator]:
    """The study before its first label, and then each time that the labels have grown by a tenth."""
    size, random = len(of.truth), np.random.default_rng(seed)
    draw, score, chances = Draw(size, int(random.integers(2**62))), np.ones(size), np.full((size, 3), np.nan)
    for look in count():
        labels = round(8 * GROWTH**look) if look else 0
        draw.up_to(labels, score)
        if labels >= FIRST_MODEL and look % LOOKS_A_MODEL == 0:
            chances, gold = estimates.predict(of, draw.drawn), np.flatnonzero(draw.drawn)
            spreads = spread(chances[:, :2], of.population.items.target, np.ones(size))
            candidates = Candidates(chances, spreads, Tweets.of, gold, of.truth[gold])
            score = scores("mixed", candidates, random)["estimate"]
        items = replace(estimates.revealed(of, draw.drawn, draw.drawn, chances), chance=draw.chance)
        yield Estimator(replace(of.population, items=items))


def measure(of: Study, period: str, goals: tuple[int, ...], draws: int) -> Iterator[str]:
    complete = Estimator(of.population)
    cells, everything = complete.cells(period), complete.cells()
    metric, judged = headline(cells.n_targets).name, stopping.judged_cells(complete.estimate(cells))
    truth = complete.estimate(cells).only(judged).read(metric)
    found: dict[int, dict[str, list[float]]] = {points: defaultdict(list) for points in goals}
    for seed in range(draws):
        waiting, seen = list(goals), []
        for estimator in looks(of, seed):
            whole = estimator.estimate(everything)
            table = whole if period == "all" else estimator.estimate(cells).only(judged)
            seen.append((labels := int(whole.sample.sum()), table, whole))
            held = np.mean((table.read(metric, "low") <= truth) & (truth <= table.read(metric, "high")))
            for points in list(waiting):
                own = found[points]
                if len(own["first narrow"]) == seed and stopping.margins(table).max() <= points / 100:
                    own["first narrow"].append(held)
                if stopping.is_met(table, points).all():
                    waiting.remove(points)
                    own["labels"].append(labels)
                    own["held"].append(held)
                    for when, share in (("at the start", 0), ("a third in", 1 / 3)):
                        then, *tables = [look for look in seen if look[0] <= share * labels][-1]
                        own[when].append((then + stopping.look_ahead(*tables, points).more_labels) / labels)
            if not waiting:
                break
    for points, own in found.items():
        start, (low, middle, high) = (
            np.median(own["at the start"]),
            np.quantile(own["a third in"], (0.1, 0.5, 0.9)),
        )
        held = f"{np.mean(own['held']):.1%} | {np.mean(own['first narrow']):.1%}"
        forecasts = f"{start:.2f} | {middle:.2f} ({low:.2f} to {high:.2f})"
        yield f"±{points} | {np.median(own['labels']):,.0f} | {held} | {forecasts}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--only", choices=SETS, action="append")
    arguments = parser.parse_args()
    print("| Set | Goal | Labels | Coverage | Without the least | First forecast | A third of the way |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in arguments.only or SETS:
        read, period, goals = SETS[name]
        for row in measure(read(arguments.data), period, goals, arguments.draws):
            print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
