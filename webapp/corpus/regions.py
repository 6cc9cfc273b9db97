"""Keeps one spelling for each region, since posts meet annotators and estimates group by the exact name."""

from sqlalchemy import select

from labeling.names import Spellings, comparable
from webapp.db.database import db
from webapp.db.tables.corpus import Post
from webapp.db.tables.people import Link, Member
from webapp.db.tables.projects import Project


def of_posts(project: Project) -> Spellings:
    query = select(Post.region).where(Post.id > project.id_base, Post.id <= project.last_post_id)
    return Spellings(filter(None, db.session.scalars(query.distinct())))


def respell_members(project: Project, regions: set[str]) -> None:
    """Members and join links can be given a region before its posts come. Call it in a transaction."""
    spelled = {comparable(region): region for region in regions}
    for member in db.session.scalars(
        select(Member).filter_by(project_id=project.id).where(Member.region != "")
    ):
        member.region = spelled.get(comparable(member.region or ""), member.region)
    for link in db.session.scalars(select(Link).filter_by(project_id=project.id, kind="join")):
        if region := spelled.get(comparable(link.details.get("region") or "")):
            link.details = link.details | {"region": region}
