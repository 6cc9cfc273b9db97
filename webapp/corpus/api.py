"""Searching the items."""

from typing import Any

from flask import g, request

from webapp.corpus import search
from webapp.web.routing import MAX_PAGE_SIZE, PAGING, endpoint, whole_number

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
    """Search the items. Ask again with `after` until it is null."""
    most = whole_number("per_page", request.args.get("per_page", 100), 1, MAX_PAGE_SIZE)
    return search.find_items(g.project, request.args, most)
