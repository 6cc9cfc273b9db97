"""How often the intervals over an attached folder hold the true figure, in a simulation.

The made-up folder has three candidates, four weeks and four regions. Copies have a heavy tail, and one text
has a tenth of the posts. The made-up model is too kind to one candidate, misses a swing in one week, and is
wrong about that viral text. Each run draws a new working part and new labels, by the product's own code.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np

from labeling import clocks
from labeling.corpus.hashes import item_hashes
from labeling.labels import PRESETS
from training.estimates.estimator import Estimator
from training.estimates.outside import Mass, Scale
from training.estimates.population import UNKNOWN, Items, Population, Posts
from training.folders import adding_up, drawing
from training.folders.ledgers import CERTAIN, Bucket, as_times, row_type

TARGETS, REGIONS, METRIC = ["Ada", "Bo", "Cy"], ["North", "South", "East", "West"], "voting_intention"
CELLS = {"whole": ("all", False), "week": ("week", False), "region": ("all", True)}
_NAMES = TARGETS, REGIONS, PRESETS["election"][:3]
_MONDAY = np.datetime64("2031-03-03", "h").astype(int)


class World:
    def __init__(self, n_texts, seed=0):
        random = np.random.default_rng(seed)
        copies = np.minimum(random.zipf(2.4, n_texts), n_texts // 50)
        copies[0] = copies.sum() // 9
        self.target, day = random.integers(3, size=n_texts), random.integers(28, size=n_texts)
        lean = random.normal(0, 2, (n_texts, 3))
        seen = lean + [0.7, 0, 0] * (self.target == 0)[:, None]
        lean[:, 1] += (day // 7 == 2) * (self.target == 1)
        self.truth = (lean + random.gumbel(size=lean.shape)).argmax(1)
        seen[0] = np.roll(np.eye(3)[self.truth[0]], 1) * 3
        self.chances = np.rint(CERTAIN * np.exp(seen) / np.exp(seen).sum(1, keepdims=True))
        # In the order of the texts, so that a fingerprint finds its text by searching.
        self.fingerprints = np.sort(random.integers(-(2**62), 2**62, n_texts))
        self.text = text = np.repeat(np.arange(n_texts), copies)
        self.rows = rows = np.zeros(len(text), row_type(3))
        rows["text"], rows["post"] = self.fingerprints[text], random.integers(-(2**62), 2**62, len(text))
        hours = 24 * day[text] + random.exponential(30, len(text)).astype(int)
        rows["hour"], rows["region"] = _MONDAY + hours % (28 * 24), 1 + random.integers(4, size=len(text))
        rows["target"], rows["row"] = 1 + self.target[text], np.arange(len(text))
        rows["chances"], rows["guess"] = self.chances[text], self.chances.argmax(1)[text]
        self.bucket = Bucket(rows, np.array([len(rows)]))

    def items(self, texts, sampled, chance):
        size = len(texts)
        gold, none = np.where(sampled, self.truth[texts], UNKNOWN), np.full((size, 3), np.nan)
        model = self.chances[texts] / CERTAIN, self.chances[texts].argmax(1)
        flat = np.zeros(size, int)
        return Items(self.target[texts], flat, sampled, gold, none, flat > 0, *model, flat * 1.0, chance)

    def posts(self, item, rows):
        return Posts(item, as_times(self.rows["hour"][rows]), self.rows["region"][rows].astype(int) - 1)

    def everything(self, sampled, chance):
        """As if it had been imported."""
        items = self.items(np.arange(len(self.truth)), sampled, chance)
        return Population(items, self.posts(self.text, slice(None)), *_NAMES)

    def attached(self, size, salt):
        """The drawn texts with their scale, and for a sample of them the population by each way."""
        drawn = drawing.Draw(drawing.Rates([size / len(self.truth)]), salt, np.empty(0, np.int64), 100)(
            self.bucket
        )
        texts, item = np.searchsorted(self.fingerprints, drawn.text), np.cumsum(drawn.rank == 0) - 1
        hashes = item_hashes(drawn.text, self.target[texts])
        order, none = np.argsort(hashes), np.empty(0, np.int64)
        codes = ({place + 1: place for place in range(len(each))} for each in (REGIONS, TARGETS))
        adding = adding_up.AddingUp(
            np.unique(self.rows["hour"]), ["week"], *codes, 3, hashes[order], none, none
        )
        whole, scale = adding(self.bucket), Scale(1 / drawn.chance, drawn.copies / np.bincount(item))

        @cache
        def outside(*table):
            sums = adding_up.sums_of(adding_up.table_arrays(adding, whole, table))
            texts, posts = (Mass(*each[:4], np.insert(each[4], 3, 0, 1)) for each in (sums.texts, sums.posts))
            return replace(sums, texts=texts, posts=posts)

        def populations(sampled, chance):
            items, own = self.items(texts, sampled, chance), whole.listed
            listed = Posts(order[own.of_item], as_times(own.hour), own.region, repeats=own.posts)
            expanded = replace(items, expansion=scale.texts)
            return {
                "sums": Population(expanded, listed, *_NAMES, outside=outside),
                "working part": Population(items, self.posts(item, drawn.row), *_NAMES, scale=scale),
            }

        return scale.texts, drawn.copies, populations


def _sample(weight, labels, random):
    """Chances that follow the weights, as the stream's do."""
    rates = clocks.rates(weight, clocks.DEFAULT_FLOOR)
    arrivals = random.exponential(size=len(rates)) / rates
    level = np.partition(arrivals, labels)[labels]
    return arrivals < level, clocks.chance(rates * level)


def _figures(population, counting):
    estimator = Estimator(population, counting)
    for name, (period, by_region) in CELLS.items():
        table = estimator.estimate(estimator.cells(period, by_region=by_region))
        yield name, np.array([table.read(METRIC, each).ravel() for each in ("estimate", "low", "high")])


def simulate(n_texts=100_000, size=4000, labels=600, runs=200, with_imported=True):
    """By way, counting and kind of cell: coverage, the mean error, and the mean half-width."""
    world, found = World(n_texts), defaultdict(list)
    census = world.everything(np.ones(n_texts, bool), np.ones(n_texts))
    truth = {counting: dict(_figures(census, counting)) for counting in ("text", "post")}
    for run in range(runs):
        random = np.random.default_rng([1, run])
        expansion, copies, populations = world.attached(size, run)
        for counting in truth:
            ways = populations(*_sample(expansion * (copies if counting == "post" else 1), labels, random))
            if with_imported:
                weight = np.bincount(world.text) if counting == "post" else np.ones(n_texts)
                ways["imported"] = world.everything(*_sample(weight, labels, random))
            for way, population in ways.items():
                for cells, (estimate, low, high) in _figures(population, counting):
                    true = truth[counting][cells][0]
                    found[way, counting, cells].append(
                        [(low <= true) & (true <= high), estimate - true, (high - low) / 2]
                    )
    return {
        key: (np.mean(own[:, 0]), np.abs(own[:, 1].mean(0)).max(), np.mean(own[:, 2]))
        for key, own in zip(found, map(np.array, found.values()), strict=True)
    }


def report(**sizes):
    print(
        "| Way | Counting | Cells | Coverage | Largest bias, points | ± points |\n|---|---|---|---|---|---|"
    )
    for key, (coverage, bias, margin) in sorted(simulate(**sizes).items()):
        print(f"| {' | '.join(key)} | {coverage:.1%} | {100 * bias:.2f} | {100 * margin:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("texts", 100_000), ("size", 4000), ("labels", 600), ("runs", 300)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given = vars(parser.parse_args())
    report(n_texts=given.pop("texts"), **given)


if __name__ == "__main__":
    main()
