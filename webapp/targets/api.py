"""Targets and their aliases."""

from typing import Any

from flask import g

from webapp.runner.api import JOB, describe
from webapp.targets import previews, suggestions, targets
from webapp.web.access import while_archived
from webapp.web.routing import endpoint

_TARGETS = "/projects/<project>/targets"
TARGET_EDIT = {"name": str, "aliases?": [str], "was?": str}
_CHANGE = {"count": int, "examples": [str]}


@endpoint("GET", _TARGETS, "researcher", returns={"targets": [{"name": str, "aliases": [str], "items": int}]})
def list_targets() -> dict[str, Any]:
    """The project's targets."""
    return {"targets": targets.listed(g.project)}


@endpoint("POST", _TARGETS, "coordinator", returns=JOB, status=202, body=TARGET_EDIT)
def save_target() -> tuple[dict[str, Any], int]:
    """Add a target or replace its aliases; `was` renames one. The job brings the items in line."""
    targets.save(g.project, g.member, **g.body)
    return describe(targets.request_update(g.project)), 202


@endpoint(
    "POST",
    f"{_TARGETS}/preview",
    "coordinator",
    body=TARGET_EDIT,
    returns={
        **dict.fromkeys(("texts", "matches", "named_by_column", "labelled_to_retire"), int),
        "estimated": bool,
        "aliases": [{"alias": str, "matches": int}],
        "gained": _CHANGE,
        "lost": _CHANGE,
    },
)
@while_archived
def preview_target() -> dict[str, Any]:
    """What saving a target would match. Nothing is changed."""
    return previews.preview(g.project, **g.body)


@endpoint("DELETE", _TARGETS, "coordinator", returns=JOB, status=202, query={"name": "The target's name."})
def remove_target() -> tuple[dict[str, Any], int]:
    """Remove a target whose items have no votes or gold."""
    return describe(targets.request_removal(g.project, g.query["name"] or "")), 202


_SUGGESTIONS = f"{_TARGETS}/suggestions"
_TERM = {"target": str, "term": str}
_SUGGESTION = {
    **_TERM,
    **dict.fromkeys(("texts", "with_target", "with_others", "adds"), int),
    "authors": int | None,
    "since": float | None,
    **dict.fromkeys(("trend", "example"), str | None),
}


@endpoint(
    "GET",
    _SUGGESTIONS,
    "coordinator",
    returns={"suggestions": [_SUGGESTION], "estimated": bool, "as_of": float},
)
def list_suggestions() -> dict[str, Any]:
    """Hashtags, handles and nicknames that go with a target and are not among its aliases."""
    return suggestions.current(g.project)


@endpoint("POST", f"{_SUGGESTIONS}/accept", "coordinator", returns=JOB, status=202, body=_TERM)
def accept_suggestion() -> tuple[dict[str, Any], int]:
    """Add a term to a target's aliases. The job brings the items in line."""
    suggestions.accept(g.project, g.member, **g.body)
    return describe(targets.request_update(g.project)), 202


@endpoint("POST", f"{_SUGGESTIONS}/dismiss", "coordinator", returns=_TERM, body=_TERM)
def dismiss_suggestion() -> dict[str, Any]:
    """Never suggest this term for this target again."""
    suggestions.dismiss(g.project, g.member, **g.body)
    return g.body
