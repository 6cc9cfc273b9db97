"""A project's regions. Each has one spelling: posts meet annotators, and estimates group, by exact name."""

from collections.abc import Collection

import orjson
from sqlalchemy import func, select

from labeling.errors import InputError
from labeling.names import Spellings, comparable
from labeling.regions.aliases import RegionNames
from webapp.corpus import column_cache
from webapp.db import blobs
from webapp.db.database import db, writing
from webapp.db.tables.corpus import Post
from webapp.db.tables.people import Link, Member
from webapp.db.tables.projects import Project
from webapp.db.tables.regions import RegionSettings

_POSTS_LOOKED_AT = 10_000
_LONGEST = 200
_WORTH_KEEPING = 5000
GIVEN = func.nullif(func.coalesce(Post.given_region, Post.region), "")
"""A post's region as its file gave it, before aliases and boundaries."""


def settings_of(project: Project) -> RegionSettings:
    stored = db.session.get(RegionSettings, project.id, populate_existing=True)
    return stored or RegionSettings(project_id=project.id, aliases={}, boundaries={})


def names_of(project: Project) -> RegionNames:
    settings = settings_of(project)
    return RegionNames(settings.aliases, settings.boundaries.get("names", ()))


def of_posts(project: Project, keep: bool = False) -> Spellings:
    """With `keep`, later calls read only newer posts. That is for the holder of the corpus mutex."""
    name, spellings = column_cache.name_until_outdated(project, "spellings"), Spellings()
    after, spellings.first = orjson.loads(blobs.get_whole(project.id, name) or b"[0, {}]")
    query = select(GIVEN).where(Post.id > project.id_base + after, Post.id <= project.last_post_id)
    for region in filter(None, db.session.scalars(query.distinct())):
        spellings.of(region)
    if keep and (last := project.last_post_id - project.id_base) - after >= _WORTH_KEEPING:
        with writing(background=True, keep_loaded=True):
            blobs.put(project.id, name, orjson.dumps([last, spellings.first]))
    return spellings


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
    spellings, names = of_posts(project) if any(typed) else Spellings(), names_of(project)
    return {region: names.of(spellings.of(region)) or None for region in typed}


def respell_members(project: Project, regions: Collection[str] = ()) -> None:
    """Members and join links may have a region before its posts or aliases. Call it in a transaction."""
    spellings, names = Spellings(regions), names_of(project)
    members = select(Member).filter_by(project_id=project.id).where(Member.region != "")
    for member in db.session.scalars(members):
        member.region = names.of(spellings.of(member.region or ""))
    for link in db.session.scalars(select(Link).filter_by(project_id=project.id, kind="join")):
        if region := link.details.get("region"):
            link.details = link.details | {"region": names.of(spellings.of(region))}
