"""Import files into a project, or take an import back.

An import writes past the project's watermarks, where nothing looks, and publishes in one short transaction.
"""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from sqlalchemy import insert

from labeling.arrays import distinct
from labeling.corpus.dates import AmbiguousDatesError
from labeling.corpus.found_labels import REPEAT, new_votes
from labeling.corpus.intake import Addition, Intake
from labeling.corpus.label_names import NONE, UnknownLabelsError
from labeling.corpus.options import Options
from labeling.corpus.rows import Source
from labeling.corpus.tables import File, unpacked
from labeling.errors import InputError
from labeling.export.batches import Columns, from_rows
from webapp.corpus import corpus, import_records
from webapp.db import batching, blobs, bulk
from webapp.db.database import db, writing
from webapp.db.tables.corpus import Import, Target
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.errors import JobFailed
from webapp.imports.queries import additions, imported_labels, removal
from webapp.models import models
from webapp.projects import audit, projects
from webapp.quality import settling
from webapp.runner import execution
from webapp.runner.registry import Cancelled, Progress
from webapp.sampling import strata

_VOTES_AT_ONCE = 100_000


def import_files(
    project: Project,
    paths: Sequence[str | Path],
    options: Options | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Import files of this machine, in this process. Returns the account, with the import's id."""
    given = asdict(options or Options())
    return execution.run_now("import", project, progress, paths=[str(path) for path in paths], options=given)


def title_of(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more"


def rejections_blob(import_id: int) -> str:
    return f"import/{import_id}/rejected"


def rejected_rows(project: Project, import_id: int) -> Columns:
    rows = orjson.loads(
        blobs.get(project.id, rejections_blob(import_records.get(project, import_id).id)) or b"[]"
    )
    return from_rows({"file": "text", "row": "integer", "reason": "text", "content": "text"}, rows)


def run(
    project: Project, record: Import, files: Sequence[File], progress: Progress, actor: Member | None = None
) -> dict[str, Any]:
    """The job's work. Its lane keeps the corpus from changing meanwhile."""
    import_id, options = record.id, Options.from_json(record.options)
    stopped = "draft" if record.uploads else "failed"
    removal.sweep(project)
    import_records.change(import_id, status="running", problem=None)
    try:
        progress(0.0, "Opening the files")
        with unpacked(files, options.sheet, expected=options.named_columns) as sources, _without_collector():
            writer = _Writer(project, import_id, options)
            writer.write_posts(sources, progress)
            writer.write_labels(progress)
            account = writer.publish(record.name, actor)
    except BaseException as error:
        db.session.rollback()
        removal.sweep(project)
        import_records.change(import_id, status=stopped, problem=problem_of(error))
        raise
    additions.write_links(writer.late_links(to_new_items=False), may_exist=True)
    writer.write_late_times()
    writer.write_late_texts()
    if account["votes"] or account["gold"]:
        with suppress(Cancelled, JobFailed):  # It is published; a worker would settle the rest.
            settling.settle(project, lambda done, message: progress(0.9 + done / 10, message))
    return {"import": import_id, **account}


def problem_of(error: BaseException) -> dict[str, Any]:
    """What a page needs to explain a failure, and to ask its question."""
    if isinstance(error, UnknownLabelsError):
        return {"message": str(error), "labels": list(error.counts.items())}
    if isinstance(error, AmbiguousDatesError):
        return {"message": str(error), "dates": {"column": error.column, "example": error.example}}
    return {
        "message": str(error) if isinstance(error, InputError) else "It was stopped, and nothing was added."
    }


@contextmanager
def _without_collector() -> Iterator[None]:
    """Rows hold no cycles, and looking for some among them takes a fifth of an import's time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


class _Writer:
    def __init__(self, project: Project, import_id: int, options: Options) -> None:
        self._project, self._import_id, self._options = project, import_id, options
        self._base = corpus.first_id(project)
        self._after_post, self._after_item = project.last_post_id, project.last_item_id
        known = corpus.targets(project)
        self._target_ids = [target.id for target in known]
        self._intake = Intake(additions.load(project, known), options)
        self._new_targets: list[dict[str, Any]] = []
        self._new_members: list[dict[str, Any]] = []
        self._late_links = [np.empty((0, 2), np.int64)]
        self._all_links = [np.empty((0, 2), np.int64)]
        self._late_times = [np.empty((0, 2), np.int64)]
        self._labelled = np.empty(0, np.int64)

    def write_posts(self, sources: Sequence[Source], progress: Progress) -> None:
        intake = self._intake
        for rows in corpus.item_texts(self._project) if self._options.near_duplicates else ():
            progress(0.0, "Reading the project's items")
            intake.remember([row.text for row in rows], [row.context or "" for row in rows])
        written = self._after_post
        for addition in intake.read(sources):
            self._reserve_targets()
            additions.write(self._base, addition, self._target_ids)
            links = addition.links + self._base
            additions.write_links(links[links[:, 0] > written], may_exist=False)
            additions.write_links(
                links[(links[:, 0] > self._after_post) & (links[:, 0] <= written)], may_exist=True
            )
            self._late_links.append(links[links[:, 0] <= self._after_post])
            self._find_late_times(addition)
            if self._options.random_sample:
                self._all_links.append(links)
            written = self._base + intake.index.posts.size - 1
            progress(0.8 * addition.done, f"Read {intake.account.rows:,} rows")

    def _find_late_times(self, addition: Addition) -> None:
        """A post that was published without a time takes the one that this file has for it."""
        ids, times = addition.post_numbers + self._base, addition.posts.times
        known = np.flatnonzero(ids <= self._after_post)
        if len(known) and times.count(None) < len(times):
            rows = known[np.isin(ids[known], additions.undated(distinct(ids[known])))].tolist()
            pairs = [(ids[row], times[row]) for row in rows if times[row] is not None]
            self._late_times.append(np.array(pairs, np.int64).reshape(-1, 2))

    def _first_late_times(self) -> batching.Ids:
        pairs = np.concatenate(self._late_times)
        return pairs[np.unique(pairs[:, 0], return_index=True)[1]]

    def write_late_times(self) -> None:
        """They show at once, so they follow publishing."""
        if len(pairs := self._first_late_times()):
            additions.write_times(pairs)
            with writing():
                projects.touch(self._project)

    def write_late_texts(self) -> None:
        """Like late times. Interrupted, they are found again by importing the file again."""
        if texts := self._intake.late_texts.by_post:
            if self._names_targets():
                import_records.spare_from_aliases(self._project, np.array(list(texts)) + self._base)
            additions.write_texts(self._project, texts, self._target_ids)
            # The gold is as before, but a model that was trained without its texts knows nothing.
            models.change_settings(self._project, tried_gold=0, tried_checksum=0)
            with writing():
                projects.touch(self._project)

    def _names_targets(self) -> bool:
        return any("target" in file["columns"] for file in self._intake.account.files)

    def _reserve_targets(self) -> None:
        unseen = self._intake.index.targets[len(self._target_ids) :]
        rows = [{"project_id": self._project.id, "name": target.name} for target in unseen]
        for row, target_id in zip(rows, bulk.reserve_ids(Target, rows), strict=True):
            self._new_targets.append(row | {"id": target_id})
            self._target_ids.append(target_id)

    def late_links(self, to_new_items: bool) -> batching.Ids:
        """Links of posts that were published before, which would show at once."""
        links = np.concatenate(self._late_links)
        return links[(links[:, 1] > self._after_item) == to_new_items]

    def write_labels(self, progress: Progress) -> None:
        project, found, account = self._project, self._intake.labels, self._intake.account
        votes = found.votes()
        items, labels, disputed = found.gold()
        self._labelled = distinct(np.concatenate([items, votes["item"]])) + self._base

        member_ids, self._new_members = imported_labels.members_for(
            project, found.annotators, distinct(votes["annotator"]), found.excluded
        )
        votes["annotator"] = member_ids[votes["annotator"]]
        votes = new_votes(votes, imported_labels.stored_votes(project, votes["item"]))
        for start in range(0, len(votes), _VOTES_AT_ONCE):
            progress(0.8 + 0.1 * start / len(votes), "Storing votes")
            imported_labels.write_votes(project, self._import_id, votes[start : start + _VOTES_AT_ONCE])
        new = np.flatnonzero((labels != NONE) & (labels != imported_labels.stored_gold(project, items)))
        for part in np.array_split(new, len(new) // _VOTES_AT_ONCE + 1):
            imported_labels.write_gold(project, self._import_id, items[part], labels[part])

        account.votes, account.gold = len(votes), len(new)
        if repeats := int((votes["stream"] == REPEAT).sum()):
            account.notes.append(
                f"Further votes by one annotator on one item: {repeats:,}. "
                "The first counts; the others measure self-agreement."
            )
        if disputed:
            account.notes.append(
                f"Items whose rows carry different labels: {disputed:,}. "
                f"The commonest label is gold, and ties stay open: {int((labels == NONE).sum()):,}."
            )

    def _prepare_strata(self, last_item: int) -> strata.Prepared:
        new_items = np.arange(self._after_item, last_item) + 1
        if not self._options.random_sample:
            return strata.prepare(self._project, new_items)
        posts, items = (np.concatenate(self._all_links) - self._base).T
        row_items = (distinct(posts << 32 | items) & 0xFFFFFFFF) + self._base
        return strata.prepare(self._project, new_items, row_items, self._labelled)

    def publish(self, name: str, actor: Member | None) -> dict[str, Any]:
        project, intake = self._project, self._intake
        if dated := len(self._first_late_times()):
            intake.account.notes.append(f"Posts that were there already and now have a time: {dated:,}.")
        account = intake.account.as_json()
        if intake.account.rejections:
            blobs.put(project.id, rejections_blob(self._import_id), orjson.dumps(intake.account.rejections))
        last_post, last_item = (
            self._base + index.size - 1 for index in (intake.index.posts, intake.index.items)
        )
        added = {
            "posts": [self._after_post, last_post],
            "items": [self._after_item, last_item],
            "targets": [row["id"] for row in self._new_targets],
            "members": [row["id"] for row in self._new_members],
            "named_targets": self._names_targets(),
        }
        prepared, members = self._prepare_strata(last_item), bulk.as_columns(Member, self._new_members)
        with writing():
            projects.touch(project)
            project.last_post_id, project.last_item_id = last_post, last_item
            if self._new_targets:
                db.session.execute(insert(Target), self._new_targets)
            bulk.insert_columns("members", members)
            additions.write_links(self.late_links(to_new_items=True), may_exist=True)
            import_records.change(self._import_id, status="done", account=account, added=added, preview=None)
            strata.publish(project, prepared)
            counts = ", ".join(f"{account[kind]:,} {kind}" for kind in ("posts", "items", "votes", "gold"))
            audit.record(project, actor, "import", f"Imported {name}: {counts}.")
        return account
