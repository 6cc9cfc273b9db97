"""Other machines' predictions, by source. They cannot be made again, so nothing tidies them away.

Each import keeps a blob for each of its sources, which counts while the import is done. It is a NumPy
archive with the arrays of `Found`. Every later release has to read it, so a new form needs a new prefix.
"""

from typing import Any, NamedTuple

import numpy as np

from labeling.corpus.hashes import HashIndex
from labeling.errors import InputError
from labeling.machine_labels import Found
from training.archives import DamagedArchive, pack, unpack
from webapp.corpus import corpus, import_records
from webapp.db import blobs, summaries
from webapp.db.batching import Ids
from webapp.db.database import writing
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.errors import NotFound
from webapp.models import models
from webapp.projects import audit, projects, stamps
from webapp.quality import crowd_reports
from webapp.runner import execution
from webapp.runner.registry import Progress

SCORES = "source-scores"
_PREFIX = "source/"


class Source(NamedTuple):
    probabilities: np.ndarray  # zeros where it has no prediction
    older: np.ndarray  # kept from before an import that changed other items' labels: another run, it seems


def save(project: Project, import_id: int, found: dict[str, Found]) -> None:
    """Items are numbers, as the importer has them."""
    for name, predictions in found.items():
        blobs.put(project.id, f"{_PREFIX}{import_id}/{name}", pack(predictions._asdict(), compressed=True))


def _blobs(project: Project) -> dict[str, list[str]]:
    """By source, oldest first."""
    stored = [name.split("/", 2) for name in blobs.names(project.id, _PREFIX)]
    found: dict[str, list[str]] = {}
    for import_id in import_records.published_ids(project) if stored else ():
        for name in sorted(name for _, owner, name in stored if owner == str(import_id)):
            found.setdefault(name, []).append(f"{_PREFIX}{import_id}/{name}")
    return found


def names(project: Project) -> list[str]:
    return list(_blobs(project))


def load(project: Project, item_ids: Ids) -> dict[str, Source]:
    """Each source, with a row for each of these items."""
    ids, fingerprints, *_ = corpus.items(project, [])
    text_of = np.zeros(project.last_item_id - project.id_base, np.int64)
    text_of[ids - corpus.first_id(project)] = fingerprints
    numbers, loaded = item_ids - corpus.first_id(project), {}
    for name, parts in _blobs(project).items():
        said = np.zeros((len(numbers), len(project.label_list)), np.float32)
        older = np.zeros(len(numbers), bool)
        for part in parts:
            found = _read(project, name, part)
            rows, new = _for_items(found.take(found.items < len(text_of)), numbers, text_of)
            covered = said.sum(axis=1) > 0
            if (covered[rows] & (said[rows].argmax(axis=1) != new.argmax(axis=1))).any():
                older = covered
            said[rows], older[rows] = new, False
        loaded[name] = Source(said, older)
    return loaded


def _for_items(found: Found, numbers: Ids, text_of: Ids) -> tuple[Ids, np.ndarray]:
    """The places in `numbers` that have a prediction, and those predictions."""
    # A change of aliases gives a text new items, which inherit what was said of the text.
    by_item, by_text, general = HashIndex(), HashIndex(), np.flatnonzero(found.any_target)
    by_item.load(found.items, np.arange(len(found.items)))
    by_text.load(text_of[found.items[general]], general)
    rows = by_item.find(numbers)
    rows = np.where(rows < 0, by_text.find(text_of[numbers]), rows)
    return np.flatnonzero(rows >= 0), found.probabilities[rows[rows >= 0]]


def _read(project: Project, name: str, blob: str) -> Found:
    try:
        found = Found(**unpack(blobs.get(project.id, blob)))
    except DamagedArchive:
        raise InputError(f"The predictions of {name} are damaged. Remove it and import it again.") from None
    added_labels = len(project.label_list) - found.probabilities.shape[1]
    return found._replace(probabilities=np.pad(found.probabilities, ((0, 0), (0, added_labels))))


def remove(project: Project, actor: Member | None, name: str) -> None:
    with writing():
        projects.touch(project)
        if not (parts := _blobs(project).get(name)):
            raise NotFound(
                f"The project has no source “{name}”. It has: {', '.join(names(project)) or 'none'}."
            )
        _delete(project, parts)
        audit.record(project, actor, "model", f"Removed the source {name}.")


def forget_import(project: Project, import_id: int) -> None:
    if parts := blobs.names(project.id, f"{_PREFIX}{import_id}/"):
        with writing():
            _delete(project, parts)


def _delete(project: Project, parts: list[str]) -> None:
    for part in parts:
        blobs.delete(project.id, part)
    models.outdate(project)


def stamp(project: Project) -> str:
    return stamps.of(project, "changes", "votes", "model")


def scored(project: Project, progress: Progress | None = None) -> dict[str, Any]:
    """Each source against the gold as it is now, and the annotators' agreement."""
    if names(project) and summaries.stamp_of(project, SCORES) != stamp(project):
        execution.run_now(SCORES, project, progress)
    return {"sources": _stored(project), "annotators": _agreement(project)}


def for_page(project: Project) -> dict[str, Any]:
    """The stored scores, the annotators' agreement, and the job to wait for if more than clicks are new."""
    if not names(project):
        return {}
    clicks = stamps.clicks_between(summaries.stamp_of(project, SCORES), stamp(project))
    job_id = execution.request(SCORES, project) if clicks != 0 else None
    return {"listed": _stored(project), "people": _agreement(project), "job": clicks is None and job_id}


def _agreement(project: Project) -> dict[str, Any] | None:
    """How well the annotators agree with one another, if that is known."""
    figures = (
        crowd_reports.stored_summary(project, "agreement").data if crowd_reports.is_ready(project) else {}
    )
    wanted = {name: figures.get(name) for name in ("raw_agreement", "alpha")}
    return None if None in wanted.values() else wanted


def _stored(project: Project) -> list[dict[str, Any]]:
    stored, model, present = summaries.get(project, SCORES), models.active(project), names(project)
    used = model.facts.get("sources", []) if model else []
    listed = stored.data if stored else []
    return [each | {"used": each["name"] in used} for each in listed if each["name"] in present]
