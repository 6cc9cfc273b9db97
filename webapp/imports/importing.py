"""Import files into a project. An import appears all at once, and one that fails adds nothing."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from labeling.arrays import distinct
from labeling.corpus.options import Options
from labeling.corpus.tables import File, sources_of
from labeling.errors import InputError
from webapp.corpus import corpus, import_records
from webapp.db.batching import Ids
from webapp.db.database import db
from webapp.db.tables.corpus import Import
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.errors import JobFailed
from webapp.exclusions import applying
from webapp.gold import vote_sheet
from webapp.imports import annotator_names, uploads
from webapp.imports.garbage import fewer_collections
from webapp.imports.queries import removal
from webapp.imports.writer import Writer
from webapp.quality import settling
from webapp.runner import execution
from webapp.runner.registry import Cancelled, Progress
from webapp.sampling import stream


def import_files(
    project: Project,
    paths: Sequence[str | Path],
    options: Options | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Import files of this machine, in this process. Returns the account, with the import's id."""
    given = asdict(uploads.for_question(project, options or Options()))
    return execution.run_now("import", project.whole, progress, paths=list(map(str, paths)), options=given)


def run_on_paths(
    project: Project, progress: Progress, job_id: int, paths: Sequence[str], options: dict[str, Any]
) -> dict[str, Any]:
    name = import_records.title_of([Path(path).name for path in paths])
    record = import_records.add(project, name=name, options=options, job_id=job_id)
    return run(project, record, paths, progress, None)


def run_on_upload(
    project: Project, progress: Progress, import_id: int, actor: Member | None, ask: bool
) -> dict[str, Any] | None:
    """With `ask`, bad input leaves a question on the import's page, and the job does not fail."""
    record = import_records.get(project, import_id)
    if record.status in ("draft", "running"):
        try:
            with uploads.on_disk(project, record) as files:
                run(project, record, files, progress, actor)
        except InputError:
            if ask:
                return None
            raise
    uploads.delete_files(project, record)
    return {"import": import_id, **(import_records.get(project, import_id).account or {})}


class _Before(NamedTuple):
    """The project as an import found it, so that only what the import added needs work."""

    last_post_id: int
    last_item_id: int
    posts_revision: int
    rules_applied: bool
    basis: str
    votes_stamp: str

    @classmethod
    def of(cls, project: Project) -> "_Before":
        marks = project.last_post_id, project.last_item_id, project.posts_revision
        stamps = stream.basis_of(project), vote_sheet.current_stamp(project)
        return cls(*marks, not applying.is_behind(project), *stamps)

    def apply_exclusions(self, project: Project, any_repeated: bool) -> Ids:
        """Returns the items that came or went."""
        db.session.refresh(project)
        only_added = self.rules_applied and project.posts_revision == self.posts_revision
        after = self.last_post_id - project.id_base if only_added else 0
        changed = applying.apply_to_newest(project, after, any_repeated)
        return distinct(np.append(changed, np.arange(self.last_item_id, project.last_item_id) + 1))

    def line_up(self, project: Project, changed: Ids) -> None:
        """Put these items in the stream. If they are all new, nothing needs settling."""
        stream.take_in(project, changed, self.basis)
        if project.posts_revision == self.posts_revision and (changed > self.last_item_id).all():
            touches = 1 + bool(applying.edition(project))  # by publishing, and by any exclusions
            new_items = len(changed) - len(corpus.retired_among(changed))
            settling.pass_addition(project, self.votes_stamp, touches, new_items)


@fewer_collections()
def run(
    project: Project,
    record: Import,
    files: Sequence[File],
    progress: Progress,
    actor: Member | None,
    on_publish: Callable[[], None] = lambda: None,
) -> dict[str, Any]:
    """Jobs that change the corpus take turns, so it stands still meanwhile."""
    import_id, options = record.id, Options.from_json(record.options)
    removal.sweep(project)
    import_records.change(import_id, status="running", problem=None)
    before = _Before.of(project)
    try:
        progress(0.0, "Opening the files")
        with sources_of(files, options) as sources:
            writer = Writer(project, record, options)
            writer.write_posts(sources, progress)
            writer.write_labels(progress)
            owner = writer.publish(actor, on_publish)
    except BaseException as error:
        db.session.rollback()
        removal.sweep(project)
        for stopped in import_records.listed(project, id=import_id):
            if stopped.status != "done":
                removal.abandon(project, stopped, uploads.problem_of(error))
        raise
    writer.update_earlier_posts()
    changed = before.apply_exclusions(project, writer.intake.account.repeated > 0)
    annotator_names.erase_again(project, writer.intake.labels.annotators)
    account = {"import": owner, **writer.intake.account.as_json()}
    if account["votes"] or account["gold"]:
        with suppress(Cancelled, JobFailed):  # It is published; a worker would settle the rest.
            settling.settle(project, lambda done, message: progress(0.9 + done / 10, message))
            return account
    if options.random_sample or writer.intake.late_texts.by_post:  # Either may declare a sample of any items.
        stream.refresh(project)
    else:
        before.line_up(project, changed)
    return account
