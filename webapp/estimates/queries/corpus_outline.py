"""Each item's target, and each post's day and region.

Reading them takes longer than estimating does, and votes do not change them, so a copy is kept as a blob
for as long as the project's revision stays the same.
"""

import secrets
from collections import defaultdict
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import numpy as np
import orjson

from training.archives import DamagedArchive, pack, unpack
from training.estimates.periods import local_days
from webapp.db import blobs
from webapp.db.query import Query
from webapp.db.scanning import Scan
from webapp.db.tables.projects import Project

_FOLDER = "outlines/"
_STATE = Query("SELECT revision, time_zone, last_post_id, last_item_id FROM projects WHERE id = :project")
_TARGETS = Scan("id", "target_id", source="items WHERE id <= :last AND target_id IS NOT NULL")
_LINKS = Query("""
    SELECT l.item_id - :base, p.time, p.region FROM post_items l JOIN posts p ON p.id = l.post_id
    WHERE l.post_id > :base AND l.post_id <= :last_post AND l.item_id <= :last""")


class Outline(NamedTuple):
    revision: int
    target_ids: np.ndarray  # 0 stands for no target
    regions: list[str]
    target: np.ndarray  # by item number: a place in `target_ids`

    # A row per post and item.
    item: np.ndarray  # the item's number: its id less the project's base
    day: np.ndarray
    region: np.ndarray  # a place in `regions`, or -1


def read(project: Project) -> tuple[Outline, bool]:
    """The outline, and whether a copy was at hand. Call it inside a snapshot."""
    revision, zone, last_post, last = _STATE.row(project=project.id)
    for name in blobs.names(project.id, f"{_FOLDER}{revision}/"):
        with suppress(DamagedArchive):  # as it is while another process is still writing it
            arrays = unpack(blobs.get(project.id, name))
            return Outline(revision, regions=orjson.loads(arrays.pop("regions").tobytes()), **arrays), True

    base = project.id_base
    ids, about = _TARGETS(base, last=last)
    target_ids = np.union1d(about, 0)
    target = np.zeros(max(last - base, 0) + 1, np.min_scalar_type(len(target_ids)))
    target[ids - base] = np.searchsorted(target_ids, about)

    numbers: dict[str | None, int] = defaultdict(count().__next__, {None: -1, "": -1})
    with _LINKS(base=base, last=last, last_post=last_post) as result:
        rows = ((item, time, numbers[region]) for item, time, region in result.cursor)
        links = np.fromiter(rows, [("item", np.uint32), ("time", float), ("region", np.int32)])
    days, regions = local_days(links["time"], zone), [name for name in numbers if name]
    return Outline(revision, target_ids, regions, target, links["item"], days, links["region"]), False


def keep(project: Project, outline: Outline) -> None:
    """Store a copy in place of earlier ones. Call it outside any transaction."""
    arrays = outline._asdict() | {"regions": np.frombuffer(orjson.dumps(outline.regions), np.uint8)}
    folder = f"{_FOLDER}{arrays.pop('revision')}/"
    blobs.put(project.id, folder + secrets.token_hex(8), pack(arrays))
    for name in blobs.names(project.id, _FOLDER):
        if not name.startswith(folder):
            blobs.delete(project.id, name)
