"""Adding, changing, pausing and removing a project's collectors. It has one for each source."""

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import select, update

from labeling.collecting import sources
from labeling.collecting.settings import JETSTREAM, KINDS, Settings, origin
from labeling.errors import InputError
from webapp.collecting import allowed
from webapp.collecting.filtering import NO_WORDS, Choices
from webapp.db.database import db, writing
from webapp.db.tables.collecting import Collector
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.db.tables.server import Job
from webapp.errors import Conflict, NotFound
from webapp.projects import audit
from webapp.runner import execution, job_queue

JOB = "collect"
ON, PAUSED, RESTORED, REMOVED = "on", "paused", "restored", "removed"
MAX_COLLECTORS = 10
RETRY_SECONDS = 30
_SETTINGS = {"bluesky": ("server",), "mastodon": ("server", "hashtags"), "folder": ("path", "options")}


def listed(project: Project, with_removed: bool = False) -> list[Collector]:
    query = select(Collector).filter_by(project_id=project.id).order_by(Collector.id)
    found = db.session.scalars(query.execution_options(populate_existing=True))
    return [each for each in found if with_removed or each.status != REMOVED]


def numbered(project: Project, number: int, with_removed: bool = False) -> Collector:
    for collector in listed(project, with_removed):
        if collector.id == number:
            return collector
    raise NotFound(f"The project has no collector {number}.")


def settings_of(collector: Collector) -> Settings:
    return KINDS[collector.kind](**collector.settings)


def title_of(collector: Collector) -> str:
    """It goes into the log and the list of imports, so it leaves out where on the server a folder is."""
    if collector.kind == "folder":
        return f"Folder “{Path(collector.source).name}”"
    return "Bluesky" if collector.kind == "bluesky" else f"Mastodon at {urlsplit(collector.source).netloc}"


def source_of(project: Project, kind: str, server: str | None, path: str | None) -> str:
    """Mastodon's server may be left out where the project collects from only one."""
    if kind == "folder":
        return os.path.normpath(path) if path else ""
    if kind == "bluesky":
        return kind
    if server:
        return origin(server, "https", "http")
    if len(servers := [each.source for each in listed(project) if each.kind == kind]) != 1:
        raise InputError("Name the Mastodon server (--server), such as https://mastodon.example.")
    return servers[0]


def parse_options(pairs: Iterable[str]) -> dict[str, str]:
    parts = [pair.partition("=") for pair in pairs if pair.strip()]
    if not all(sign for _, sign, _ in parts):
        raise InputError("Say how files are read (--read) as OPTION=VALUE, as in text=body.")
    return {name.strip().replace("-", "_"): value.strip() for name, _, value in parts}


def save(
    project: Project,
    actor: Member | None,
    is_administrator: bool,
    kind: str,
    server: str | None = None,
    hashtags: Sequence[str] | None = None,
    path: str | None = None,
    options: dict[str, Any] | None = None,
    **filtering: Any,
) -> Collector:
    """Add this source's collector, or change it, and set it going. What is None stays as it was."""
    if kind not in KINDS:
        raise InputError(f"A source is one of: {', '.join(KINDS)}.")
    given = {"server": server, "hashtags": hashtags, "path": path, "options": options}
    if stray := [name for name, value in given.items() if value and name not in _SETTINGS[kind]]:
        raise InputError(f"A {kind} collector takes no {stray[0]}.")
    source, others = source_of(project, kind, server, path), listed(project, with_removed=True)
    row = next((each for each in others if each.source == source), None)
    old = row if row and row.status != REMOVED else None
    changes: dict[str, dict[str, Any]] = {
        "bluesky": {"address": JETSTREAM if server == "" else server},
        "mastodon": {"server": source, "hashtags": hashtags},
        "folder": {"path": source, "options": options},
    }
    changed = {name: value for name, value in changes[kind].items() if value is not None}
    settings = KINDS[kind](**(old.settings if old else {}) | changed)
    is_approved = (
        old and old.status != RESTORED and allowed.place_of(settings_of(old)) == allowed.place_of(settings)
    )
    if not (is_administrator or is_approved):
        allowed.check(settings)
    sources.check(settings)
    choices = Choices(**old.filter if old else {}).changed(**filtering)
    if choices.is_firehose_by_accident(choices.filter_in(project, kind), kind):
        raise InputError(NO_WORDS)
    if not old and len(listed(project)) >= MAX_COLLECTORS:
        raise Conflict(f"A project can have {MAX_COLLECTORS} collectors. Remove one first.")
    with writing():
        if row is None:
            db.session.add(row := Collector(project_id=project.id, kind=kind, source=source, revision=0))
        row.settings, row.filter = asdict(settings), asdict(choices)
        _set_status(project, actor, row, ON, "Changed" if old else "Added")
    start(project, row)
    return row


def pause(project: Project, actor: Member | None, collector: Collector) -> None:
    if collector.status == ON:
        with writing():
            _set_status(project, actor, collector, PAUSED, "Paused")


def resume(project: Project, actor: Member | None, is_administrator: bool, collector: Collector) -> None:
    if collector.status == RESTORED and not is_administrator:
        allowed.check(settings_of(collector))
    if collector.status != ON:
        sources.check(settings_of(collector))
        with writing():
            _set_status(project, actor, collector, ON, "Resumed")
    start(project, collector)


def remove(project: Project, actor: Member | None, collector: Collector) -> None:
    """Its posts and gaps stay. A folder that is added again is read from the start."""
    with writing():
        _set_status(project, actor, collector, REMOVED, "Removed")
        if collector.kind == "folder":
            collector.cursor = None


def hold_restored() -> None:
    """A backup file must not make this server contact a service or read a folder."""
    with writing():
        held = update(Collector).values(status=RESTORED, revision=Collector.revision + 1)
        db.session.execute(held.where(Collector.status != REMOVED))


def _set_status(project: Project, actor: Member | None, collector: Collector, status: str, verb: str) -> None:
    collector.status, collector.trouble = status, None
    collector.revision += 1
    audit.record(project, actor, "collecting", f"{verb} the collector: {title_of(collector)}.")


def job_of(collector: Collector) -> Job | None:
    """The one that runs it or waits to, or else the last."""
    arguments = {"collector": collector.id}
    active = [job for job in job_queue.active(collector.project_id, JOB) if job.arguments == arguments]
    found = active or job_queue.recent(collector.project_id, 5 * MAX_COLLECTORS, 0, kind=JOB)
    return next((job for job in found if job.arguments == arguments), None)


def start(project: Project, collector: Collector) -> None:
    job = job_of(collector)
    if not job or job.status not in job_queue.ACTIVE:
        execution.request(JOB, project.whole, collector=collector.id)


def keep_going(project: Project, collector: Collector) -> None:
    """One that fails at once is not started again at once."""
    if collector.status == ON:
        job = job_of(collector)
        if not (job and job.status == "failed" and time.time() < (job.started_at or 0) + RETRY_SECONDS):
            start(project, collector)
