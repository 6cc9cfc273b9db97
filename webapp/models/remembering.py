"""What a slow model has predicted, so that going through the whole corpus again costs only what has changed.

A prediction is found by all that the model read, since a later import can change an item's text or context.
"""

import secrets
from contextlib import suppress

import numpy as np

from labeling.corpus.hashes import Hashes, HashIndex, hash_texts
from training.archives import DamagedArchive, pack, unpack
from training.text.tweets import COLUMNS, Tweets
from webapp.db import blobs
from webapp.db.batching import Ids
from webapp.db.tables.models import Model
from webapp.models import models
from webapp.models.fitting import Fitted


class Memory:
    def __init__(self, model: Model, fitted: Fitted) -> None:
        self._fitted, self._project_id = fitted, model.project_id
        self._folder = models.blob_name(model, models.REMEMBERED)
        self._stored = blobs.names(self._project_id, self._folder)
        self._before: list[tuple[Hashes, np.ndarray]] = []
        self._now: list[tuple[Hashes, np.ndarray]] = []
        for name in self._stored:
            with suppress(DamagedArchive):
                stored = unpack(blobs.get(self._project_id, name))
                self._before.append((stored["hashes"], stored["probabilities"]))
        hashes, self._earlier = _joined(self._before)
        self._places = HashIndex()
        self._places.load(hashes, np.arange(len(hashes)))

    def predict(self, item_ids: Ids, tweets: Tweets, n_labels: int) -> np.ndarray:
        """As `Fitted.predict`."""
        read = (np.isin(item_ids, self._fitted.pool).tolist(), *(getattr(tweets, each) for each in COLUMNS))
        hashes = hash_texts(map(repr, zip(*read, strict=True)))
        places, probabilities = self._places.find(hashes), np.zeros((len(hashes), n_labels), np.float32)
        new = places < 0
        probabilities[~new, : self._earlier.shape[1]] = self._earlier[places[~new]]
        probabilities[new] = self._fitted.predict(item_ids[new], tweets[new], n_labels)
        self._now.append((hashes, probabilities))
        return probabilities

    def save(self, keep_earlier: bool) -> None:
        """A whole pass keeps only what it asked for, so nothing stays of a post that was erased."""
        hashes, probabilities = _joined(self._before * keep_earlier + self._now)
        content = pack({"hashes": hashes, "probabilities": probabilities})
        blobs.put(self._project_id, self._folder + secrets.token_hex(4), content)
        for name in self._stored:
            blobs.delete(self._project_id, name)


def _joined(parts: list[tuple[Hashes, np.ndarray]]) -> tuple[Hashes, np.ndarray]:
    """A label may have been added between two parts."""
    width = max((own.shape[1] for _, own in parts), default=0)
    padded = [np.pad(own, ((0, 0), (0, width - own.shape[1]))) for _, own in parts]
    hashes = np.concatenate([np.empty(0, np.int64), *(own for own, _ in parts)])
    return hashes, np.concatenate([np.empty((0, width), np.float32), *padded])
