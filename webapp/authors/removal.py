"""Takes erased posts out of the tables of posts and items, in short transactions."""

from typing import Any

import numpy as np
from sqlalchemy import bindparam, delete, select, update

from webapp.corpus import corpus, import_records
from webapp.corpus.holdings import Holders
from webapp.db.batching import Ids, batches
from webapp.db.database import db, writing
from webapp.db.scanning import among
from webapp.db.tables.corpus import Item, Post
from webapp.db.tables.labelling import Flag, KnownAnswer
from webapp.db.tables.projects import Project
from webapp.exclusions import applying
from webapp.gold import tallies
from webapp.imports.queries import removal


def empty_items(project: Project, item_ids: Ids) -> None:
    """Their votes stay. Notes about them go, since a note may quote its tweet."""
    emptied = {"retired": True, "unmatched": None, "excluded": None, "text": "", "post_id": 0}
    for batch in batches(item_ids, 2 * tallies.BATCH):
        with writing(background=True, keep_loaded=True):
            tallies.lock_to_rejudge(project, batch)
            db.session.connection().execute(update(Item).where(among(Item.id, batch)).values(emptied))
            for table in (Flag, KnownAnswer):
                db.session.connection().execute(delete(table).where(among(table.item_id, batch)))
            applying.end_claims(project, batch)
            tallies.rejudge(project, tallies.existing(batch))


def show_other_posts(project: Project, staying: Ids, going: Ids, wordings: set[str]) -> None:
    """`staying` has rows of post and item id, in order. An item drops an erased post and its very wording."""
    item_ids, first = np.unique(staying[:, 1], return_index=True)
    split = [each for each in import_records.listed(project) if each.added and each.options.get("sentences")]
    is_whole = ~Holders(project, split).brought("posts")
    erased = set(going.tolist())
    for batch in batches(np.column_stack([item_ids, staying[first, 0]]), tallies.BATCH):
        other, rows = dict(batch), []
        new = dict(
            db.session.execute(select(Post.id, Post.text).where(among(Post.id, [*other.values()]))).all()
        )
        for item, post, text in db.session.execute(
            select(Item.id, Item.post_id, Item.text).where(among(Item.id, [*other]))
        ):
            rewords = text in wordings and is_whole[other[item] - corpus.first_id(project)]
            shown = other[item] if post in erased else post
            rows.append({"item": item, "post_id": shown, "text": new[other[item]] if rewords else text})
        with writing(background=True, keep_loaded=True):
            tallies.lock_to_rejudge(project, [*other])
            db.session.connection().execute(update(Item).where(Item.id == bindparam("item")), rows)
            tallies.rejudge(project, tallies.existing([*other]))


def change_posts(rows: list[dict[str, Any]]) -> None:
    for start in range(0, len(rows), 500):
        with writing(background=True, keep_loaded=True):
            db.session.connection().execute(
                update(Post).where(Post.id == bindparam("post")), rows[start : start + 500]
            )


def delete_posts(post_ids: Ids) -> None:
    removal.delete_posts(post_ids, np.empty((0, 2), np.int64), kept_for=post_ids[:0])
