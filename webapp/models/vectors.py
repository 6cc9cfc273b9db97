"""Drops the stored encoder vectors of texts that a project no longer has. A vector tells much of its text."""

from collections.abc import Iterator

from training.text.encoder import only_vectors_of
from training.text.tweets import Tweets
from webapp.db import blobs
from webapp.db.batching import WINDOW
from webapp.db.tables.projects import Project
from webapp.models import models
from webapp.models.queries import training_data


def prune(project: Project) -> None:
    """The job's work. It has the mutex of training, which would otherwise write the vectors back."""
    if (stored := blobs.get(project.id, models.VECTORS)) is None:
        return
    if (kept := only_vectors_of(_texts(project), stored)) is None:
        blobs.delete(project.id, models.VECTORS)
    elif kept is not stored:
        blobs.put(project.id, models.VECTORS, kept)


def _texts(project: Project) -> Iterator[list[str]]:
    for start in range(project.id_base, project.last_item_id, WINDOW):
        tweets = Tweets.of(training_data.items_between(start, start + WINDOW))
        yield [*tweets.text, *set(tweets.quoted)]
