"""The job that brings an attached folder's working part and sums up to date. Any step may be done again."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from labeling.corpus.options import Options
from labeling.errors import InputError
from training.cluster import running
from training.cluster.connecting import connected
from training.cluster.parts import parts_of
from training.folders import scanning
from training.folders.ledgers import Books, Shelf, key_of
from training.folders.posts import files_in
from training.folders.reading import Reading
from webapp.attaching import attachments, drawing, frozen_model, sums
from webapp.attaching.screening import ProjectScreen
from webapp.corpus import corpus, working_part
from webapp.db.database import db, settings
from webapp.db.tables.attaching import Attachment
from webapp.db.tables.projects import Project
from webapp.runner.registry import Progress

_KEPT_LAYOUTS, _KEPT_NOTES = 10, 10


def refresh(
    project: Project, progress: Progress, rescore: bool, workers: int | None = None
) -> dict[str, Any]:
    """With `rescore`, by the model in use. Returns how many files were read, and each step's seconds."""
    attachment = attachments.get(project)
    attachments.check_confirmed(attachment)
    folder, scheduler = Path(attachment.folder), attachment.scheduler
    try:
        return _refresh(project, attachment, progress, rescore, workers)
    except InputError as error:  # Researchers read a job's message, and these are for administrators.
        message = str(error).replace(str(folder), f"…/{folder.name}")
        raise InputError(message.replace(scheduler, "the given address") if scheduler else message) from error


def _refresh(
    project: Project, attachment: Attachment, progress: Progress, rescore: bool, workers: int | None
) -> dict[str, Any]:
    progress(0, "Listing the files")
    folder, rules, before = (
        Path(attachment.folder),
        attachments.rules_of(project, attachment),
        attachment.sums,
    )
    files = files_in(folder)
    listing = key_of([(file.name, file.signature) for file in files], rules, attachment.size)
    wants_model = _wants_model(project, attachment, rescore)
    is_drawn = attachment.draw.get("listing") == listing and working_part.in_use(project) is not None
    is_drawn = is_drawn and attachment.draw["corpus"] == _posts_of(project)
    if (
        is_drawn
        and before.get("listing") == listing
        and not (wants_model or attachments.is_behind(project, attachment))
    ):
        return {"read": 0, "seconds": {}}

    shelves = settings().ledgers(project.id) / "parts"
    shelves.mkdir(parents=True, exist_ok=True)
    # Where all files are read anyway, they may as well have the newest model.
    frozen = None if wants_model else frozen_model.kept(project, attachment.model)
    is_anew = frozen is None or (before.get("rules", rules) != rules and frozen.facts == before["model"])
    if is_anew and (model := attachments.model_in_use(project)):
        frozen = frozen_model.freeze(project, model, progress)
    elif frozen is None and attachment.model:
        attachments.change(project, model={})
    facts = frozen.facts if frozen else {}
    shelf = Shelf(shelves, rules, key_of(facts), facts.get("labels", 0))
    reading = Reading(
        Options.from_json(attachment.options),
        project.time_zone,
        corpus.as_aliases(corpus.targets(project)),
        ProjectScreen.of(project),
        frozen and running.StoredModel(frozen.stored, quick=True),
        frozen.label_places if frozen else (),
        shelf.n_labels,
    )
    parts, steps = parts_of(files), _Steps(progress)
    with connected(attachment.scheduler, workers, folder) as client:

        def runner(name: str, start: float, end: float, message: str) -> scanning.Runner:
            return partial(_run, client, steps.begin(name, start, end, message))

        doing = "Reading and scoring the files" if frozen else "Reading the files"
        books, read = scanning.scan(shelf, parts, reading, runner("reading", 0, 0.7, doing))
        shelf.keep_only(parts)
        if not books.n_rows:
            raise InputError(
                f"No post of the {books.account['rows']:,} rows in the folder is left: {_losses(books)}."
            )
        if not is_drawn:
            drawn, made = drawing.draw(project, attachment, books, runner("drawing", 0.7, 0.75, "Drawing"))
            fetched = drawing.fetch(
                project,
                drawn,
                shelf,
                parts,
                reading,
                runner("drawing", 0.75, 0.8, "Fetching the drawn posts"),
            )
            importing = partial(steps.within, 0.8, 0.9, "Importing the working part")
            drawing.bring_in(project, drawn, made, books, fetched, lambda share, _: importing(share))
            attachments.change(
                project,
                draw=attachments.get(project).draw | {"listing": listing, "corpus": _posts_of(project)},
            )
        added = sums.add_up(project, books, frozen, runner("adding up", 0.9, 1, "Adding up"))
        seconds = steps.end()
    described = {"listing": listing, "rules": rules, "files": len(files), "made_at": time.time()}
    attachments.change(project, sums=added | described | _account(books, added))
    attachments.tidy(project, before)
    return {"read": len(read), "seconds": seconds}


def _wants_model(project: Project, attachment: Attachment, rescore: bool) -> bool:
    """A run that was cut short goes on with its model, or it might never end."""
    model, is_under_way = (
        attachments.model_in_use(project),
        attachment.model != attachment.sums.get("model", {}),
    )
    if rescore:
        return model is not None and model.id != attachment.model.get("id")
    return not is_under_way and attachments.model_is_due(project, attachment.model)


def _posts_of(project: Project) -> list[Any]:
    """Another import may bring texts of the folder, which are then certain to be in the working part."""
    db.session.refresh(project)
    state = attachments.corpus_of(project)
    return [state["last"][0], state["taken_back"]]


def _run(client: Any, progress: Callable[[float], None], work: Any, parts: Iterable[Any]) -> Iterator[Any]:
    return running.run(client, work, parts, progress)


class _Steps:
    """Shows each step's progress, and times it."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._seconds = progress, dict[str, float]()
        self._name, self._since = "starting", time.perf_counter()

    def begin(self, name: str, start: float, end: float, message: str) -> Callable[[float], None]:
        self.end()
        self._name = name
        return partial(self.within, start, end, message)

    def within(self, start: float, end: float, message: str, share: float) -> None:
        self._progress(start + share * (end - start), message)

    def end(self) -> dict[str, float]:
        before, self._since = self._since, time.perf_counter()
        self._seconds[self._name] = self._seconds.get(self._name, 0) + self._since - before
        return self._seconds


def _account(books: Books, added: dict[str, Any]) -> dict[str, Any]:
    """What became of the rows, as an import would say it."""
    lost = books.account["rejected"] + books.account["notices"] + books.filters.total()
    return dict(books.account) | {
        "repeated": books.account["rows"] - lost - added["posts"],
        "filters": dict(+books.filters),
        "reasons": dict(books.reasons.most_common(_KEPT_NOTES)),
        "layouts": list(books.layouts.values())[:_KEPT_LAYOUTS],
        "notes": list(books.notes)[:_KEPT_NOTES],
    }


def _losses(books: Books) -> str:
    return "; ".join(f"{why} ({count:,})" for why, count in (books.filters + books.reasons).most_common(3))
