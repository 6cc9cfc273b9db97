"""The active model's predictions for every item, cross-fitted for the items that it trained on.

They are stored in parts, which the model's row names: one from predicting the whole corpus, and a few for the
items that came since, which merge as they reach like size.
"""

import secrets
from typing import NamedTuple

import numpy as np

from training.archives import DamagedArchive, pack, unpack
from webapp.db import blobs
from webapp.db.tables.models import Model
from webapp.db.tables.projects import Project
from webapp.models import models
from webapp.projects import stamps
from webapp.sampling import lineups


class Predictions(NamedTuple):
    """`probabilities[i, k]` is for item `item_ids[i]` (ascending) and label `k`.

    Items imported since the last prediction are missing, and retired items may be present.
    """

    item_ids: np.ndarray
    probabilities: np.ndarray

    @property
    def best(self) -> np.ndarray:
        """Each item's likeliest label."""
        return self.probabilities.argmax(axis=1)


def load(project: Project) -> Predictions | None:
    """None while there is no model, or while damaged predictions wait to be made again."""
    name = stamps.of(project, "model")
    try:
        return _read(project, name.split(models.BETWEEN_PARTS))
    except DamagedArchive:
        # A newer model may have replaced them in mid-read.
        return load(project) if stamps.of(project, "model") != name else None


def joined(parts: list[Predictions]) -> Predictions:
    return parts[0] if len(parts) == 1 else Predictions._make(map(np.concatenate, zip(*parts, strict=True)))


def last_predicted(project: Project, model: Model, edition: int) -> int | None:
    """The id of the last item that it has predicted, if that was in this edition of the corpus."""
    *_, stored_edition, last = (model.predictions or "-").split("-")
    return project.id_base + int(last) if stored_edition == f"e{edition}" else None


def store(project: Project, model: Model, new: Predictions, edition: int, adding: bool) -> str:
    """Returns what the model's row has to name. When `adding`, these come after those that it has."""
    names = (model.predictions or "").split(models.BETWEEN_PARTS) if adding else []
    if adding and not len(new.item_ids):
        return model.predictions or ""
    while len(names) > 1 and _last_in(names[-1]) - _last_in(names[-2]) <= len(new.item_ids):
        new = joined([_read(project, [names.pop()]), new])
    last = new.item_ids.max(initial=project.id_base) - project.id_base
    name = models.blob_name(model, f"predictions-{secrets.token_hex(4)}-e{edition}-{last}")
    items = np.frombuffer(lineups.pack(project, new.item_ids), np.uint8)
    blobs.put(project.id, name, pack({"items": items, "probabilities": new.probabilities.astype(np.float32)}))
    return models.BETWEEN_PARTS.join([*names, name])


def _last_in(name: str) -> int:
    return int(name.rpartition("-")[2])


def _read(project: Project, names: list[str]) -> Predictions:
    return joined([_decode(project, blobs.get(project.id, name)) for name in names])


def _decode(project: Project, data: bytes | None) -> Predictions:
    """Always a column for each of the project's labels: zeros for one added since."""
    arrays = unpack(data)
    probabilities = arrays["probabilities"]
    if missing := len(project.labels) - probabilities.shape[1]:
        probabilities = np.pad(probabilities, ((0, 0), (0, missing)))
    item_ids = lineups.unpack(project, arrays["items"].tobytes())
    return Predictions(item_ids, probabilities)
