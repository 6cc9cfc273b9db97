"""Importing files, and taking an import back."""

from functools import partial
from typing import Any

import orjson
from flask import Response, g, request

from labeling.corpus import limits
from labeling.corpus.options import Options
from labeling.errors import InputError
from webapp.corpus import import_records
from webapp.imports import pages, taking_back, uploads
from webapp.runner.api import JOB, describe
from webapp.web import by_question
from webapp.web.routing import PAGING, endpoint, page_shape, paged

_IMPORTS = "/projects/<project>/imports"
_ONE_IMPORT = f"{_IMPORTS}/<int:import_id>"

IMPORT = {
    "id": int,
    "name": str,
    "status": ("draft", "running", "failed", "done", "leaving", "taken back"),
    "account": dict | None,
    "additions": int,
    "problem": str | None,
    "created_at": float,
}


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
@by_question.takes_several
def start_import() -> tuple[dict[str, Any], int]:
    """Import the body, or the files in the form field `file`. The job's result is the account."""
    is_form = request.mimetype == "multipart/form-data"
    if is_form:
        _check_form()
    typed = (is_form and request.form.get("options")) or g.query["options"] or "{}"
    try:
        options = Options.from_json(orjson.loads(typed))
    except orjson.JSONDecodeError:
        raise InputError('“options” must be a JSON object, such as {"label": "sentiment"}.') from None
    if is_form:
        files = [(file.filename or "", file.stream) for file in request.files.getlist("file")]
    else:
        files = [(g.query["name"] or "upload.csv", request.stream)]
    options = uploads.for_question(g.project, options)
    import_id = uploads.receive(g.project, files).id
    return {**describe(uploads.start(g.project, import_id, options, g.member)), "import": import_id}, 202


def _check_form() -> None:
    if unknown := sorted({*request.form, *request.files} - {"file", "options"}):
        raise InputError(
            f"The form has no field “{unknown[0][:40]}”. Its fields are “file” and “options”, "
            'which is a JSON object such as {"label": "sentiment"}.'
        )
    if "file" in request.form or "options" in request.files:
        raise InputError("Send “file” as a file, and “options” as text.")


@endpoint("GET", _IMPORTS, "researcher", returns=page_shape(IMPORT), query=PAGING)
def list_imports() -> dict[str, Any]:
    """The project's imports, newest first."""
    listed = partial(import_records.listed, g.project)
    return paged(lambda limit, offset: list(map(import_records.describe, listed(limit, offset))))


@endpoint("GET", _ONE_IMPORT, "researcher", returns=IMPORT)
def one_import(import_id: int) -> dict[str, Any]:
    """An import and its account."""
    return import_records.describe(import_records.get(g.project, import_id))


@endpoint("GET", f"{_ONE_IMPORT}/rejected", "coordinator", returns=bytes)
def rejected_rows(import_id: int) -> Response:
    """The rows that an import rejected, with row number and reason, as CSV."""
    return pages.rejected_rows_file(import_id)


@endpoint("DELETE", _ONE_IMPORT, "coordinator", returns=JOB, status=202)
def take_back_import(import_id: int) -> tuple[dict[str, Any], int]:
    """Take an import back. Items that have been labelled since are retired with their votes."""
    return describe(taking_back.request(g.project, import_id, g.member)), 202
