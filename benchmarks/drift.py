"""How often the drift warning is false, and how many labels it takes to notice a true change.

    python -m benchmarks.drift [--years 100] [--covid FILE]

Made-up labels are drawn with chances that follow the model's doubt, as in a study, and looked at daily.
FILE is CoViD-Pol's table. There `auto` is retrained as the labels come in, in the order of the posts.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.clicking import print_table
from labeling import clocks
from training.drift import Labels, find_rise
from training.recipes import make_recipe
from training.text.tweets import Tweets

LOOK_EVERY = 10


def made_up(random, count, error, rise=0.0, per_day=LOOK_EVERY, floor=clocks.DEFAULT_FLOOR):
    """The model knows its own chance of a mistake, but knows nothing of the `rise`."""
    doubt = random.beta(2 * error / (1 - error), 2, 10 * count)
    rate = clocks.rates(doubt, floor)
    drawn = random.choice(len(rate), count, p=rate / rate.sum())
    wrong = random.random(count) < doubt[drawn] + (1 - doubt[drawn]) * rise / (1 - error)
    return Labels(np.arange(count) / per_day, wrong.astype(float), 100 / rate[drawn])


def first_warning(labels, start, step):
    """How many labels after `start` it came."""
    looks = range(start + step, len(labels.time) + 1, step)
    return next((end - start for end in looks if find_rise(labels.part(0, end))), np.inf)


def false_alarms(random, years):
    def share(per_day, error, floor=clocks.DEFAULT_FLOOR):
        runs = (made_up(random, 365 * per_day, error, 0, per_day, floor) for _ in range(years))
        return f"{np.mean([first_warning(each, 0, per_day) < np.inf for each in runs]):.1%}"

    rows = [[str(n), share(n, 0.1), share(n, 0.3), share(n, 0.3, floor=1)] for n in (2, 10, 50)]
    print_table(["Labels a day", "Years with a false alarm, error 10%", "30%", "30%, equal chances"], rows)


def delays(random, runs, before=1000, after=1500):
    rows = []
    for error, rise in ((0.1, 0.1), (0.1, 0.2), (0.3, 0.1), (0.3, 0.2), (0.3, 0.3)):
        waits = []
        for _ in range(runs):
            old, new = made_up(random, before, error), made_up(random, after, error, rise)
            both = map(np.concatenate, zip(old, new._replace(time=new.time + before), strict=True))
            waits.append(first_warning(Labels(*both), before, LOOK_EVERY))
        rows.append([f"{error:.0%} to {error + rise:.0%}", *_waits(waits)])
    print_table(["Error", "Noticed", "Median labels", "Nine in ten by"], rows)


def _waits(waits):
    quantiles = np.quantile(waits, [0.5, 0.9], method="higher")
    return [f"{np.isfinite(waits).mean():.0%}", *(f"{n:.0f}" if n < np.inf else "-" for n in quantiles)]


def replay(posts, start):
    """The labels until the first warning after `start`. The model is retrained at each tenth of growth."""
    tweets, truth, trained = Tweets.of(posts), posts.label.to_numpy(str), 0
    for end in range(start + LOOK_EVERY, len(posts) + 1, LOOK_EVERY):
        if end >= 1.1 * trained:
            trained, model = end, make_recipe("auto", language="pt", encoder="off")
            model.fit(tweets[:end], truth[:end])
            chances = np.vstack(
                [model.held_out(tweets[:end], truth[:end]), model.predict_proba(tweets)[end:]]
            )
            wrong = (model.classes_[chances.argmax(axis=1)] != truth).astype(float)
        if find_rise(Labels(posts.time.to_numpy(), wrong, np.ones(len(posts))).part(0, end)):
            return end - start
    return np.inf


def covid(random, file, runs, size=1000):
    table = pd.read_csv(file, dtype=str).rename(columns={"content": "text"}).drop_duplicates("text")
    table["time"] = pd.to_datetime(table.post_date).astype("int64").astype(float)
    rows = []
    for question in ("final_sentiment", "final_stance"):
        posts = table.assign(label=table[question]).dropna(subset=["label", "text"])
        waits = {"in shuffled order": [], "in true order": [], "a third of the later labels changed": []}
        for _ in range(runs):
            shuffled = posts.sample(size, random_state=random)
            dated = shuffled.sort_values("time", kind="stable")
            shuffled = shuffled.assign(time=dated.time.to_numpy())
            names = sorted(set(shuffled.label))
            others = shuffled.label.map(dict(zip(names, np.roll(names, 1), strict=True)))
            is_changed = (np.arange(size) >= size // 2) & (random.random(size) < 1 / 3)
            changed = shuffled.assign(label=shuffled.label.mask(is_changed, others))
            for own, each, start in zip(
                waits.values(), (shuffled, dated, changed), (50, 50, size // 2), strict=True
            ):
                own.append(replay(each, start))
        rows += [[f"{question}, {name}", *_waits(own)] for name, own in waits.items()]
    print_table(["Covid tweets", "Warned", "Median labels", "Nine in ten by"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=100, help="Runs for each made-up case.")
    parser.add_argument("--covid", type=Path)
    parser.add_argument("--covid-runs", type=int, default=10)
    arguments, seeded = parser.parse_args(), np.random.default_rng(0)
    if arguments.years:
        false_alarms(seeded, arguments.years)
        delays(seeded, arguments.years)
    if arguments.covid:
        covid(seeded, arguments.covid, arguments.covid_runs)
