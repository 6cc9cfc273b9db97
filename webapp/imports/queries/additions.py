"""Writes the posts and items that an import adds, and the texts that it gives to earlier ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import select, update

from labeling.arrays import distinct
from labeling.corpus.intake import Addition
from labeling.corpus.late_texts import LateText
from webapp.corpus import corpus, lookups
from webapp.db import bulk
from webapp.db.batching import Ids, batches
from webapp.db.database import db, writing
from webapp.db.scanning import among, integers
from webapp.db.tables.corpus import Item, Post, PostItem
from webapp.db.tables.projects import Project
from webapp.gold import tallies
from webapp.imports.queries.project_index import BEGINNINGS, ITEMS, POSTS


def write(
    base: int, addition: Addition, own_cells: Mapping[str, Sequence[Any]], target_ids: Sequence[int]
) -> None:
    """Store new posts and items past the project's last ones. `base` is the id of number 0."""
    posts, rows = addition.posts, addition.rows
    if rows:
        columns: dict[str, Sequence[Any]] = {
            "external_id": posts.ids,
            "text": posts.texts,
            "extra": posts.other_columns(),
        }
        columns |= {
            name: [None if cell == "" else cell for cell in cells]
            for name, cells in own_cells.items()
            if any(cells)
        }
        if len(rows) < len(posts.ids):
            columns = {name: [cells[row] for row in rows] for name, cells in columns.items()}
        ids, hashes = addition.post_numbers[rows] + base, addition.post_hashes[rows]
        bulk.insert_columns("posts", {"id": ids.tolist(), "fingerprint": hashes.tolist(), **columns})
    about = [*target_ids, None]
    bulk.insert_columns(
        "items",
        {
            "id": (addition.item_numbers + base).tolist(),
            "fingerprint": addition.item_fingerprints.tolist(),
            "post_id": (addition.post_numbers[addition.item_rows] + base).tolist(),
            "target_id": [about[place] for place in addition.item_targets.tolist()],
            "retired": [0] * len(addition.item_rows),
            "text": addition.item_texts,
        },
    )


def unknown_pairs(base: int, pairs: Ids) -> Ids:
    """Those of these rows of post id and item id that are not stored."""
    query = select(PostItem.post_id, PostItem.item_id)
    stored = [
        integers(query.where(among(PostItem.post_id, batch))) for batch in batches(distinct(pairs[:, 0]))
    ]
    posts, items = np.concatenate([np.empty((2, 0), np.int64), *stored], axis=1) - base
    return pairs[~np.isin(pairs[:, 0] - base << 32 | pairs[:, 1] - base, posts << 32 | items)]


def write_post_items(pairs: Ids, may_exist: bool) -> None:
    """`pairs` has a row of post id and item id for each pair."""
    bulk.insert_columns(
        "post_items", {"post_id": pairs[:, 0].tolist(), "item_id": pairs[:, 1].tolist()}, may_exist
    )


def write_texts(project: Project, texts: Mapping[int, LateText], target_ids: Sequence[int]) -> None:
    """Fill in posts that had only an id, by their number, and their items."""
    base, about = corpus.first_id(project), [*target_ids, None]
    for batch in batches(np.array(list(texts)), tallies.BATCH):
        posts, items = [], []
        for number in batch:
            text, context, post_hash, fingerprint, own_items = texts[number]
            posts.append({"id": number + base, "text": text, "context": context, "fingerprint": post_hash})
            items += [
                {"id": item + base, "text": text, "target_id": about[target], "fingerprint": fingerprint}
                for target, item in own_items.items()
            ]
        change_texts(project, posts, items)


def change_texts(project: Project, posts: list[dict[str, Any]], items: list[dict[str, Any]]) -> None:
    """Rows with an id and the columns to change, in one transaction."""
    item_ids = [item["id"] for item in items]
    with writing(background=True):
        tallies.lock_to_rejudge(project, item_ids)
        lookups.forget(project, POSTS, ITEMS, BEGINNINGS)
        db.session.execute(update(Post), posts)
        db.session.execute(update(Item), items)
        tallies.rejudge(project, tallies.existing(item_ids))
