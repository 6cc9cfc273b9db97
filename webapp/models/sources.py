"""Other machines' predictions, by source. They cannot be made again, so nothing tidies them away.

Each import keeps a blob for each of its sources, which counts while the import is done. It is a NumPy
archive with the arrays of `Found`. Every later release has to read it, so a new form needs a new prefix.
A source that `predict` made has numbered blobs, each an archive of `Run`, and a record of the machine.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import orjson

from labeling.corpus.hashes import HashIndex
from labeling.errors import InputError
from labeling.machine_labels import Found
from training.archives import DamagedArchive, pack, unpack
from training.machines.answers import Outcome
from webapp.corpus import corpus, import_records
from webapp.db import blobs, summaries
from webapp.db.batching import Ids
from webapp.db.database import snapshot, writing
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.db.tables.server import Job
from webapp.errors import Conflict, NotFound
from webapp.models import models
from webapp.projects import audit, projects, questions, stamps
from webapp.quality import crowd_reports, settling
from webapp.runner import execution, job_queue
from webapp.runner.registry import Progress

SCORES = "source-scores"
PREDICT = "predict"
_PREFIX, _RUN, _MACHINE = "source/", "source/run-", "source/machine/"
_SHOWN = ("kind", "model", "revision", "server", "prompt", "first_day", "last_day")


class Source(NamedTuple):
    probabilities: np.ndarray  # zeros where it has no prediction
    older: np.ndarray  # kept from before an import that changed other items' labels: another run, it seems
    withheld: np.ndarray  # not asked on purpose, as the examples in a prompt are


class Run(NamedTuple):
    """Some of a machine's answers. It is stored under these names, so they must stay."""

    items: np.ndarray  # numbers, as in `Found`
    probabilities: np.ndarray
    outcomes: np.ndarray
    calls: np.ndarray  # that may have been paid for; they add up

    @classmethod
    def joined(cls, parts: list["Run"]) -> "Run":
        """Each item's last answer."""
        *columns, calls = (np.concatenate(column)[::-1] for column in zip(*parts, strict=True))
        last = np.unique(columns[0], return_index=True)[1]
        return cls._make([*(column[last] for column in columns), calls.sum(keepdims=True)])


def save(project: Project, import_id: int, found: dict[str, Found]) -> None:
    """Items are numbers, as the importer has them."""
    for name, predictions in found.items():
        content = pack(predictions._asdict(), compressed=True)
        blobs.put(project.id, project.own(f"{_PREFIX}{import_id}/{name}"), content)


def save_machine(project: Project, name: str, record: dict[str, Any]) -> None:
    with writing(keep_loaded=True):
        blobs.put(project.id, project.own(_MACHINE + name), orjson.dumps(record))


def machines(project: Project) -> dict[str, dict[str, Any]]:
    """By source, what `save_machine` was given."""
    stored = {name: blobs.get(project.id, project.own(name)) for name in _named(project, _MACHINE)}
    return {name.removeprefix(_MACHINE): orjson.loads(record) for name, record in stored.items() if record}


def save_run(project: Project, name: str, number: int, run: Run, replacing: Iterable[int] = ()) -> None:
    with writing(background=True, keep_loaded=True):
        for old in replacing:
            blobs.delete(project.id, project.own(f"{_RUN}{old:012}/{name}"))
        blobs.put(project.id, project.own(f"{_RUN}{number:012}/{name}"), pack(run._asdict(), compressed=True))


def runs(project: Project, name: str) -> dict[int, Run]:
    """By number, in order."""
    with snapshot():
        parts = [part for part in _blobs(project).get(name, []) if part.startswith(_RUN)]
        return {int(part[len(_RUN) :][:12]): Run(**_read(project, name, part)) for part in parts}


def _named(project: Project, prefix: str) -> list[str]:
    """The question's own blobs, by the names that they have before `project.own`."""
    return sorted(name.removeprefix(project.own("")) for name in blobs.names(project.id, project.own(prefix)))


def _blobs(project: Project) -> dict[str, list[str]]:
    """By source: a machine's runs and then the imports, each oldest first."""
    everything = _named(project, _PREFIX)
    stored = [name.split("/", 2) for name in everything]
    found: dict[str, list[str]] = {}
    for blob, (*_, name) in zip(everything, stored, strict=True):
        if blob.startswith(_RUN):
            found.setdefault(name, []).append(blob)
    for import_id in import_records.published_ids(project) if stored else ():
        for name in sorted(name for _, owner, name in stored if owner == str(import_id)):
            found.setdefault(name, []).append(f"{_PREFIX}{import_id}/{name}")
    return found


def names(project: Project) -> list[str]:
    return list(_blobs(project))


def imported(project: Project) -> list[str]:
    """The sources that a file made or added to."""
    return [name for name, parts in _blobs(project).items() if not parts[-1].startswith(_RUN)]


def load(project: Project, item_ids: Ids) -> dict[str, Source]:
    """Each source, with a row for each of these items."""
    ids, fingerprints, *_ = corpus.items(project, [])
    text_of = np.zeros(project.last_item_id - project.id_base, np.int64)
    text_of[ids - corpus.first_id(project)] = fingerprints
    numbers, loaded = item_ids - corpus.first_id(project), {}
    for name, parts in _blobs(project).items():
        said = np.zeros((len(numbers), len(project.labels)), np.float32)
        older, withheld = np.zeros((2, len(numbers)), bool)
        founds = [Found(**_read(project, name, part)) for part in parts if not part.startswith(_RUN)]
        if len(founds) < len(parts):
            run = Run.joined(list(runs(project, name).values()))
            founds.insert(0, Found(run.items, run.probabilities, np.zeros(len(run.items), bool)))
            withheld = np.isin(numbers, run.items[run.outcomes == Outcome.WITHHELD])
        for found in founds:
            rows, new = _for_items(found.take(found.items < len(text_of)), numbers, text_of)
            covered = said.sum(axis=1) > 0
            if (covered[rows] & (said[rows].argmax(axis=1) != new.argmax(axis=1))).any():
                older = covered
            said[rows], older[rows] = new, False
        loaded[name] = Source(said, older, withheld)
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


def _read(project: Project, name: str, blob: str) -> dict[str, np.ndarray]:
    try:
        arrays = unpack(blobs.get(project.id, project.own(blob)))
    except DamagedArchive:
        raise InputError(f"The predictions of {name} are damaged. Remove it and import it again.") from None
    added_labels = len(project.labels) - arrays["probabilities"].shape[1]
    return arrays | {"probabilities": np.pad(arrays["probabilities"], ((0, 0), (0, added_labels)))}


def at_work(project: Project, name: str) -> list[Job]:
    active = job_queue.active(project.id, PREDICT, project.variable.number)
    return [job for job in active if job.arguments["source"] == name]


def remove(project: Project, actor: Member | None, name: str) -> None:
    job_queue.recover_dead()
    if at_work(project, name):
        raise Conflict(f"The machine of {name} is still at work. Cancel that first.")
    with writing():
        projects.touch(project)
        if name not in names(project):
            raise NotFound(
                f"The project has no source “{name}”. It has: {', '.join(names(project)) or 'none'}."
            )
        forget(project, name)
        models.outdate(project)
        audit.record(project, actor, "model", f"Removed the source {name}.")


def forget(project: Project, name: str) -> None:
    with writing():
        for part in [*_blobs(project).get(name, []), _MACHINE + name]:
            blobs.delete(project.id, project.own(part))


def forget_import(project: Project, import_id: int) -> None:
    for asked in questions.every(project):
        if parts := blobs.names(project.id, asked.own(f"{_PREFIX}{import_id}/")):
            with writing():
                for part in parts:
                    blobs.delete(project.id, part)
                models.outdate(asked)


def stamp(project: Project) -> str:
    return stamps.of(project, "changes", "votes", "model")


def scored(project: Project, progress: Progress | None = None, may_lag: bool = False) -> dict[str, Any]:
    """Each source against the gold as it is now, or a few clicks ago, and the annotators' agreement."""
    clicks = (
        stamps.clicks_between(summaries.stamp_of(project, SCORES), stamp(project)) if names(project) else 0
    )
    if clicks is None or (clicks and not (may_lag and settling.are_few(project, clicks))):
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
    made = {name: {key: record[key] for key in _SHOWN} for name, record in machines(project).items()}
    filed = imported(project)
    return [
        each | {"used": name in used, "machine": made.get(name), "imported": name in filed}
        for each in listed
        if (name := each["name"]) in present
    ]
