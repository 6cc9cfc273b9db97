"""The log of exclusions, decisions, settings and exports."""

from webapp.store.database import db, writing
from webapp.store.tables.people import Member
from webapp.store.tables.projects import AuditEntry, Project


def record(
    project: Project, actor: Member | None, kind: str, text: str, subject: Member | None = None
) -> None:
    """Keep people's names out of `text`: pass the member that it is about as `subject`."""
    with writing(keep_loaded=True):
        db.session.add(
            AuditEntry(
                project_id=project.id,
                actor_id=actor.id if actor else None,
                subject_id=subject.id if subject else None,
                kind=kind,
                text=text,
            )
        )
