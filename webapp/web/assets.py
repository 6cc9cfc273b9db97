"""Static files carry their content's hash in their address, so that a phone fetches each of them once."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, current_app, request

bp = Blueprint("assets", __name__)


@cache
def _version(filename: str) -> str:
    content = Path(str(current_app.static_folder), filename).read_bytes()
    return hashlib.sha256(content).hexdigest()[:10]


@bp.app_url_defaults
def add_version(endpoint: str, values: dict[str, Any]) -> None:
    if endpoint == "static":
        values.setdefault("v", _version(values["filename"]))


@bp.after_app_request
def keep_for_a_year(response: Response) -> Response:
    if request.endpoint == "static" and response.status_code == 200 and "v" in request.args:
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
    return response
