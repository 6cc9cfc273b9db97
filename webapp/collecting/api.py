"""Collectors, and the gaps in what they collected."""

from typing import Any

from flask import g

from labeling.collecting.settings import KINDS
from webapp.collecting import collectors, overview
from webapp.corpus import gaps
from webapp.web.access import is_administrator
from webapp.web.routing import endpoint

_ALL, _ONE = "/projects/<project>/collectors", "/projects/<project>/collectors/<int:number>"
_GAP = {"collector": int, "start": int, "end": int, "reason": str, "ongoing": bool}
_COLLECTOR = {
    "id": int,
    "kind": tuple(KINDS),
    **dict.fromkeys(("title", "source"), str),
    **{"hashtags": [str], "options": dict, "keywords": [str], "aliases": bool, "everything": bool},
    "languages": ([str], None),
    "filter": {"words": [str], "languages": [str]},
    "state": overview.STATES,
    "trouble": str | None,
    **dict.fromkeys(("events_a_second", "posts_a_minute"), float),
    "last_post_at": float | None,
    **dict.fromkeys((*overview.TOTALS, "waiting"), int),
    "gaps": [_GAP],
}
_WANTED = {
    "kind": tuple(KINDS),
    **{"server?": str, "hashtags?": [str], "path?": str, "options?": dict},
    **{"keywords?": [str], "aliases?": bool, "everything?": bool, "languages?": [str]},
}


@endpoint("GET", _ALL, "coordinator", returns=[_COLLECTOR])
def list_collectors() -> list[dict[str, Any]]:
    """The project's collectors, with their states, rates and totals."""
    return overview.described(g.project)


@endpoint("POST", _ALL, "coordinator", body=_WANTED, returns=_COLLECTOR)
def save_collector() -> dict[str, Any]:
    """Start collecting from a source, or change its collector. What is left out stays as it was."""
    return overview.of(g.project, collectors.save(g.project, g.member, is_administrator(), **g.body))


@endpoint("PUT", f"{_ONE}/paused", "coordinator", body={"paused": bool}, returns=_COLLECTOR)
def pause_collector(number: int) -> dict[str, Any]:
    """Pause a collector, or resume it where it stopped."""
    collector = collectors.numbered(g.project, number)
    if g.body["paused"]:
        collectors.pause(g.project, g.member, collector)
    else:
        collectors.resume(g.project, g.member, is_administrator(), collector)
    return overview.of(g.project, collector)


@endpoint("DELETE", _ONE, "coordinator", returns={"id": int})
def remove_collector(number: int) -> dict[str, Any]:
    """Remove a collector. Its posts and gaps stay, and it no longer learns of deletions."""
    collectors.remove(g.project, g.member, collectors.numbered(g.project, number))
    return {"id": number}


@endpoint("GET", "/projects/<project>/gaps", "researcher", returns=[_GAP])
def list_gaps() -> list[dict[str, Any]]:
    """The times whose posts the collectors missed, in Unix seconds, oldest first."""
    return [gap._asdict() for gap in gaps.of(g.project)]
