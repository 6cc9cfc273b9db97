"""Searching the items."""

from typing import Any

from flask import g, request

from webapp.corpus import search
from webapp.web.routing import PAGING, endpoint

ITEM = {
    "item": int,
    "text": str,
    **dict.fromkeys(("id", "context", "target", "region", "label", "best", "source"), str | None),
    **dict.fromkeys(("time", "confidence"), float | None),
    "votes": int,
    "state": str,
}


@endpoint(
    "GET",
    "/projects/<project>/items",
    "researcher",
    returns={"results": [ITEM], "after": int | None},
    query={**search.PARAMETERS, "per_page": PAGING["per_page"]},
)
def search_items() -> dict[str, Any]:
    """Search the items. Ask again with `after` until it is null. `item` is the id that other routes take."""
    return search.find_items(g.project, request.args, g.query["per_page"])
