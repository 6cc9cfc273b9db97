"""Real crowds for the consensus benchmarks: FOLDER/<set>/label.csv (item, worker, label) and truth.csv."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from labeling.arrays import Ints
from labeling.votes import Votes, from_columns


class CrowdSet(NamedTuple):
    name: str
    table: pd.DataFrame
    votes: Votes
    truth: Ints  # -1 where unknown

    def accuracy(self, labels: Ints) -> float:
        return float(100 * np.mean((labels == self.truth)[self.truth >= 0]))

    def majority_accuracy(self, votes: Votes) -> float:
        """A tie scores what tossing a coin would."""
        counts = votes.counts()[self.truth >= 0]
        leaders = counts == counts.max(axis=1, keepdims=True)
        right = leaders[np.arange(len(counts)), self.truth[self.truth >= 0]]
        return float(100 * np.mean(right / leaders.sum(axis=1)))


def load_crowds(description: str | None) -> list[CrowdSet]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="a folder with crowd sets below it")
    crowds = []
    for path in sorted(parser.parse_args().data.rglob("label.csv")):
        table = pd.read_csv(path)
        votes, items, _, labels = from_columns(table["item"], table["worker"], table["label"])
        truth = pd.read_csv(path.with_name("truth.csv")).set_index("item")["truth"].reindex(items)
        crowds.append(CrowdSet(path.parent.name, table, votes, pd.Index(labels).get_indexer(truth)))
    if not crowds:
        parser.error("found no label.csv in that folder")
    return crowds


def print_table(header: str, rows: Iterable[Iterable[object]], digits: int = 1) -> None:
    print(f"| {header} |\n|{'---|' * (header.count('|') + 1)}")
    for row in rows:
        print("|", " | ".join(f"{x:.{digits}f}" if isinstance(x, float) else str(x) for x in row), "|")
    print(flush=True)
