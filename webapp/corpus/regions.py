"""A project's regions. Each has one spelling: posts meet annotators, and estimates group, by exact name."""

from collections.abc import Collection

from sqlalchemy import func, select

from labeling.errors import InputError
from labeling.names import Spellings, comparable
from webapp.db.database import db
from webapp.db.tables.corpus import Post
from webapp.db.tables.people import Link, Member
from webapp.db.tables.projects import Project

_POSTS_LOOKED_AT = 10_000
_LONGEST = 200


def of_posts(project: Project) -> Spellings:
    query = select(Post.region).where(Post.id > project.id_base, Post.id <= project.last_post_id)
    return Spellings(filter(None, db.session.scalars(query.distinct())))


def commonest(project: Project) -> list[str]:
    """The commonest regions among the oldest and newest posts, which costs the same in any corpus."""
    first, last = project.id_base + 1, project.last_post_id
    found: set[str] = set()
    for start in {first, max(first, last - _POSTS_LOOKED_AT)}:
        query = select(Post.region).where(Post.id.between(start, min(last, start + _POSTS_LOOKED_AT)))
        query = query.group_by(Post.region).order_by(func.count().desc(), Post.region).limit(100)
        found.update(filter(None, db.session.scalars(query)))
    return sorted(found, key=comparable)


def spelled_as_in_corpus(project: Project, typed: Collection[str]) -> dict[str, str | None]:
    """Blank means no region."""
    if any(len(region) > _LONGEST for region in typed):
        raise InputError(f"A region has at most {_LONGEST} characters.")
    spellings = of_posts(project) if any(typed) else Spellings()
    return {region: spellings.of(region) or None for region in typed}


def respell_members(project: Project, regions: set[str]) -> None:
    """Members and join links can be given a region before its posts come. Call it in a transaction."""
    spelled = {comparable(region): region for region in regions}
    members = select(Member).filter_by(project_id=project.id).where(Member.region != "")
    for member in db.session.scalars(members):
        member.region = spelled.get(comparable(member.region or ""), member.region)
    for link in db.session.scalars(select(Link).filter_by(project_id=project.id, kind="join")):
        if region := spelled.get(comparable(link.details.get("region") or "")):
            link.details = link.details | {"region": region}
