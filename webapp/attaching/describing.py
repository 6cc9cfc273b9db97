"""An attachment as its page, the API and the command show it."""

from typing import Any

from webapp.attaching import attachments, coverage
from webapp.corpus import working_part
from webapp.db.tables.projects import Project

COUNTS = ("files", "rows", "posts", "texts", "repeated", "rejected", "notices")


def describe(project: Project, is_administrator: bool) -> dict[str, Any]:
    """Paths and addresses are for administrators."""
    found = attachments.get(project)
    sums, draw, model = found.sums, found.draw, attachments.model_in_use(project)
    covers, scored_by = coverage.of(project.whole), sums.get("model", {})
    drawn = {"chance": "rate", "texts": "texts", "posts": "posts", "most_copies": "most_copies"}
    return {
        "folder": found.folder if is_administrator else None,
        "scheduler": found.scheduler if is_administrator else None,
        "options": found.options,
        "size": found.size,
        "confirmed": found.confirmed,
        **{name: sums.get(name, 0) for name in COUNTS},
        **{name: sums.get(name, {}) for name in ("filters", "reasons")},
        **{name: sums.get(name, []) for name in ("layouts", "notes")},
        "working_part": {name: draw[key] for name, key in drawn.items()}
        if working_part.in_use(project)
        else None,
        "model": scored_by.get("number"),
        "newer_model": model.number if model and model.id != scored_by.get("id") else None,
        "added_up_at": sums.get("made_at"),
        "behind": attachments.is_behind(project, found),
        "covers": covers.note if covers else None,
        "problem": attachments.problem(project),
    }
