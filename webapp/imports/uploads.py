"""Files sent to the server: kept in the database, previewed, then imported by a worker."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import IO, Any
from zoneinfo import ZoneInfo

from labeling.corpus import limits
from labeling.corpus.answers import headings
from labeling.corpus.columns.finding import find_columns
from labeling.corpus.dates import AmbiguousDatesError
from labeling.corpus.label_names import UnknownLabelsError
from labeling.corpus.options import Options
from labeling.corpus.posts import assumptions
from labeling.corpus.rows import Source
from labeling.corpus.tables import File, open_table, sources_of
from labeling.corpus.times.time_column import TimeColumn
from labeling.corpus.times.zones import UnknownZoneError
from labeling.errors import InputError
from labeling.questions import Codebook
from webapp.corpus import import_records
from webapp.db import blobs, erasing
from webapp.db.database import writing
from webapp.db.tables.corpus import Import
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.errors import Conflict
from webapp.runner import execution, job_queue

KEPT_SECONDS = 7 * 86_400
_PREVIEW_ROWS = 5
_PREVIEW_FILES = 20
_PREVIEW_LENGTH = 300


def receive(project: Project, files: Sequence[tuple[str, IO[bytes]]]) -> Import:
    """Store named files as a draft import."""
    if not 0 < len(files) <= limits.MAX_FILES:
        raise InputError(f"Choose at least one file, and at most {limits.MAX_FILES:,}.")
    for old in import_records.listed(project, status="draft"):
        if old.created_at < time.time() - KEPT_SECONDS and not busy(old):
            discard(project, old.id)
    names = [
        "".join(filter(str.isprintable, PureWindowsPath(name).name))[-200:] or "upload" for name, _ in files
    ]
    record = import_records.add(project, name=import_records.title_of(names), uploads=names)
    try:
        for place, (_, content) in enumerate(files):
            blobs.put(project.id, _blob(record.id, place), content)
    except BaseException:
        discard(project, record.id)
        raise
    return record


def _blob(import_id: int, place: int) -> str:
    return f"import/{import_id}/file/{place}"


def busy(record: Import) -> bool:
    job = job_queue.get(record.job_id) if record.job_id else None
    return job is not None and job.status in job_queue.ACTIVE


def _draft(project: Project, import_id: int) -> Import:
    record = import_records.get(project, import_id)
    if busy(record) or record.status not in ("draft", "running") or not record.uploads:
        raise Conflict("This import has been started already.")
    return record


def discard(project: Project, import_id: int) -> None:
    record = import_records.get(project, import_id)
    if busy(record) or record.status not in ("draft", "failed"):
        raise Conflict("Only an import that has not started can be discarded.")
    delete_files(project, record)
    with writing(keep_loaded=True):
        import_records.remove(import_id)
        erasing.note()


def delete_files(project: Project, record: Import) -> None:
    for place in range(len(record.uploads)):
        blobs.delete(project.id, _blob(record.id, place))


@contextmanager
def on_disk(project: Project, record: Import) -> Iterator[list[File]]:
    with TemporaryDirectory(prefix="tagvote-") as scratch:
        files: list[File] = []
        for place, name in enumerate(record.uploads):
            path = Path(scratch, str(place))
            with path.open("wb") as file:
                file.writelines(blobs.parts(project.id, _blob(record.id, place)))
            files.append((path, name))
        yield files


def request_preview(project: Project, import_id: int, options: Options | None = None) -> None:
    _draft(project, import_id)
    import_records.change(import_id, options=asdict(options or Options()), preview=None, problem=None)
    import_records.change(import_id, job_id=execution.request("preview", project, import_id=import_id))


def make_preview(project: Project, import_id: int) -> None:
    """The job's work: each file's format, columns and first rows."""
    record = import_records.get(project, import_id)
    options, zone = Options.from_json(record.options), ZoneInfo(project.time_zone)
    try:
        with on_disk(project, record) as files, sources_of(files, options) as sources:
            shown = [
                _describe(source, options, zone, project.codebook)
                for source in sources[:_PREVIEW_FILES]
                if source.start or len(sources) == 1
            ]
        if not any(file["rows"] for file in shown):
            raise InputError(
                f"{record.name} holds no tweets: it has no rows, or only notices, counts or users."
            )
    except InputError as error:
        import_records.change(import_id, problem=problem_of(error))
    else:
        import_records.change(
            import_id, preview={"files": [file for file in shown if file["rows"]], "count": len(sources)}
        )


def _describe(source: Source, options: Options, zone: ZoneInfo, codebook: Codebook) -> dict[str, Any]:
    table = open_table(source)
    found = find_columns(table, options, codebook)
    roles, question = found.roles, {}
    try:
        if "time" in roles:
            TimeColumn(table, found, "time", options, zone).read(table.head)
    except InputError as error:
        question = problem_of(error)
    columns = sorted(table.columns, key=lambda name: name != roles.get("text"))
    rows = zip(*(table.head.column(name)[:_PREVIEW_ROWS] for name in columns), strict=True)
    return {
        "name": source.name,
        "format": table.format,
        "sheets": list(table.sheets),
        "columns": columns,
        "roles": roles,
        "answers": found.by_question,
        "dates": question.get("dates"),
        "zone": question.get("zone"),
        "assumed": assumptions(table, found, options, zone)
        + headings.left_out(table, {*roles.values(), *found.answers}, options),
        "rows": [[cell[:_PREVIEW_LENGTH].replace("\0", "") for cell in row] for row in rows],
    }


def for_question(project: Project, options: Options) -> Options:
    """The options, naming the question that a door has chosen. A name that the project lacks is refused."""
    for name in filter(None, (options.question, *options.answer)):
        project.codebook.variables_named(name)
    if options.question or project is project.whole:
        return options
    variable = project.variable
    return replace(options, question=variable.question.name if project.variables[1:] else variable.name)


def start(project: Project, import_id: int, options: Options, actor: Member, ask: bool = False) -> int:
    """Queue the import and return its job. With `ask`, bad input ends in a question, not a failure."""
    _draft(project, import_id)
    import_records.change(import_id, options=asdict(for_question(project, options)), problem=None)
    job_id = execution.request("import", project.whole, import_id=import_id, actor=actor.id, ask=ask)
    import_records.change(import_id, job_id=job_id)
    return job_id


def problem_of(error: BaseException) -> dict[str, Any]:
    """What a page needs to explain a failure, and to ask its question."""
    if isinstance(error, UnknownLabelsError):
        return {"message": str(error), "labels": list(error.counts.items())}
    if isinstance(error, AmbiguousDatesError):
        return {"message": str(error), "dates": {"column": error.column, "example": error.example}}
    if isinstance(error, UnknownZoneError):
        return {"message": str(error), "zone": {"column": error.column, "name": error.name}}
    return {
        "message": str(error) if isinstance(error, InputError) else "It was stopped, and nothing was added."
    }
