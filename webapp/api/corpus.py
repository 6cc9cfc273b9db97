"""Imports, targets, items and exports."""

from typing import Any

import orjson
from flask import Response, g, request

from labeling.corpus import limits
from labeling.corpus.options import Options
from labeling.errors import InputError
from webapp import downloads
from webapp.actions import browsing, targets, uploads
from webapp.api.jobs import JOB, describe
from webapp.api.routing import MAX_PAGE_SIZE, PAGING, endpoint, json_body, page_shape, paged, whole_number
from webapp.runner import execution
from webapp.store import imports

_IMPORTS = "/projects/<project>/imports"
_ONE_IMPORT = f"{_IMPORTS}/<int:import_id>"
_TARGETS = "/projects/<project>/targets"

IMPORT = {
    "id": int,
    "name": str,
    "status": ("draft", "running", "failed", "done", "leaving", "taken back"),
    "account": dict | None,
    "problem": str | None,
    "created_at": float,
}
TARGET_EDIT = {"name": str, "aliases?": [str], "was?": str}
ITEM = {
    "item": int,
    "text": str,
    **dict.fromkeys(("id", "context", "target", "region", "label", "best", "source"), str | None),
    **dict.fromkeys(("time", "confidence"), float | None),
    "votes": int,
    "state": str,
}
_CHANGE = {"count": int, "examples": [str]}


@endpoint(
    "POST",
    _IMPORTS,
    "coordinator",
    returns={**JOB, "import": int},
    status=202,
    body=bytes,
    query={
        "name": "The file's name, if it is the body.",
        "options": "The import's options, as a JSON object.",
    },
    max_bytes=limits.MAX_UPLOAD_BYTES,
)
def start_import() -> tuple[dict[str, Any], int]:
    """Import the body, or the files in the form field `file`. The job's result is the account."""
    is_form = request.mimetype == "multipart/form-data"
    typed = (is_form and request.form.get("options")) or request.args.get("options") or "{}"
    try:
        options = Options.from_json(orjson.loads(typed))
    except orjson.JSONDecodeError:
        raise InputError('“options” must be a JSON object, such as {"label": "sentiment"}.') from None
    if is_form:
        files = [(file.filename or "", file.stream) for file in request.files.getlist("file")]
    else:
        files = [(request.args.get("name", "upload.csv"), request.stream)]
    import_id = uploads.receive(g.project, files).id
    return {**describe(uploads.start(g.project, import_id, options, g.member)), "import": import_id}, 202


@endpoint("GET", _IMPORTS, "researcher", returns=page_shape(IMPORT), query=PAGING)
def list_imports() -> dict[str, Any]:
    """The project's imports, newest first."""
    return paged(lambda limit, offset: list(map(imports.describe, imports.listed(g.project, limit, offset))))


@endpoint("GET", _ONE_IMPORT, "researcher", returns=IMPORT)
def one_import(import_id: int) -> dict[str, Any]:
    """An import and its account."""
    return imports.describe(imports.get(g.project, import_id))


@endpoint("GET", f"{_ONE_IMPORT}/rejected", "coordinator", returns=bytes)
def rejected_rows(import_id: int) -> Response:
    """The rows that an import rejected, with row number and reason, as CSV."""
    return downloads.rejected_rows(import_id)


@endpoint("DELETE", _ONE_IMPORT, "coordinator", returns=JOB, status=202)
def take_back_import(import_id: int) -> tuple[dict[str, Any], int]:
    """Take an import back. The job fails, and changes nothing, if anybody has voted on its items."""
    return describe(uploads.request_take_back(g.project, import_id, g.member)), 202


def _target_edit() -> dict[str, Any]:
    body = json_body()
    name, aliases, was = body.get("name"), body.get("aliases", []), body.get("was")
    if not isinstance(aliases, list) or not all(
        isinstance(each, str) for each in (name, was or "", *aliases)
    ):
        raise InputError('Send a target as {"name": "Ana Ruiz", "aliases": ["ruiz", "@anaruiz"]}.')
    return {"name": name, "aliases": aliases, "was": was}


@endpoint("GET", _TARGETS, "researcher", returns={"targets": [{"name": str, "aliases": [str], "items": int}]})
def list_targets() -> dict[str, Any]:
    """The project's targets."""
    return {"targets": targets.listed(g.project)}


@endpoint("POST", _TARGETS, "coordinator", returns=JOB, status=202, body=TARGET_EDIT)
def save_target() -> tuple[dict[str, Any], int]:
    """Add a target or replace its aliases; `was` renames one. The job brings the items in line."""
    targets.save(g.project, g.member, **_target_edit())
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
def preview_target() -> dict[str, Any]:
    """What saving a target would match. Nothing is changed."""
    return targets.preview(g.project, **_target_edit())


@endpoint("DELETE", _TARGETS, "coordinator", returns=JOB, status=202, query={"name": "The target's name."})
def remove_target() -> tuple[dict[str, Any], int]:
    """Remove a target whose items have no votes or gold."""
    target = targets.check_removable(g.project, request.args.get("name", ""))
    return describe(execution.request("retarget", g.project, remove=target.name)), 202


@endpoint(
    "GET",
    "/projects/<project>/items",
    "researcher",
    returns={"results": [ITEM], "after": int | None},
    query={**browsing.PARAMETERS, "per_page": PAGING["per_page"]},
)
def search_items() -> dict[str, Any]:
    """Search the items. Ask again with `after` until it is null."""
    most = whole_number("per_page", request.args.get("per_page", 100), 1, MAX_PAGE_SIZE)
    return browsing.find_items(g.project, request.args, most)


@endpoint(
    "GET",
    "/projects/<project>/exports/<kind>",
    "researcher",
    returns=bytes,
    query={
        "format": "csv (the default), xlsx, jsonl or parquet.",
        "view": "all (the default), political, polarity or tass.",
        "all": "true to include unsettled items in gold.",
        "period": "For counts and chile: all, day, week, half-month or month.",
        "ids_only": "true to leave the texts out.",
    },
)
def export_file(kind: str) -> Response:
    """Download gold, votes, predictions or counts, or as a zip the bundle or the chile layout."""
    return downloads.exported(kind)
