"""Scores a project's corpus with a model, ranks the open items, and publishes both in one step."""

import secrets
import time

import numpy as np

from training.archives import DamagedArchive
from training.recipe import BATCH, Progress, Recipe, part_of
from training.selection import Candidates, rank
from training.text.tweets import Tweets
from webapp.actions import fitting
from webapp.runner import execution
from webapp.store import blobs, jobs, lineups, models, predictions, training_data
from webapp.store.database import db, writing
from webapp.store.predictions import Predictions
from webapp.store.tables.models import Model
from webapp.store.tables.projects import Project

# Items in one scoring job: enough to be worth starting a process for.
SHARD = 250_000
# Nobody labels this many between two rankings, and the sample stream reaches the rest.
_RANKED = 50_000
_SMALLEST_BATCH = 2500
# The encoder is slow, and a job can only be cancelled between batches.
_ENCODED_BATCH = 500


def publish(project: Project, model: Model, fitted: fitting.Fitted, progress: Progress) -> None:
    corpus = training_data.corpus_state(project)
    db.session.refresh(project)
    name = models.blob_name(model, f"predictions-{secrets.token_hex(4)}")
    recipe = fitted.recipe
    with fitting.stored_vectors(project, recipe.choices_.get("encoder")):
        item_ids, probabilities = _score_corpus(project, model, recipe, name, part_of(progress, 0, 0.9))
        n_labels = probabilities.shape[1]
        if recipe.quick() is not recipe:
            pooled = np.isin(item_ids, fitted.pool)
            better = recipe.thorough().predict_proba(training_data.items(item_ids[pooled]))
            probabilities[pooled] = fitting.by_label(recipe, better, n_labels)
    held_out = fitted.held_out(n_labels)
    trained = np.isin(fitted.item_ids, item_ids)
    probabilities[np.searchsorted(item_ids, fitted.item_ids[trained])] = held_out[trained]

    waiting = ~np.isin(item_ids, training_data.unavailable(project))
    open_ids = item_ids[waiting]
    candidates = Candidates(
        probabilities[waiting],
        lambda rows: Tweets.of(training_data.items(open_ids[rows])),
        fitted.tweets,
        fitted.labels,
        project.language,
    )
    order = rank(
        models.settings_of(project).strategy, candidates, np.random.default_rng([model.seed, model.number])
    )
    blobs.put(project.id, name, predictions.encode(project, Predictions(item_ids, probabilities)))
    progress(1)
    with writing(patient=True, keep_loaded=True):
        models.activate(model, name, corpus)
        lineups.publish_ranking(project, open_ids[order[:_RANKED]])


def score_shard(project: Project, model: int, after: int, last: int, into: str, progress: Progress) -> None:
    """One part of a corpus, on whichever worker took the job."""
    recipe = fitting.load_intact(project, models.numbered(project, model, ready=False))
    blobs.put(project.id, into, predictions.encode(project, _score(project, recipe, after, last, progress)))


def _score_corpus(
    project: Project, model: Model, recipe: Recipe, name: str, progress: Progress
) -> Predictions:
    """Offer all shards but the first to the workers, and do here whichever they have not taken."""
    end = project.last_item_id
    starts = range(project.id_base, end, SHARD) or [end]
    shards = [(after, min(after + SHARD, end)) for after in starts]
    offered = {
        after: execution.request(
            "score", project, model=model.number, after=after, last=last, into=f"{name}/{after}"
        )
        for after, last in shards[1:]
    }
    parts = {}
    try:
        # Workers start at the front of the queue, so this works from the back.
        for done, (after, last) in enumerate([shards[0], *shards[:0:-1]]):
            step = part_of(progress, done / len(shards), (done + 1) / len(shards))
            taken = _collect(project, offered[after], f"{name}/{after}", step) if after in offered else None
            parts[after] = taken or _score(project, recipe, after, last, step)
    finally:
        for job_id in offered.values():
            jobs.cancel(job_id)
    return _joined([parts[after] for after, _ in shards])


def _collect(project: Project, job_id: int, name: str, progress: Progress) -> Predictions | None:
    """A worker's result. None if no worker took the job, or if it failed or died."""
    while (job := jobs.get(job_id)) and job.status == "running":
        progress(job.progress)
        jobs.recover_dead()
        time.sleep(0.1)
    jobs.cancel(job_id)
    try:
        return predictions.decode(project, blobs.get(project.id, name))
    except DamagedArchive:
        return None


def _score(project: Project, recipe: Recipe, after: int, last: int, progress: Progress) -> Predictions:
    quick, n_labels = recipe.quick(), len(project.label_list)
    parts = [Predictions(np.empty(0, np.int64), np.empty((0, n_labels), np.float32))]
    size = _batch_size(project, quick)
    for start in range(after, last, size):
        progress((start - after) / (last - after))
        table = training_data.items_between(start, min(start + size, last))
        probabilities = fitting.by_label(quick, quick.predict_proba(table), n_labels)
        parts.append(Predictions(np.array(table["id"], np.int64), probabilities))
    return _joined(parts)


def _batch_size(project: Project, recipe: Recipe) -> int:
    """Large batches are a third quicker, but take 5 MB a thousand items, so they are for large corpora."""
    if recipe.choices_.get("encoder"):
        return _ENCODED_BATCH
    return min(max((project.last_item_id - project.id_base) // 40, _SMALLEST_BATCH), BATCH)


def _joined(parts: list[Predictions]) -> Predictions:
    item_ids = np.concatenate([part.item_ids for part in parts])
    return Predictions(item_ids, np.concatenate([part.probabilities for part in parts]))
