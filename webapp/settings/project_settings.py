"""Changing a project: its settings, its labels, and whether it runs at all."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from sqlalchemy import func, select

from labeling.consensus.verdict import Rule
from labeling.errors import InputError
from labeling.labels import MAX_LABELS, MAX_NAME_LENGTH, Label, label_named
from webapp.corpus import corpus
from webapp.db.database import db, writing
from webapp.db.tables.corpus import Post
from webapp.db.tables.labelling import Vote
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.members import members
from webapp.projects import audit, creation, projects
from webapp.runner import execution, job_queue
from webapp.runner.registry import kind_named

# What a label counts as: its polarity, and whether it is political.
MEANINGS = {"none": (0, True), "positive": (1, True), "negative": (-1, True), "not-political": (0, False)}
_RULE_FIELDS = ("consensus", "min_votes", "max_votes", "threshold")
_STATUS_CHANGES = {"active": "Resumed labelling.", "paused": "Paused labelling.", "archived": "Archived."}


@cache
def time_zones() -> list[str]:
    return ["UTC", *sorted(name for name in available_timezones() if "/" in name)]


def _number(text: str, what: str, low: float, high: float) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = float("nan")
    if not low <= value <= high:
        raise InputError(f"{what} must be a number from {low:g} to {high:g}.")
    return value


def _share(what: str, low: float, high: float) -> Callable[[str], float]:
    return lambda text: round(_number(text, what, low, high) / 100, 6)


def _votes(text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 9:
        raise InputError("Votes on an item are counted in whole numbers.")
    return int(text)


def _title(text: str) -> str:
    if not 0 < len(text.strip()) <= creation.MAX_TITLE_LENGTH:
        raise InputError(f"A title needs 1 to {creation.MAX_TITLE_LENGTH} characters.")
    return text.strip()


def _time_zone(text: str) -> str:
    if text not in time_zones():
        raise InputError("The time zone is a name such as America/Santiago.")
    return text


# Each setting's name in the audit log, and how to read it as it is typed.
_SETTINGS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "title": ("Title", _title),
    "language": ("Language", creation.parse_language),
    "time_zone": ("Time zone", _time_zone),
    "quota": ("Quota", members.parse_quota),
    "lease_seconds": ("Seconds held", lambda text: round(60 * _number(text, "Minutes to hold", 0.05, 1440))),
    "show_author": ("Show authors", bool),
    "auto_discard": ("Discard automatically", bool),
    "practice_required": ("Practice required", bool),
    "repeat_share": ("Share of hidden repeats", _share("The share of hidden repeats", 0, 40)),
    "check_share": ("Share of checks", _share("The share of checks", 0, 40)),
    "sample_share": ("Share of the random sample", _share("The random sample's share", 5, 100)),
    "min_votes": ("Fewest votes", _votes),
    "max_votes": ("Most votes", _votes),
    "consensus": ("Consensus", str),
    "threshold": ("Confidence that settles", _share("The confidence", 50, 99.9)),
}


def _shown(value: Any) -> str:
    return {"True": "on", "False": "off", "None": "none"}.get(repr(value), str(value))


def update(project: Project, actor: Member | None, typed: Mapping[str, str]) -> None:
    """Apply settings as a form gives them: shares in percent, the lease in minutes, "" for off."""
    wanted = {name: read(typed[name]) for name, (_, read) in _SETTINGS.items() if name in typed}
    with writing():
        projects.touch(project)
        Rule(*(wanted.get(name, getattr(project, name)) for name in _RULE_FIELDS))  # refuses a bad mixture
        for name, value in wanted.items():
            if value != (old := getattr(project, name)):
                setattr(project, name, value)
                text = f"{_SETTINGS[name][0]}: {_shown(old)} → {_shown(value)}."
                audit.record(project, actor, "settings", text)


def meaning_of(label: Label) -> str:
    return next(name for name, meaning in MEANINGS.items() if meaning == (label.polarity, label.political))


def _label(title: str, name: str, meaning: str) -> Label:
    if meaning not in MEANINGS:
        raise InputError(f"A label counts as one of: {', '.join(MEANINGS)}.")
    if not 0 < len(title.strip()) <= MAX_NAME_LENGTH:
        raise InputError(f"A button's text needs 1 to {MAX_NAME_LENGTH} characters.")
    return Label(label_named(name.strip()).name, title.strip(), *MEANINGS[meaning])


def _store_labels(project: Project, actor: Member | None, labels: list[Label]) -> None:
    for field in ("name", "title"):
        if len({getattr(label, field).casefold() for label in labels}) < len(labels):
            raise InputError("Two labels have the same name or the same button text.")
    before = project.labels
    # Votes in an outbox carry names. One that changed hands would turn them into another label.
    owners = project.former_label_names | {label.name: number for number, label in enumerate(before)}
    for number, label in enumerate(labels):
        if owners.get(label.name, number) != number:
            raise InputError(f"“{label.name}” has been the name of another label. Choose a new name.")
        if number >= len(before) or label != before[number]:
            old = f"Label {before[number].name} is now" if number < len(before) else "New label:"
            text = f"{old} {label.name}, shown as “{label.title}”, counting as {meaning_of(label)}."
            audit.record(project, actor, "settings", text)
    names = {label.name for label in labels}
    project.former_label_names = {name: number for name, number in owners.items() if name not in names}
    project.label_list = [asdict(label) for label in labels]


def edit_labels(project: Project, actor: Member | None, rows: Sequence[tuple[str, str, str]]) -> None:
    """Give each label, in order, its (title, name, meaning)."""
    labels = [_label(*row) for row in rows]
    with writing():
        projects.touch(project)
        if len(labels) != len(project.label_list):
            raise InputError("Somebody has added a label meanwhile. Reload the page.")
        _store_labels(project, actor, labels)


def add_label(project: Project, actor: Member | None, title: str, meaning: str = "none") -> None:
    label = _label(title, "-".join(title.lower().split()), meaning)
    with writing():
        projects.touch(project)
        if len(project.label_list) >= MAX_LABELS:
            raise InputError(f"A project has at most {MAX_LABELS} labels.")
        _store_labels(project, actor, [*project.labels, label])


def set_status(project: Project, actor: Member | None, status: str) -> None:
    if status not in _STATUS_CHANGES:
        raise InputError(f"A project is one of: {', '.join(_STATUS_CHANGES)}.")
    with writing():
        project.status = status
        audit.record(project, actor, "project", _STATUS_CHANGES[status])
        for job in job_queue.active(project.id) if status == "archived" else []:
            if not kind_named(job.kind).while_archived:
                job_queue.cancel(job.id)


def delete(project: Project, confirmation: str) -> None:
    if confirmation.strip().lower() != project.name:
        raise InputError(f"Nothing was deleted. Type “{project.name}” to confirm.")
    with writing():
        # The name is free at once, while a job removes the data.
        project.status, project.name = "deleting", f"deleted {secrets.token_hex(8)}"
    execution.request("purge", project)


def size(project: Project) -> dict[str, int]:
    own_posts = Post.id.between(project.id_base, project.last_post_id)
    return {
        "posts": db.session.scalar(select(func.count()).where(own_posts)) or 0,
        "items": corpus.live_items(project),
        "votes": projects.count(project, Vote),
        "members": projects.count(project, Member),
    }
