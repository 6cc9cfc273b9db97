"""How much each item counts in the project's estimate, by its saved choices."""

import numpy as np
from sqlalchemy import func, select

from labeling.arrays import Floats
from webapp.corpus import corpus
from webapp.db.batching import Ids
from webapp.db.database import db
from webapp.db.scanning import scan
from webapp.db.tables.corpus import Item
from webapp.db.tables.polls import EstimateSettings
from webapp.db.tables.projects import Project


def choices(project: Project) -> tuple[list[int], bool]:
    """The ids of the targets in the race, and whether every post counts."""
    saved = select(EstimateSettings.out_of_race, EstimateSettings.every_post).filter_by(project_id=project.id)
    out_of_race, every_post = db.session.execute(saved).first() or ([], False)
    targets = sorted(target.id for target in corpus.targets(project))
    return [target for target in targets if target not in out_of_race] or targets, every_post


def of(project: Project, item_ids: Ids) -> tuple[Ids, Floats]:
    """For these sorted items: the target's place in the race, and the weight, which is 0 outside the race."""
    (race, every_post), numbers = choices(project), item_ids - project.id_base
    place, weight = np.zeros(len(item_ids), np.int64), np.ones(len(item_ids))
    size = numbers.max(initial=0) + 1
    if every_post:
        weight *= np.bincount(corpus.post_items(project)[1] - project.id_base, minlength=size)[numbers]
    if race:
        targets = select(Item.id, func.coalesce(Item.target_id, 0)).where(
            Item.id < project.id_base + int(size)
        )
        ids, about = scan(targets, project.id_base)
        about = np.bincount(ids - project.id_base, about, size)[numbers]
        place = np.searchsorted(race, about) % len(race)
        weight *= np.isin(about, race)
    return place, weight
