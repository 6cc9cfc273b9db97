"""Ranks a project's open items by a model's predictions, and publishes both in one step."""

import secrets

import numpy as np

from training.recipe import Progress, part_of
from training.selection import Candidates, rank
from training.text.tweets import Tweets
from webapp.db import blobs
from webapp.db.database import db, writing
from webapp.db.tables.models import Model
from webapp.db.tables.projects import Project
from webapp.models import fitting, models, prediction
from webapp.models.queries import predictions, training_data
from webapp.sampling import lineups

# Nobody labels this many between two rankings, and the sample stream reaches the rest.
_RANKED = 50_000


def publish(
    project: Project, model: Model, fitted: fitting.Fitted, all_cores: bool, progress: Progress
) -> None:
    corpus = training_data.corpus_state(project)
    db.session.refresh(project)
    name = models.blob_name(model, f"predictions-{secrets.token_hex(4)}")
    scored = prediction.score_corpus(project, model, fitted, name, all_cores, part_of(progress, 0, 0.9))
    waiting = ~np.isin(scored.item_ids, training_data.unavailable(project))
    open_ids = scored.item_ids[waiting]
    candidates = Candidates(
        scored.probabilities[waiting],
        lambda rows: Tweets.of(training_data.items(open_ids[rows])),
        fitted.tweets,
        fitted.labels,
        project.language,
    )
    order = rank(
        models.settings_of(project).strategy, candidates, np.random.default_rng([model.seed, model.number])
    )
    blobs.put(project.id, name, predictions.encode(project, scored))
    progress(1)
    with writing(background=True, keep_loaded=True):
        models.activate(model, name, corpus)
        lineups.publish_ranking(project, open_ids[order[:_RANKED]])
