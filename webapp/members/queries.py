"""A project's members as a coordinator sees them: lists, work done and work owed."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, and_, case, func, or_, select, update

from webapp.accounts import secret_links
from webapp.corpus import corpus
from webapp.db.database import db
from webapp.db.tables.corpus import Item
from webapp.db.tables.labelling import Flag, Tally, Vote
from webapp.db.tables.people import Member, User, name_key
from webapp.db.tables.projects import Project

# A tweet left open over lunch is not an hour of work.
LONGEST_READING_MS = 120_000


def by_id(project: Project, member_id: int) -> Member | None:
    return db.session.scalar(select(Member).filter_by(project_id=project.id, id=member_id))


def named(project: Project, folded_names: list[str]) -> dict[str, Member]:
    query = select(Member).where(Member.project_id == project.id, Member.folded_name.in_(folded_names))
    return {member.folded_name: member for member in db.session.scalars(query)}


def _quota(project: Project) -> ColumnElement[int | None]:
    return Member.quota.expression if project.quota is None else func.coalesce(Member.quota, project.quota)


def search(project: Project, text: str, show: str, offset: int, limit: int) -> tuple[list[Member], int]:
    conditions: dict[str, ColumnElement[bool]] = {
        "invited": Member.id.in_(secret_links.invited(project)),
        "behind": and_(Member.done < _quota(project), Member.role == "annotator"),
        "discarded": Member.excluded.is_(True),
        "team": Member.role != "annotator",
    }
    query = select(Member).filter_by(project_id=project.id, removed=show == "removed")
    if show in conditions:
        query = query.where(conditions[show])
    if text := text.strip():
        in_name = Member.folded_name.contains(name_key(text), autoescape=True)
        query = query.where(or_(in_name, Member.region.icontains(text, autoescape=True)))
    total = db.session.scalar(select(func.count()).select_from(query.subquery())) or 0
    return list(db.session.scalars(query.order_by(Member.folded_name).offset(offset).limit(limit))), total


def not_joined(project: Project) -> set[int]:
    return set(db.session.scalars(secret_links.invited(project)))


def votes_owed(project: Project) -> tuple[int, int]:
    """What annotators still have to do to reach their quotas, and the largest of those quotas."""
    quota = _quota(project)
    query = select(func.sum(quota - Member.done), func.max(quota)).where(
        Member.project_id == project.id,
        Member.role == "annotator",
        ~Member.removed,
        ~Member.excluded,
        Member.done < quota,
        or_(Member.user_id.is_not(None), Member.id.in_(secret_links.invited(project))),
    )
    owed, largest = db.session.execute(query).one()
    return int(owed or 0), largest or 0


def votes_wanted(project: Project) -> int:
    """The votes that items ask for now. Doubtful ones may ask for more later."""
    own = (project.id_base, project.last_item_id)
    retired = select(Item.id).where(Item.id.between(*own), Item.retired)
    query = select(func.count(), func.sum(Tally.wanted - Tally.votes)).where(Tally.item_id.between(*own))
    touched, wanted = db.session.execute(query.where(Tally.item_id.not_in(retired))).one()
    return int(wanted or 0) + (corpus.live_items(project) - touched) * project.min_votes


def participation(project: Project) -> Sequence[Any]:
    """A row per member, with the facts in the order of the participation sheet."""
    work = (
        select(
            Vote.member_id,
            func.count().filter(Vote.current, Vote.label.is_(None)).label("skips"),
            func.sum(case((Vote.ms > LONGEST_READING_MS, LONGEST_READING_MS), else_=Vote.ms)).label("ms"),
            func.min(Vote.time).label("first_vote_at"),
        )
        .where(Vote.project_id == project.id, Vote.claim_id.is_not(None))
        .group_by(Vote.member_id)
        .subquery()
    )
    who = (Member.name, User.name, Member.role, Member.region)
    amounts = (Member.done, _quota(project), work.c.skips, work.c.ms)
    times = (work.c.first_vote_at, Member.last_vote_at, Member.consented_at, Member.practised_at)
    query = select(*who, *amounts, *times, Member.excluded, Member.removed)
    query = query.select_from(Member).outerjoin(Member.user).outerjoin(work, work.c.member_id == Member.id)
    return db.session.execute(query.where(Member.project_id == project.id).order_by(Member.folded_name)).all()


def erase_notes(member: Member) -> None:
    db.session.execute(
        update(Flag).filter_by(project_id=member.project_id, member_id=member.id).values(note="")
    )


def has_other_places(user: User) -> bool:
    return db.session.scalar(select(Member.id).filter_by(user_id=user.id).limit(1)) is not None
