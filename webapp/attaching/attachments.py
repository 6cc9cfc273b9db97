"""Attaching and detaching a folder, and when its sums are due to be made again."""

import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson
from flask import has_request_context
from sqlalchemy import delete, select, update
from xxhash import xxh3_64_hexdigest

from labeling.corpus.options import Options
from labeling.errors import InputError
from webapp.corpus import corpus, import_records, regions, working_part
from webapp.db import blobs
from webapp.db.database import db, settings, writing
from webapp.db.tables.attaching import Attachment
from webapp.db.tables.corpus import Exclusion
from webapp.db.tables.models import Model
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.errors import Conflict, Forbidden, JobFailed, NotFound
from webapp.exclusions import applying
from webapp.models import models
from webapp.projects import audit, projects
from webapp.runner import execution, job_queue
from webapp.runner.registry import Progress
from webapp.sampling import stream, weights

KIND, DRAW, BLOBS = "attach", "attach-draw", "attached/"
DEFAULT_SIZE, SIZES = 100_000, range(100, 1_000_001)
OPTIONS = (
    *("text", "id", "time", "region", "target", "author", "context", "map", "dates", "time_zone", "decode"),
    *("drop_replies", "min_words", "language", "keywords", "targets_only"),
)
# An automatic model scores the folder once it has this many times the gold of the one that did.
GROWTH = 2
# A command brings a folder of up to this many rows up to date before it estimates.
QUICK_ROWS = 3_000_000
# A worker looks for new files this often, or after a rest of `_REST` times its last run.
_LOOK_SECONDS, _REST, _LEAST_REST_SECONDS, _LONGEST_REST_SECONDS = 600, 4, 10, 6 * 3600


def get(project: Project) -> Attachment:
    if (found := working_part.attachment(project)) is None:
        raise NotFound(f"{project.name} has no attached folder. An administrator can name one.")
    return found


def attach(
    project: Project,
    actor: Member | None,
    is_administrator: bool,
    folder: str,
    scheduler: str | None = None,
    options: Options | None = None,
    size: int | None = None,
) -> None:
    """Record the folder. The job `attach` then does the work. Without `options` or `size`, those stay."""
    if not is_administrator:
        raise Forbidden("Only an administrator can name a folder or a scheduler.")
    from training.cluster.connecting import require_dask

    require_dask()
    if not folder.strip() or "\0" in folder:
        raise InputError("Name the folder, by its path on the server.")
    path, before = Path(folder.strip()).expanduser().resolve(), working_part.attachment(project)
    if before and before.draw and before.folder != str(path) and Path(before.folder).is_dir():
        raise Conflict(
            f"{before.folder} is attached already, and a project has one folder. "
            "Put the new files into it, or detach it first (--detach)."
        )
    if settings().data.is_relative_to(path):
        raise InputError("Tagvote's own data is inside that folder, which must never be written to.")
    options = options or Options.from_json(before.options if before else {})
    if others := [
        name
        for name, value in asdict(options).items()
        if name not in OPTIONS and value != getattr(Options(), name)
    ]:
        raise InputError(f'A folder cannot be attached with "{others[0]}". It takes: {", ".join(OPTIONS)}.')
    if size is not None and size not in SIZES:
        raise InputError(f"The working part has from {SIZES[0]:,} to {SIZES[-1]:,} texts (--size).")
    _try_reading(path, options, project.time_zone)
    _stop_jobs(project)
    with writing(keep_loaded=True):
        row = before or Attachment(project_id=project.id, size=DEFAULT_SIZE, draw={}, model={}, sums={})
        row.folder, row.scheduler, row.confirmed = str(path), (scheduler or "").strip() or None, True
        row.options, row.size = {name: getattr(options, name) for name in OPTIONS}, size or row.size
        db.session.add(row)
        if not before or not before.draw:
            audit.record(project, actor, "import", f"Attached the folder {path.name}.")
    db.session.expire(row)


def _try_reading(folder: Path, options: Options, zone: str) -> None:
    """So that a mistyped folder or column changes nothing."""
    from training.cluster.parts import parts_of
    from training.folders.posts import PartReader, files_in

    for part in (part for file in files_in(folder) for part in parts_of([file]) if part.rows):
        PartReader(part, options, zone)
        return
    raise InputError(f"The Parquet files in {folder} have no rows.")


def request_refresh(project: Project, rescore: bool = False) -> int:
    check_confirmed(get(project))
    return execution.request(KIND, project.whole, rescore=rescore)


def check_confirmed(attachment: Attachment) -> None:
    if not attachment.confirmed:
        raise Conflict(
            "This project was restored from a backup, so an administrator has to name its folder again."
        )


def detach(project: Project, actor: Member | None) -> None:
    """The working part and its labels stay, as an ordinary import."""
    name = Path(get(project).folder).name
    _stop_jobs(project)
    with writing():
        projects.touch(project)
        db.session.execute(delete(Attachment).filter_by(project_id=project.id))
        audit.record(project, actor, "import", f"Detached the folder {name}.")
    tidy(project)
    shutil.rmtree(settings().ledgers(project.id), ignore_errors=True)
    stream.line_up(project.whole)


def _stop_jobs(project: Project) -> None:
    for job in job_queue.active(project.id, KIND):
        job_queue.cancel(job.id)


def change(project: Project, **columns: Any) -> None:
    """For the job. A new draw or new sums change the estimates."""
    with writing(keep_loaded=True):
        get(project)
        if columns.keys() - {"model"}:
            projects.touch(project)
        db.session.execute(update(Attachment).filter_by(project_id=project.id).values(**columns))


def tidy(project: Project, *earlier: dict[str, Any]) -> None:
    """Delete the blobs of earlier draws and sums, but for these, which an estimate may be reading now."""
    found = working_part.attachment(project)
    kept = tuple(each["blob"] for each in (*earlier, *((found.draw, found.sums) if found else ())) if each)
    for name in blobs.names(project.id, BLOBS):
        if not name.startswith(kept):
            blobs.delete(project.id, name)


def forget_derived(project: Project) -> None:
    """After an erasure. The folder is then read again, without the erased posts."""
    if found := working_part.attachment(project):
        _stop_jobs(project)
        change(project, model={}, sums={})
        tidy(project)
        shutil.rmtree(settings().ledgers(project.id), ignore_errors=True)
        if found.confirmed:
            request_refresh(project)


def distrust_all() -> None:
    """A restored file must not make this server read a folder or call a scheduler."""
    db.session.execute(update(Attachment).values(confirmed=False))
    for job in job_queue.active(kind=DRAW):
        job_queue.cancel(job.id)


def rules_of(project: Project, attachment: Attachment) -> str:
    """Changes with whatever decides how a file is read."""
    # A target column brings targets of its own, which is no reason to read it again.
    targets = corpus.aliases_by_name(project)
    targets = {name: own for name, own in targets.items() if own or not attachment.options["target"]}
    placing = regions.settings_of(project)
    parts: list[Any] = [
        attachment.options,
        project.time_zone,
        list(targets.items()),
        placing.aliases,
        placing.boundaries,
    ]
    # Erased authors are among these. A collector's deletions are not, or the folder would be read all day.
    rules = select(Exclusion.id).filter_by(project_id=project.id).where(Exclusion.status != applying.UNDONE)
    parts.append(sorted(db.session.scalars(rules)))
    return xxh3_64_hexdigest(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS))


def corpus_of(project: Project) -> dict[str, Any]:
    """What the sums depend on, beside the files, the rules and the model."""
    return {
        "variable": project.whole.variable.number,
        "last": [project.last_post_id - project.id_base, project.last_item_id - project.id_base],
        "taken_back": [each.id for each in import_records.listed(project, status="taken back")],
        "own_dates": weights.saved(project)[1].own_dates,
    }


def model_in_use(project: Project) -> Model | None:
    """Only the main question's scores the folder, and only if that has one choice."""
    return None if project.whole.variable.choice else models.active(project.whole)


def model_is_due(project: Project, scored_by: dict[str, Any]) -> bool:
    """Scoring takes hours at a billion posts, so it does not follow every automatic retraining."""
    if (model := model_in_use(project)) is None or model.id == scored_by.get("id"):
        return False
    is_first = scored_by.get("variable") != model.variable
    return is_first or not model.automatic or model.facts.get("gold", 0) >= GROWTH * scored_by["gold"]


def is_behind(project: Project, attachment: Attachment, with_posts: bool = True) -> bool:
    """As far as can be told without looking into the folder."""
    if not (sums := attachment.sums):
        return True
    now = corpus_of(project) | ({} if with_posts else {"last": sums["corpus"]["last"]})
    is_outdated = (sums["rules"], sums["corpus"]) != (rules_of(project, attachment), now)
    return is_outdated or sums["model"] != attachment.model or model_is_due(project, sums["model"])


def problem(project: Project) -> str | None:
    """Why the last update failed, if it did."""
    last = job_queue.latest(project.id, KIND)
    return last.message if last and last.status == "failed" else None


def request_if_due(project: Project) -> None:
    """Soon after a change of the rules or the model. New files and other imports wait for the next look."""
    found = working_part.attachment(project)
    if not (found and found.confirmed) or job_queue.rests(project.id, KIND, 0, _LEAST_REST_SECONDS):
        return
    last = job_queue.latest(project.id, KIND)
    # Whoever cancelled a run, or took the working part back, would not want it to start by itself.
    if (last and last.status == "cancelled") or (found.draw and not working_part.in_use(project)):
        return
    is_urgent = last and last.status == "done" and is_behind(project, found, with_posts=False)
    if is_urgent or not job_queue.rests(project.id, KIND, _REST, _LOOK_SECONDS, _LONGEST_REST_SECONDS):
        request_refresh(project)


def catch_up(project: Project, progress: Progress | None = None) -> None:
    """For a command, which may have no worker beside it. If this fails, the estimate says what it covers."""
    if has_request_context() or project.status == "archived":
        return
    found = working_part.in_use(project)
    if found and found.confirmed and found.draw["rows"] <= QUICK_ROWS and is_behind(project, found):
        with suppress(InputError, JobFailed):
            execution.run_now(KIND, project.whole, progress, rescore=False)
