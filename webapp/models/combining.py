"""Scores a project's sources against the gold, and gathers those that a model may use."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from training import sources as stacking
from training.cycle import MIN_LABELS
from training.estimates.population import Sides
from training.recipe import FOLDS, Progress, Recipe, copy_groups
from training.recipes import make_recipe
from training.sources import Share
from training.text.tweets import Tweets
from webapp.db import summaries
from webapp.db.batching import Ids
from webapp.db.database import db, snapshot
from webapp.db.tables.projects import Project
from webapp.models import evaluation, sources
from webapp.models.queries import training_data
from webapp.quality import settling
from webapp.runner.registry import Progress as JobProgress
from webapp.sampling import samples

_FOLLOWS_LABELLING = (
    "Whether an item has its prediction depends on whether the item was labelled, which would bias the "
    "estimates. Run it on all items, or on a random part of them."
)
_RUNS_FOLLOW_LABELLING = (
    "A later import changed its predictions mostly for labelled items, or mostly for the others, which would "
    "bias the estimates. Import one run's predictions for all its items, or take the later import back."
)
_TOO_FEW = f"Fewer than {MIN_LABELS} of its items have gold so far."
_UNRELATED = "So far, the gold shows no relation between its predictions and the labels."


@dataclass(frozen=True)
class Advice:
    """The sources that a model uses, and their imitations, with a row for each of the sorted items."""

    item_ids: Ids = field(default_factory=lambda: np.empty(0, np.int64))
    names: list[str] = field(default_factory=list)
    sources: list[np.ndarray] = field(default_factory=list)

    def about(self, item_ids: Ids) -> list[np.ndarray]:
        return [_rows(source, self.item_ids, item_ids) for source in self.sources]


def advice_for(
    project: Project,
    recipe: Recipe,
    names: list[str],
    gold_ids: Ids,
    y: np.ndarray,
    progress: Progress,
    after: int,
) -> Advice:
    """Of the named sources, those that are still there and safe to use. For the gold and items `after`."""
    if not names:
        return Advice()
    sample, loaded = _load(project)
    used, columns = [], []
    wanted = (sample.item_ids > after) | np.isin(sample.item_ids, gold_ids)
    for name in filter(loaded.__contains__, names):
        if not _why_left_out(loaded[name], sample, gold_ids, y):
            shared = {each: getattr(recipe, each) for each in Recipe().get_params()}
            student = make_recipe("auto", **shared, encoder="off")
            columns += stacking.with_imitations(
                loaded[name].probabilities,
                student,
                lambda rows: _tweets(sample.item_ids[rows]),
                progress,
                wanted,
            )
            used.append(name)
    return Advice(sample.item_ids, used, columns)


def score_sources(project: Project, progress: JobProgress) -> None:
    progress(0, "Settling the votes")
    settling.settle(project)
    stamp, (sample, loaded) = sources.stamp(project), _load(project)
    gold = training_data.gold(project)
    weights, facts = evaluation.plan(project, gold, gold.item_ids)
    tweets, scored = _tweets(gold.item_ids), list[dict[str, Any]]()
    cases = pd.DataFrame({"item": gold.item_ids, "target": tweets.target, "truth": gold.labels})
    cases = cases.assign(weight=weights, fold=copy_groups(tweets, 0) % FOLDS)
    applies = _applies(project)
    for name, (source, *_) in loaded.items():
        progress(len(scored) / len(loaded), f"Scoring {name}")
        said, covered = _rows(source, sample.item_ids, gold.item_ids), stacking.coverage(source)
        rows = stacking.coverage(said) & (weights > 0)
        # A machine that cannot say that the question does not apply is scored where it does.
        fair = rows & (applies[gold.labels] | source[:, ~applies].any())
        own = cases[rows].assign(predicted=said[rows].argmax(axis=1))
        scorable = own[fair[rows]]
        headlines, details = evaluation.scores(project, scorable, source.shape[1], 0)
        items, left_out = int(covered.sum()), _why_left_out(loaded[name], sample, gold.item_ids, gold.labels)
        scored.append(
            {"name": name, "items": items, "coverage": items / max(len(covered), 1)}
            | {"left_out": left_out, "basis": facts["basis"]}
            | headlines
            | {"targets": details.get("targets", [])}
            | _as_a_measure(project, source[covered].argmax(axis=1), said[rows], own)
        )
    summaries.put(project, sources.SCORES, scored, stamp)


def _applies(project: Project) -> np.ndarray:
    return np.array([not label.implied for label in project.labels])


def _as_a_measure(project: Project, everything: Ids, said: np.ndarray, cases: pd.DataFrame) -> dict[str, Any]:
    """How far counting `everything` that a source says is off, and what a label is worth with the source."""
    if len(cases) < MIN_LABELS:
        return {"counting": [], "worth": None}
    y, weights, folds = (cases[name].to_numpy() for name in ("truth", "weight", "fold"))
    n_labels = said.shape[1]
    shares = {
        f"Share of “{label.title}”": Share(own, _applies(project).astype(float))
        for label, own in zip(project.labels, np.eye(n_labels), strict=True)
        if not label.implied
    }
    positive = Share.positive(Sides(project.labels), n_labels)
    counting = [
        {"figure": title, "counted": share.read(everything, np.ones(len(everything)))[0]}
        | {"error": share.error(said.argmax(axis=1), y, weights)}
        for title, share in (
            ({"Positive share, of items with a side": positive} if positive else {}) | shares
        ).items()
    ]
    calibrated = stacking.combine(np.full(said.shape, 1 / n_labels), [said], np.arange(len(y)), y, folds)
    headline = [positive] if positive else shares.values()
    return {"counting": counting, "worth": stacking.worth(headline, calibrated, y, weights)}


def _load(project: Project) -> tuple[samples.Sample, dict[str, sources.Source]]:
    with snapshot():
        db.session.refresh(project)
        sample = samples.read(project)
        return sample, sources.load(project, sample.item_ids)


def _why_left_out(source: sources.Source, sample: samples.Sample, gold_ids: Ids, y: np.ndarray) -> str | None:
    # A prompt's examples often come from the gold, and are too few to bias anything.
    covered, asked = stacking.coverage(source.probabilities), ~source.withheld
    by_chance = asked & (sample.chance < 1)
    follows, runs_follow = (
        stacking.follows_labelling(marked[by_chance], sample.in_sample[by_chance], sample.chance[by_chance])
        for marked in (covered, source.older)
    )
    if sample.drawn.sum() < evaluation.SMALLEST_SAMPLE:
        # Without a sample, all the gold stands for the corpus.
        follows |= stacking.follows_labelling(
            covered[asked], np.isin(sample.item_ids[asked], gold_ids), np.ones(asked.sum())
        )
    said = _rows(source.probabilities, sample.item_ids, gold_ids)
    if follows or runs_follow:
        return _FOLLOWS_LABELLING if follows else _RUNS_FOLLOW_LABELLING
    if stacking.coverage(said).sum() < MIN_LABELS:
        return _TOO_FEW
    return None if stacking.is_informative(said, y) else _UNRELATED


def _rows(source: np.ndarray, item_ids: Ids, wanted: Ids) -> np.ndarray:
    rows, known = np.zeros((len(wanted), source.shape[1]), source.dtype), np.isin(wanted, item_ids)
    rows[known] = source[np.searchsorted(item_ids, wanted[known])]
    return rows


def _tweets(item_ids: Ids) -> Tweets:
    return Tweets.of(training_data.items(item_ids))
