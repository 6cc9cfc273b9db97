"""The log of exclusions, decisions, settings and exports."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import aliased

from webapp.db.database import db, writing
from webapp.db.tables.people import Member
from webapp.db.tables.projects import AuditEntry, Project


def record(
    project: Project, actor: Member | None, kind: str, text: str, subject: Member | None = None
) -> None:
    """Keep people's names out of `text`: pass the member that it is about as `subject`."""
    entry = AuditEntry(project_id=project.id, kind=kind, text=text)
    with writing(keep_loaded=True):
        entry.actor_id, entry.subject_id = (member.id if member else None for member in (actor, subject))
        db.session.add(entry)


def entries(project: Project, kind: str, limit: int, offset: int) -> Sequence[Row[Any]]:
    actor, subject = aliased(Member), aliased(Member)
    query = (
        select(AuditEntry.time, AuditEntry.kind, AuditEntry.text)
        .add_columns(actor.name.label("actor"), subject.name.label("subject"))
        .outerjoin(actor, actor.id == AuditEntry.actor_id)
        .outerjoin(subject, subject.id == AuditEntry.subject_id)
        .where(AuditEntry.project_id == project.id)
    )
    if kind:
        query = query.where(AuditEntry.kind == kind)
    return db.session.execute(query.order_by(AuditEntry.id.desc()).offset(offset).limit(limit)).all()


def kinds(project: Project) -> list[str]:
    return sorted(db.session.scalars(select(AuditEntry.kind).filter_by(project_id=project.id).distinct()))
