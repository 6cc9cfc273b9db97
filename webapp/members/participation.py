"""How much each member has done, and whether there is enough work to go round."""

from datetime import datetime
from zoneinfo import ZoneInfo

from labeling.export.batches import Columns, Kind, from_rows
from webapp.corpus import corpus
from webapp.db import summaries
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.members import queries
from webapp.projects import audit

_ITEMS_COUNTED_IN_A_PAGE_LOAD = 100_000
_COLUMNS: dict[str, Kind] = {
    **dict.fromkeys(("name", "account", "role", "region"), "text"),
    "labelled": "integer",
    "quota": "integer",
    "quota_met": "text",
    "skipped": "integer",
    "minutes": "number",
    **dict.fromkeys(("first_vote", "last_vote", "consented", "practised", "discarded", "removed"), "text"),
}


def sheet(project: Project, actor: Member | None) -> Columns:
    """Work done by each member. Whether their votes were discarded changes no other column."""
    zone = ZoneInfo(project.time_zone)

    def local(seconds: float | None) -> str:
        return datetime.fromtimestamp(seconds, zone).isoformat(" ")[:16] if seconds else ""

    def yes(condition: bool) -> str:
        return "yes" if condition else "no"

    members = queries.participation(project)
    rows = [
        (
            *(name, account or "", role, region or "", done, quota, yes(done >= quota) if quota else ""),
            *(skips or 0, round(int(ms or 0) / 60_000, 1), *map(local, times), yes(excluded), yes(removed)),
        )
        for name, account, role, region, done, quota, skips, ms, *times, excluded, removed in members
    ]
    audit.record(project, actor, "export", "Downloaded the participation sheet.")
    return from_rows(_COLUMNS, rows)


def shortage(project: Project) -> str | None:
    """A warning, if some annotators may run out of tweets before they reach their quota."""
    owed, largest = queries.votes_owed(project)
    if not owed:
        return None
    items = corpus.live_items(project)
    if largest > items:
        return (
            f"A quota of {largest:,} cannot be reached with {items:,} items, since each person gets an item "
            "once. Import more tweets, or lower the quota."
        )
    progress = summaries.get(project, "progress") if items > _ITEMS_COUNTED_IN_A_PAGE_LOAD else None
    wanted = progress.data["votes_left"] if progress else queries.votes_wanted(project)
    if wanted >= owed:
        return None
    return (
        f"There may be too little work to go round: quotas still call for {owed:,} votes, and the open items "
        f"ask for {wanted:,}. Import more tweets, raise the votes per item, or lower the quota."
    )
