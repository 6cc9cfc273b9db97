"""Looking back: an annotator's latest answers, the audit log, and all that a project has gathered."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, func, select
from sqlalchemy.orm import aliased

from webapp.store import corpus
from webapp.store.database import db
from webapp.store.tables.corpus import Item, Post, Target
from webapp.store.tables.labelling import Claim, Vote
from webapp.store.tables.people import Member
from webapp.store.tables.projects import AuditEntry, Project


def latest_answers(member: Member, count: int) -> Sequence[Row[Any]]:
    query = (
        select(Claim.token, Claim.revision, Claim.label, Item.text, Post.context, Post.link_words)
        .add_columns(Target.name.label("target"))
        .join(Item, Item.id == Claim.item_id)
        .outerjoin(Post, Post.id == Item.post_id)
        .outerjoin(Target, Target.id == Item.target_id)
        .where(Claim.member_id == member.id, Claim.status.in_(["voted", "skipped"]))
    )
    return db.session.execute(query.order_by(Claim.ordinal.desc()).limit(count)).all()


def audit_entries(project: Project, kind: str, offset: int, limit: int) -> Sequence[Row[Any]]:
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


def audit_kinds(project: Project) -> list[str]:
    return sorted(db.session.scalars(select(AuditEntry.kind).filter_by(project_id=project.id).distinct()))


def count(project: Project, table: type[Member | Vote | Target]) -> int:
    return db.session.scalar(select(func.count()).where(table.project_id == project.id)) or 0


def size(project: Project) -> dict[str, int]:
    own_posts = Post.id.between(project.id_base, project.last_post_id)
    return {
        "posts": db.session.scalar(select(func.count()).where(own_posts)) or 0,
        "items": corpus.live_items(project),
        "votes": count(project, Vote),
        "members": count(project, Member),
    }
