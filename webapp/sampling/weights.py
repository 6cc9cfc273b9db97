"""How much each item counts in the project's estimate, by its saved choices."""

import numpy as np
from sqlalchemy import func, select

from labeling.arrays import Floats
from training.estimates.cells import Counting, counting_of, voices
from webapp.corpus import authorship, corpus, working_part
from webapp.db.batching import Ids
from webapp.db.database import db
from webapp.db.scanning import among, scan, scan_among
from webapp.db.tables.corpus import Item, Target
from webapp.db.tables.polls import EstimateSettings
from webapp.db.tables.projects import Project


def saved(project: Project) -> tuple[list[Target], EstimateSettings]:
    """The targets in the race, and the other choices. Read-only: a project that never chose has no row."""
    found = db.session.get(EstimateSettings, project.id, populate_existing=True)
    found = found or EstimateSettings(out_of_race=[], every_post=False, per_author=False, wider=False)
    targets = corpus.targets(project)
    return [target for target in targets if target.id not in found.out_of_race] or targets, found


def choices(project: Project) -> tuple[list[int], Counting]:
    """The ids of the targets in the race, and what has one voice."""
    race, settings = saved(project)
    return [target.id for target in race], counting_of(settings.every_post, settings.per_author)


def of(project: Project, item_ids: Ids, alone: bool = False) -> tuple[Ids, Floats]:
    """For these sorted items: the target's place in the race, and the weight, which is 0 outside the race.

    A few new items are weighed `alone`: by the posts from their first one on.
    """
    race, counting = choices(project)
    place, weight = np.zeros(len(item_ids), np.int64), np.ones(len(item_ids))
    if not len(item_ids):
        return place, weight
    if race:
        query = select(Item.id, func.coalesce(Item.target_id, 0)).where(Item.id <= int(item_ids[-1]))
        ids, about = scan_among(query, item_ids) if alone else scan(query, project.id_base)
        about = about[np.searchsorted(ids, item_ids)]
        place = np.searchsorted(race, about) % len(race)
        weight *= np.isin(about, race)
    if counting != "text":
        firsts = select(func.min(Item.post_id)).where(Item.post_id > 0)
        first = db.session.scalar(firsts.where(among(Item.id, item_ids))) if alone else None
        base = first - 1 if first else project.id_base
        posts, items = corpus.post_items(project, after=base)
        counted, parts = np.isin(items, item_ids[weight > 0]), None
        if counting == "author":
            after = base - project.id_base
            authors = authorship.of_newest(project, after) if after else authorship.read(project)
            parts = voices(authors.of(posts[counted] - base))
        weight *= np.bincount(np.searchsorted(item_ids, items[counted]), parts, len(item_ids))
    # The folder's job lines all items up again after each of its draws.
    if not alone and (attachment := working_part.in_use(project)):
        posts, items = corpus.post_items(project) - project.id_base
        size = max(items.max(initial=0), item_ids.max(initial=0) - project.id_base, 0) + 1
        texts, copies = working_part.read(project, attachment, posts).by_item(items, size)
        weight *= (texts if counting == "text" else texts * copies)[item_ids - project.id_base]
    return place, weight
