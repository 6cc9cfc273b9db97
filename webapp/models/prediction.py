"""Predicts a project's items with a model."""

import numpy as np

from training.recipe import BATCH, Progress
from training.recipes import SLOW_RECIPES
from training.text.tweets import Tweets
from webapp.db.tables.models import Model
from webapp.db.tables.projects import Project
from webapp.models import fitting
from webapp.models.queries import predictions, training_data
from webapp.models.queries.predictions import Predictions
from webapp.models.remembering import Memory

_SMALLEST_BATCH = 2500
# The encoder is slow, and a job can only be cancelled between batches.
_ENCODED_BATCH = 500


def predict_items(
    project: Project, model: Model, fitted: fitting.Fitted, after: int, progress: Progress
) -> Predictions:
    """Those after this id, and those that the model trained on, which get their cross-fitted predictions."""
    n_labels, size, last = len(project.labels), _batch_size(project, fitted), project.last_item_id
    earlier = fitted.item_ids[fitted.item_ids <= after]
    parts = [Predictions(earlier, np.zeros((len(earlier), n_labels), np.float32))]
    memory = Memory(model, fitted) if model.recipe in SLOW_RECIPES else None
    with fitting.stored_vectors(project, fitted.encoder):
        for start in range(after, last, size):
            progress((start - after) / (last - after))
            table = training_data.items_between(start, min(start + size, last))
            item_ids = np.array(table["id"], np.int64)
            new = ~np.isin(item_ids, fitted.item_ids)
            probabilities = np.zeros((len(item_ids), n_labels), np.float32)
            probabilities[new] = (memory or fitted).predict(item_ids[new], Tweets.of(table)[new], n_labels)
            parts.append(Predictions(item_ids, probabilities))
    if memory:
        memory.save(keep_earlier=after > project.id_base)
    item_ids, probabilities = predictions.joined(parts)
    present = np.isin(fitted.item_ids, item_ids)
    probabilities[np.searchsorted(item_ids, fitted.item_ids[present])] = fitted.held_out(n_labels)[present]
    return Predictions(item_ids, fitted.combined(item_ids, probabilities))


def _batch_size(project: Project, fitted: fitting.Fitted) -> int:
    """Large batches are quicker, but take 5 MB a thousand items, so only large studies get them."""
    if fitted.encodes_everything:
        return _ENCODED_BATCH
    n_items = project.last_item_id - project.id_base
    return min(max(n_items // 40, len(fitted.labels), _SMALLEST_BATCH), BATCH)
