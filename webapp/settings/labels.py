"""Renaming a project's labels and adding to them, without harm to the votes."""

from collections.abc import Sequence
from dataclasses import asdict

from labeling.errors import InputError
from labeling.labels import MAX_LABELS, MAX_NAME_LENGTH, Label, label_named
from webapp.db.database import writing
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.projects import audit, projects

# What a label counts as: its polarity, and whether it is political.
MEANINGS = {"none": (0, True), "positive": (1, True), "negative": (-1, True), "not-political": (0, False)}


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
