"""Discarding and restoring annotators, on a coordinator's word or on the evidence."""

from sqlalchemy import select, update

from labeling.errors import InputError
from webapp.db.database import db, retrying_deadlocks, writing
from webapp.db.tables.people import Member, name_key
from webapp.db.tables.projects import Project
from webapp.errors import NotFound
from webapp.projects import audit, projects
from webapp.voting.queries import claims

RULINGS = {
    "discard": "Discarded by a coordinator.",
    "keep": "Kept by a coordinator.",
    "automatic": "Left to the automatic rule.",
}


def annotator(project: Project, who: int | str) -> Member:
    """By id or by name."""
    key = {"id": who} if isinstance(who, int) else {"folded_name": name_key(who)}
    found = db.session.scalar(select(Member).filter_by(project_id=project.id, **key))
    if found is None:
        raise NotFound(f"The project has no annotator “{who}”.")
    return found


def ruling_of(excluded: bool, overruled: bool) -> str:
    return ("discard" if excluded else "keep") if overruled else "automatic"


@retrying_deadlocks
def rule(project: Project, actor: Member | None, member: Member, ruling: str) -> None:
    """No vote is deleted. The member's items reopen, or close again, when the project next settles."""
    if ruling not in RULINGS:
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


def follow_evidence(project: Project, member_id: int, reason: str | None) -> None:
    """Discard for this reason, or restore without one, unless a coordinator has ruled in the meantime."""
    unruled = update(Member).filter_by(id=member_id, overruled=False).returning(Member)
    member = db.session.scalar(unruled.values(excluded=reason is not None, exclusion_reason=reason))
    if member is None:
        return
    if reason is not None:
        claims.release(project, member)
    text = "Restored automatically." if reason is None else f"Discarded automatically. {reason}"
    audit.record(project, None, "exclusion", text, member)
