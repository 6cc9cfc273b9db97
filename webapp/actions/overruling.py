"""A coordinator's word on an annotator, and what it would do to the gold."""

from typing import Any

import numpy as np

from labeling.consensus.fit import fit_crowd
from labeling.errors import InputError
from labeling.votes import Flags, Ints
from webapp.actions import settling
from webapp.errors import Conflict
from webapp.store import audit, claims, projects, vote_sheet
from webapp.store.database import retrying_deadlocks, writing
from webapp.store.tables.people import Member
from webapp.store.tables.projects import Project
from webapp.store.vote_sheet import SETTLED, Sheet

RULINGS = {
    "discard": "Discarded by a coordinator.",
    "keep": "Kept by a coordinator.",
    "automatic": "Left to the automatic rule.",
}


def ruling_of(excluded: bool, overruled: bool) -> str:
    return ("discard" if excluded else "keep") if overruled else "automatic"


@retrying_deadlocks
def rule(project: Project, actor: Member | None, member: Member, ruling: Any) -> None:
    """No vote is deleted. The member's items reopen, or close again, when the project next settles."""
    if not isinstance(ruling, str) or ruling not in RULINGS:
        raise InputError(f"The ruling is one of: {', '.join(RULINGS)}.")
    with writing():
        if project.status == "archived":
            raise Conflict("The project is archived. Reopen it in its settings first.")
        if ruling == ruling_of(member.excluded, member.overruled):
            return
        member.overruled, member.excluded = ruling != "automatic", ruling == "discard"
        member.exclusion_reason = RULINGS[ruling] if member.excluded else None
        audit.record(project, actor, "exclusion", RULINGS[ruling], member)
        projects.touch(project)
        if member.excluded:
            claims.release(project, member)


def preview(project: Project, member: Member) -> dict[str, Any]:
    """How the gold would change if a discarded member were kept, or a counted one discarded."""
    sheet = vote_sheet.read(project)
    toggled = sheet.excluded ^ (sheet.member_ids == member.id)
    before, after = _gold(sheet, sheet.excluded), _gold(sheet, toggled)
    had, has = before >= 0, after >= 0
    return {
        "ruling": "keep" if member.excluded else "discard",
        "gold_before": int(had.sum()),
        "gold_after": int(has.sum()),
        "unsettled": int((had & ~has).sum()),
        "settled": int((has & ~had).sum()),
        "relabelled": int((had & has & (before != after)).sum()),
    }


def _gold(sheet: Sheet, excluded: Flags) -> Ints:
    crowd = fit_crowd(sheet.votes.select(~excluded[sheet.votes.annotator]), sheet.known)
    standing = settling.standing_of(sheet, crowd, excluded)
    return np.where((standing.status == SETTLED) & ~sheet.retired, standing.best, -1)
