"""The attached folder."""

from typing import Any

from flask import g

from labeling.corpus.options import Options
from webapp.attaching import attachments, describing
from webapp.runner.api import JOB, describe
from webapp.web.access import is_administrator
from webapp.web.routing import endpoint

_PATH = "/projects/<project>/attachment"
_ATTACHMENT = {
    **dict.fromkeys(("folder", "scheduler", "covers", "problem"), str | None),
    **dict.fromkeys(("options", "filters", "reasons"), dict),
    **dict.fromkeys(("size", *describing.COUNTS), int),
    **dict.fromkeys(("confirmed", "behind"), bool),
    **dict.fromkeys(("model", "newer_model"), int | None),
    "layouts": [{"name": str, "columns": dict, "assumed": [str]}],
    "notes": [str],
    "working_part": ({"chance": float, "texts": int, "posts": int, "most_copies": int}, None),
    "added_up_at": float | None,
}


@endpoint("GET", _PATH, "researcher", returns=_ATTACHMENT)
def show_attachment() -> dict[str, Any]:
    """The attached folder's counts, its working part, and the model that scored it."""
    return describing.describe(g.project, is_administrator())


@endpoint(
    "PUT",
    _PATH,
    "coordinator",
    body={"folder": str, "scheduler?": str | None, "size?": attachments.SIZES, "options?": dict},
    returns=JOB,
    status=202,
)
def attach_folder() -> tuple[dict[str, Any], int]:
    """Attach a folder of Parquet files on the server. It takes a signed-in administrator, and no token."""
    body = g.body | ({"options": Options.from_json(g.body["options"])} if "options" in g.body else {})
    attachments.attach(g.project, g.member, is_administrator(), **body)
    return describe(attachments.request_refresh(g.project)), 202


@endpoint("POST", f"{_PATH}/refresh", "coordinator", body={"rescore?": bool}, returns=JOB, status=202)
def refresh_attachment() -> tuple[dict[str, Any], int]:
    """Take in new, changed and removed files. With `rescore`, score all with the model in use."""
    return describe(attachments.request_refresh(g.project, g.body.get("rescore", False))), 202


@endpoint("DELETE", _PATH, "coordinator", returns={"detached": bool})
def detach_folder() -> dict[str, Any]:
    """Forget the folder. The working part and its labels stay."""
    attachments.detach(g.project, g.member)
    return {"detached": True}
