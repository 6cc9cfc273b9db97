"""CPU time of consensus: against crowd-kit on real crowds, and on a million made-up votes."""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene

from benchmarks.consensus import settle
from benchmarks.crowds import load_crowds, print_table
from benchmarks.simulated_crowd import simulate_votes
from labeling.agreement.report import measure_agreement
from labeling.consensus.fit import fit_crowd
from labeling.consensus.verdict import Rule, judge
from labeling.votes import Votes, from_columns


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def aggregate(votes: Votes) -> object:
    return judge(votes.counts(), fit_crowd(votes).posterior(votes), Rule())


def aggregate_table(table: pd.DataFrame) -> object:
    return aggregate(from_columns(table["item"], table["worker"], table["label"]).votes)


def main() -> None:
    crowds = load_crowds(__doc__)
    times = [
        (
            seconds(partial(DawidSkene().fit_predict, crowd.table.rename(columns={"item": "task"}))),
            seconds(partial(aggregate_table, crowd.table)),
        )
        for crowd in crowds
    ]
    rows = zip([*(crowd.name for crowd in crowds), "All"], [*times, np.sum(times, axis=0)], strict=True)
    print_table(
        "Set | crowd-kit Dawid-Skene, ms | Tagvote, ms | Ratio",
        [[name, 1000 * theirs, 1000 * ours, theirs / ours] for name, (theirs, ours) in rows],
    )

    skills = np.random.default_rng(0).uniform(0.5, 0.95, 10_000)
    skills[::20] = 0
    votes, _ = simulate_votes(list(skills), 333_334, 3, (0.25,) * 4)
    steps = {
        "Weigh and judge": partial(aggregate, votes),
        "Review, discard, weigh again and judge": partial(settle, votes, Rule()),
        "Agreement": partial(measure_agreement, votes, (0, 2, 1)),
    }
    table = []
    for name, work in steps.items():
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        table.append([name, seconds(work, 1), peak])
    print_table("A million votes, 10,000 annotators | Seconds | Peak MB allocated", table)


if __name__ == "__main__":
    main()
