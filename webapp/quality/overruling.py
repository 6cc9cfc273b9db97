"""A coordinator's word on an annotator, and what it would do to the gold."""

from typing import Any

import numpy as np

from labeling.arrays import Ints
from labeling.errors import InputError
from labeling.quality.review import DISCARD, KEEP
from webapp.db import summaries
from webapp.db.database import retrying_deadlocks, writing
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.errors import NotFound
from webapp.gold import vote_sheet
from webapp.gold.vote_sheet import SETTLED, Sheet, Standing
from webapp.projects import audit, projects
from webapp.quality import settling
from webapp.runner import execution, job_queue
from webapp.runner.registry import Progress
from webapp.voting.queries import claims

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
        if ruling == ruling_of(member.excluded, member.overruled):
            return
        member.overruled, member.excluded = ruling != "automatic", ruling == "discard"
        member.exclusion_reason = RULINGS[ruling] if member.excluded else None
        audit.record(project, actor, "exclusion", RULINGS[ruling], member)
        projects.touch(project)
        if member.excluded:
            claims.release(project, member)


def preview(
    project: Project, member: Member, progress: Progress = lambda done, message: None
) -> dict[str, Any]:
    """How the gold would change if a discarded member were kept, or a counted one discarded."""
    progress(0.0, "Reading votes")
    settled_at = summaries.stamp_of(project, "progress")
    sheet = vote_sheet.read(project)
    progress(0.5, "Weighing annotators")
    ruled = np.where(sheet.member_ids == member.id, KEEP if member.excluded else DISCARD, sheet.overrule)
    before = _gold(sheet, sheet.stored if sheet.stamp == settled_at else _standing(sheet, sheet.overrule))
    after = _gold(sheet, _standing(sheet, ruled))
    had, has = before >= 0, after >= 0
    return {
        "ruling": "keep" if member.excluded else "discard",
        "gold_before": int(had.sum()),
        "gold_after": int(has.sum()),
        "unsettled": int((had & ~has).sum()),
        "settled": int((has & ~had).sum()),
        "relabelled": int((had & has & (before != after)).sum()),
    }


def request_preview(project: Project, member: Member) -> int:
    return execution.request("preview-ruling", project, member=member.id)


def requested_preview(project: Project, member: Member, job_id: int) -> dict[str, Any] | None:
    """The job's result, once it has one."""
    job = job_queue.get(job_id) if 0 < job_id < 2**53 else None
    if job is None or (job.project_id, job.kind, job.arguments) != (
        project.id,
        "preview-ruling",
        {"member": member.id},
    ):
        raise NotFound("This preview is no longer kept. Ask for it again on the annotator's page.")
    return job.result


def _standing(sheet: Sheet, overrule: Ints) -> Standing:
    return settling.standing_of(sheet, settling.review_of(sheet, overrule))[0]


def _gold(sheet: Sheet, standing: Standing) -> Ints:
    return np.where((standing.status == SETTLED) & ~sheet.retired, standing.best, -1)
