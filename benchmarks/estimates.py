"""Do the intervals hold? Hides the labels of real tweets, draws a sample, estimates, and repeats.

    python -m benchmarks.estimates --data FOLDER [--draws 200]

FOLDER holds tweets/gop-debate-2015.csv and tweets/covid-pt/. In every draw the papers' classifier (TF-IDF
and a linear SVM) is trained afresh on that draw's labels alone.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from training.estimates.estimator import Estimator
from training.estimates.frames import estimator_for
from training.estimates.metrics import headline
from training.estimates.planner import widths
from training.estimates.population import AS_TOTALS, UNKNOWN, Items, Population

CANDIDATES = ["Donald Trump", "Ted Cruz", "Jeb Bush", "Ben Carson"]
FOLDS = 5
Generator = np.random.Generator


@dataclass(frozen=True)
class Study:
    """A corpus with every label known, and a row of features per item."""

    population: Population
    features: csr_matrix

    @property
    def truth(self) -> np.ndarray:
        return self.population.items.gold


def study(posts: pd.DataFrame) -> Study:
    posts = posts.assign(label=posts.groupby(["text", "target"])["label"].transform("first"))
    population = estimator_for(posts).population
    texts = posts["text"].groupby(population.posts.item).first()
    return Study(population, TfidfVectorizer(sublinear_tf=True, min_df=2).fit_transform(texts))


def debate(data: Path, everyone: bool = False) -> Study:
    posts = pd.read_csv(data / "tweets/gop-debate-2015.csv")
    names = {"candidate": "target", "sentiment": "label", "user_timezone": "region"}
    posts = posts.rename(columns=names).dropna(subset="target").query("target != 'No candidate mentioned'")
    posts = posts if everyone else posts[posts["target"].isin(CANDIDATES)]
    common = posts["region"].value_counts().index[:8]
    time = pd.to_datetime(posts["tweet_created"], utc=True)
    text, region = posts["text"].str.strip(), posts["region"].where(posts["region"].isin(common))
    return study(posts.assign(time=time, text=text, region=region))


def covid(data: Path) -> Study:
    posts = pd.read_csv(data / "tweets/covid-pt/Covid-Pol_Corpus_v2.0.csv")
    label = posts["final_sentiment"].replace("unclear", "neutral").fillna("neutral")
    label = label.where(posts["relevant"], "not-political")
    text = posts["content"].str.strip()
    return study(pd.DataFrame({"text": text, "target": "vaccines", "label": label, "time": posts.post_date}))


def predict(of: Study, labelled: np.ndarray, folds: int = FOLDS) -> np.ndarray:
    """Chances of the three sides, cross-fitted for the labelled items."""

    def scores(train: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        model = LinearSVC(tol=0.01, random_state=0).fit(of.features[train], of.truth[train])
        return softmax(2 * model.decision_function(of.features[rows]), axis=1)

    train = np.flatnonzero(labelled)
    chances = scores(train, slice(None))
    for fold in range(folds):
        chances[train[fold::folds]] = scores(np.delete(train, slice(fold, None, folds)), train[fold::folds])
    return chances


def choose(rng: Generator, among: np.ndarray, size: int) -> np.ndarray:
    chosen = np.zeros(len(among), dtype=bool)
    chosen[rng.permutation(np.flatnonzero(among))[:size]] = True
    return chosen


def revealed(of: Study, sampled: np.ndarray, labelled: np.ndarray, model: np.ndarray | None = None) -> Items:
    chances = predict(of, labelled) if model is None else model
    gold = np.where(labelled, of.truth, UNKNOWN)
    return replace(
        of.population.items, sampled=sampled, gold=gold, predicted=chances[:, :2], guess=chances.argmax(1)
    )


def plain(of: Study, size: int, rng: Generator) -> Items:
    sampled = choose(rng, of.truth >= 0, size)
    return revealed(of, sampled, sampled)


def useless_model(of: Study, size: int, rng: Generator) -> Items:
    sampled = choose(rng, of.truth >= 0, size)
    return revealed(of, sampled, sampled, rng.dirichlet(np.ones(3), len(sampled)))


def excellent_model(of: Study, size: int, rng: Generator) -> Items:
    """Wrong on 3% of items, always toward positive, so that a small sample often shows no error."""
    sampled = choose(rng, of.truth >= 0, size)
    return revealed(of, sampled, sampled, np.eye(3)[np.where(rng.random(len(sampled)) < 0.03, 0, of.truth)])


def second_import(of: Study, size: int, rng: Generator, caught_up: float = 0.1) -> Items:
    """A third of the corpus arrives late, is far more positive, and has little or no sample yet."""
    late = rng.random(len(of.truth)) < np.where(of.truth == 0, 0.6, 0.2)
    sampled = choose(rng, late, int(size * caught_up)) | choose(rng, ~late, size - int(size * caught_up))
    return replace(revealed(of, sampled, sampled), stratum=late.astype(int))


def hard_ones_skipped(of: Study, size: int, rng: Generator) -> Items:
    """Positive tweets are skipped five times as often as others, and never get a vote."""
    sampled = choose(rng, of.truth >= 0, size)
    skipped = sampled & (rng.random(len(sampled)) < np.where(of.truth == 0, 0.15, 0.03))
    return replace(revealed(of, sampled, sampled & ~skipped), skipped=skipped)


def active_learning(of: Study, size: int, rng: Generator) -> Items:
    """In three rounds, seven items are chosen by uncertainty for every three that are drawn."""
    order, labelled = rng.permutation(len(of.truth)), np.zeros(len(of.truth), dtype=bool)
    for done in (1, 2, 3):
        sampled = order < size * done // 3
        labelled |= sampled
        top = np.sort(predict(of, labelled, folds=0), axis=1)
        labelled[np.argsort(np.where(labelled, 2, top[:, -1] - top[:, -2]))[: size * 7 // 9]] = True
    return revealed(of, sampled, labelled)


def steered(of: Study, size: int, rng: Generator) -> Items:
    """Half of the labels go to the third of the months whose intervals were widest after the first half."""
    first = plain(of, size // 2, rng)
    estimator = Estimator(replace(of.population, items=first))
    cells = estimator.cells("month")
    widest = np.argsort(-widths(estimator.estimate(cells)))[: len(cells.period) // 3]
    stratum = np.zeros(len(of.truth), dtype=int)
    stratum[cells.item[np.isin(cells.domain // cells.n_targets, widest)]] = 1
    sampled = first.sampled | choose(rng, (stratum == 1) & ~first.sampled, size // 2)
    return replace(revealed(of, sampled, sampled), stratum=stratum)


@dataclass(frozen=True)
class View:
    """Which figures are judged."""

    name: str
    period: str = "all"
    by_region: bool = False
    every_post: bool = False
    metric: str | None = None


def judge(of: Study, draws: list[Items], view: View) -> str:
    """Coverage, mean half-width, and the errors of three methods where all three have an answer."""
    complete = Estimator(of.population, every_post=view.every_post)
    cells = complete.cells(view.period, by_region=view.by_region)
    metric = view.metric or headline(cells.n_targets).name
    truth = complete.estimate(cells).read(metric)
    figures = []
    for items in draws:
        found = Estimator(replace(of.population, items=items), every_post=view.every_post).estimate(cells)
        only_sample = replace(items, gold=np.where(items.sampled, items.gold, UNKNOWN))
        alone = Estimator(replace(of.population, items=only_sample), every_post=view.every_post).estimate(
            cells
        )
        ours = [found.read(metric, reading) for reading in ("low", "high", "estimate", "counted_model")]
        figures.append(np.array([*ours, alone.read(metric, "counted_gold")]) - truth)
    low, high, *errors = np.stack(figures, 1)
    given, comparable = ~np.isnan(low), ~np.isnan(sum(errors))
    coverage = np.mean((low[given] <= 1e-9) & (high[given] >= -1e-9))
    corrected, classified, sample = (100 * np.sqrt(np.mean(error[comparable] ** 2)) for error in errors)
    width = 50 * np.mean((high - low)[given])
    return f"{coverage:.1%} | ±{width:.1f} | {corrected:.2f} | {sample:.2f} | {classified:.2f}"


def judge_leads(of: Study, draws: list[Items]) -> str:
    totals = np.array([AS_TOTALS[of.truth[of.population.items.target == t]].sum(0) for t in range(4)])
    truth = dict(zip(of.population.targets, headline(4).of(totals), strict=True))
    leads = pd.DataFrame(
        row for items in draws for row in Estimator(replace(of.population, items=items)).leads()
    )
    true = leads["target"].map(truth) - leads["over"].map(truth)
    coverage, width = true.between(leads.low, leads.high).mean(), 50 * (leads.high - leads.low).mean()
    return f"{coverage:.1%} | ±{width:.1f} | {100 * np.sqrt(((leads.lead - true) ** 2).mean()):.2f} | |"


Scenario = tuple[str, Study, Callable[[Study, int, Generator], Items], int, list[View]]


def scenarios(data: Path) -> Iterator[Scenario]:
    tweets, vaccines = debate(data), covid(data)
    whole, months = View("debate"), View("covid by month", "month")
    shares = View("debate, positive share", metric="positive_share")
    small = [
        View("debate by region", by_region=True),
        replace(shares, name="debate, positive share by region", by_region=True),
    ]
    for size in (300, 1000):
        views = [whole, shares, View("debate, every post", every_post=True), *small]
        yield "Plain", tweets, plain, size, views
        yield "Plain", vaccines, plain, size, [months, View("covid by week", "week")]
    for size in (100, 300):
        yield "Thin candidates", debate(data, everyone=True), plain, size, [View("debate, all ten")]
    for name, draw in {
        "Useless model": useless_model,
        "Excellent model": excellent_model,
        "Second import": second_import,
        "Second import, no sample yet": partial(second_import, caught_up=0),
        "Hard tweets skipped": hard_ones_skipped,
        "Active learning": active_learning,
    }.items():
        yield name, tweets, draw, 300, [whole]
        yield name, vaccines, draw, 1000, [months]
    yield "Steered", vaccines, steered, 1000, [View("covid"), months]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| Scenario | Figures | Labels | Coverage | Interval | Error | Sample alone | Classify and count |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name, of, draw, size, views in scenarios(arguments.data):
        rng = np.random.default_rng(arguments.seed)
        # A draw by month judges 48 intervals at once, so fewer draws tell as much.
        n_draws = arguments.draws if len(of.population.targets) > 1 else arguments.draws // 2
        draws = [draw(of, size, rng) for _ in range(n_draws)]
        for view in views:
            print(f"| {name} | {view.name} | {size:,} | {judge(of, draws, view)} |", flush=True)
        if name == "Plain" and len(of.population.targets) > 1:
            print(f"| {name} | debate, leads | {size:,} | {judge_leads(of, draws)} |", flush=True)


if __name__ == "__main__":
    main()
