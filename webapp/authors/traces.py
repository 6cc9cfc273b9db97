"""Removes what else a project has kept of an erased author: in records of imports, results and jobs."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import orjson
from sqlalchemy import delete, select, update

from webapp.attaching import attachments
from webapp.authors import authors
from webapp.corpus import holdings, import_records
from webapp.db import blobs
from webapp.db.batching import Ids
from webapp.db.database import db, writing
from webapp.db.tables.corpus import Exclusion
from webapp.db.tables.projects import Guidelines, Project
from webapp.db.tables.server import Job, Summary
from webapp.estimates import groups, stored_estimates
from webapp.estimates.queries import outlines
from webapp.exclusions.erased import IN_PLACE, Erased
from webapp.exclusions.rules import Rule
from webapp.gold import tallies
from webapp.imports import rejections
from webapp.models import models, sources
from webapp.projects import questions
from webapp.runner import execution, job_queue
from webapp.targets import suggestions

_WITH_TEXTS = (authors.KIND, "unknown-words")
# Estimates are by region and by the cells of other columns, which an author may have written.
_WITH_WORDS = (*_WITH_TEXTS, suggestions.KIND, stored_estimates.KIND, groups.KIND)
# The arguments and results of other jobs can hold names and texts.
_JOBS_KEPT = ("import", "take-back")
_JOBS_WITH_EXAMPLES = ("preview-exclusion", "exclude", "preview-erasure")
# Shorter ones may stand in the guidelines by chance.
_SHORTEST_QUOTE = 20


def _naming(names: Sequence[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)", re.IGNORECASE)


def remove_from_imports(project: Project, erased: Erased, post_ids: Ids) -> None:
    """Rejected rows, and the cells in which a file disagreed with an earlier one."""
    gone = set(post_ids.tolist())

    def cleaned(post: int, cell: str, value: Any) -> Any:
        if post in gone or (cell == "author" and erased.is_named_in(value)):
            return None
        return erased.without_quotes(value) if cell == "context" else value

    for record in import_records.listed(project):
        holdings.change_values(project, record.id, cleaned)
        rejections.save(project, record.id, rejections.read(project, record.id))  # which screens them


def remove_from_examples(project: Project, texts: Collection[str]) -> None:
    """Every version of the guidelines, and the prompts that were made from them."""
    quotes = [text for text in texts if len(text) >= _SHORTEST_QUOTE]
    quotes += [orjson.dumps(text).decode()[1:-1] for text in quotes]  # A prompt's examples are JSON.

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: cleaned(each) for key, each in value.items()}
        if isinstance(value, list):
            return [cleaned(each) for each in value if not (isinstance(each, str) and each in texts)]
        for quote in quotes if isinstance(value, str) else ():
            value = value.replace(quote, IN_PLACE)
        return value

    for version in db.session.scalars(select(Guidelines).filter_by(project_id=project.id)).all():
        columns = {"markdown": cleaned(version.markdown), "examples": cleaned(version.examples)}
        with writing(keep_loaded=True):
            db.session.execute(update(Guidelines).filter_by(id=version.id).values(columns))
    for own in questions.every(project):
        for name, record in sources.machines(own).items():
            sources.save_machine(own, name, cleaned(record))


def remove_derived(project: Project, item_ids: Ids) -> None:
    """All of it is made again when it is next needed."""
    models.forget_texts(project, were_labelled=bool(tallies.existing(item_ids.tolist())))
    blobs.delete(project.id, models.VECTORS)
    attachments.forget_derived(project)
    _remove_summaries(project, _WITH_WORDS, outlines.FOLDER)


def remove_derived_texts(project: Project, item_ids: Ids) -> None:
    """Only what quotes posts or was fitted to them. Estimates cost too much to lose often."""
    models.forget_texts(project, were_labelled=bool(tallies.existing(item_ids.tolist())))
    _remove_summaries(project, _WITH_TEXTS)
    ended = delete(Job).where(Job.project_id == project.id, Job.status.not_in(job_queue.ACTIVE))
    with writing(background=True, keep_loaded=True):
        db.session.execute(ended.where(Job.kind.in_(_JOBS_WITH_EXAMPLES)))


def request_pruning_of_vectors(project: Project) -> None:
    """Call it once the texts are gone. A model in training may be about to store their vectors."""
    if blobs.names(project.id, models.VECTORS) or f"{project.id}:train" in execution.mutexes_held():
        execution.request(models.PRUNING, project.whole)


def _remove_summaries(project: Project, of_kinds: Sequence[str], *other_folders: str) -> None:
    kinds = [own.own(kind) for own in questions.every(project) for kind in of_kinds]
    with writing(keep_loaded=True):
        db.session.execute(delete(Summary).where(Summary.project_id == project.id, Summary.kind.in_(kinds)))
    folders = (*other_folders, *(f"{kind}/" for kind in (*kinds, authors.KIND)))
    for name in blobs.names(project.id):
        if name.startswith(folders):
            blobs.delete(project.id, name)


def remove_from_records(project: Project, keys: Collection[str], names: Sequence[str], job_id: int) -> None:
    """Call it in a transaction. It also blanks the arguments of the job that erases."""
    naming = _naming(names)
    for row in db.session.scalars(select(Exclusion).filter_by(project_id=project.id)):
        rule = Rule.from_json(row.rule) if row.rule else Rule()
        if rule.author in keys or (row.status == "undone" and naming.search(rule.describe())):
            db.session.delete(row)
        else:
            row.reason = naming.sub(IN_PLACE, row.reason)
    ended = delete(Job).where(Job.project_id == project.id, Job.status.not_in(job_queue.ACTIVE))
    db.session.execute(ended.where(Job.kind.not_in(_JOBS_KEPT)))
    db.session.execute(update(Job).filter_by(id=job_id).values(arguments={"authors": []}))
