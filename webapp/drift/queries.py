"""The model's mistakes on the sampled gold, with their posts' times."""

import numpy as np
from sqlalchemy import select

from labeling.arrays import Floats
from labeling.export.splits import nearly_census
from training.drift import Labels
from webapp.db.database import snapshot
from webapp.db.scanning import among, integers
from webapp.db.tables.corpus import Item
from webapp.db.tables.projects import Project
from webapp.gold import tally_sheet
from webapp.models.queries import predictions, training_data
from webapp.sampling import samples

_TIMES_READ = 20_000


def load(project: Project) -> tuple[Labels, Floats] | None:
    """The dated labels, and the times of an even part of all items. None without a model.

    The stored predictions of the items that the model trained on come from fits that did not see them.
    """
    with snapshot():
        if (predicted := predictions.load(project)) is None:
            return None
        tallies = tally_sheet.read(project)
        sample = samples.read(project, tallies)
        chance = samples.chance_of_gold(project, sample)
    settled = tallies.label >= 0
    gold_ids = tallies.number[settled].astype(np.int64) + project.id_base
    # Imported gold that somebody picked says nothing about the posts that were not picked.
    complete = sample.given & nearly_census(sample.stratum, np.isin(sample.item_ids, gold_ids))
    counts = np.isin(gold_ids, sample.item_ids[sample.in_sample | complete])
    counts &= np.isin(gold_ids, predicted.item_ids)
    item_ids, truth = gold_ids[counts], tallies.label[settled][counts]
    wrong = predicted.probabilities[np.searchsorted(predicted.item_ids, item_ids)].argmax(axis=1) != truth
    weight = 1 / chance[np.searchsorted(sample.item_ids, item_ids)]
    times = training_data.times(sample.item_ids[:: len(sample.item_ids) // _TIMES_READ + 1])
    return _by_text(item_ids, wrong, weight), times[~np.isnan(times)]


def _by_text(item_ids: np.ndarray, wrong: np.ndarray, weight: Floats) -> Labels:
    """The items of one text tend to be wrong together, so they are one piece of evidence."""
    query = select(Item.id, Item.fingerprint).where(among(Item.id, item_ids)).order_by(Item.id)
    ids, fingerprints = integers(query)
    own = fingerprints[np.searchsorted(ids, item_ids)]
    _, first, text = np.unique(own, return_index=True, return_inverse=True)
    times, weights = training_data.times(item_ids[first]), np.bincount(text, weight).astype(float)
    order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
    return Labels(times[order], (np.bincount(text, weight * wrong) / weights)[order], weights[order])
