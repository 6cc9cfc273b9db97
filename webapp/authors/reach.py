"""What erasing some posts reaches: their retweets, the quotes of them, and their items.

Posts have no index but their id, so each of these is a pass over the project. `likely` lets the database
pass over most of the posts by itself.
"""

from typing import Any

import numpy as np
import orjson
from sqlalchemy import select

from labeling.arrays import distinct
from webapp.corpus import columns, corpus
from webapp.db.batching import WINDOW, Ids
from webapp.db.scanning import among, integers
from webapp.db.tables.corpus import Item, Post, PostItem
from webapp.db.tables.projects import Project
from webapp.exclusions.erased import RETWEET_OF, Erased


def retweet_of(extra: str | None) -> str | None:
    return orjson.loads(extra).get(RETWEET_OF) if extra and RETWEET_OF in extra else None


def retweets(project: Project, erased: Erased, likely: Any) -> Ids:
    found = [np.empty(0, np.int64)]
    for numbers, texts, extras in columns.walk(project, Post.text, Post.extra, only=likely):
        found.append(numbers[list(map(erased.is_repeated_by, texts, map(retweet_of, extras)))])
    return np.concatenate(found) + project.id_base


def quotes(project: Project, erased: Erased, going: Ids, likely: Any) -> list[dict[str, Any]]:
    """Rows for the posts that stay, with their contexts and other columns as they are to be."""
    base, changed = project.id_base, []
    for numbers, contexts, extras in columns.walk(project, Post.context, Post.extra, only=likely):
        rows, edited = [orjson.loads(extra or "{}") for extra in extras], set()
        for heading in filter(erased.may_hold_traces, set().union(*rows)):
            cells = erased.without_traces(heading, [row.get(heading) for row in rows])
            for place in (at for at, cell in enumerate(cells) if cell != rows[at].get(heading)):
                rows[place][heading] = cells[place]
                edited.add(place)
        cleaned = [context and erased.without_quotes(context) for context in contexts]
        changed += [
            {"post": base + int(numbers[at]), "context": cleaned[at]}
            | {"extra": orjson.dumps(rows[at]).decode() if at in edited else extras[at]}
            for at in np.flatnonzero(~np.isin(numbers + base, going)).tolist()
            if at in edited or cleaned[at] != contexts[at]
        ]
    return changed


def items(project: Project, going: Ids) -> tuple[Ids, Ids]:
    """The items that have no other post, and rows of post and item id for those that have."""
    own = integers(select(PostItem.item_id).where(among(PostItem.post_id, going)))[0]
    # An item of an import that was taken back still shows its post, and has no other.
    (showing,) = _matching(project, project.last_item_id, [Item.id], among(Item.post_id, going))
    touched = distinct(np.concatenate([own, showing]))
    columns = [PostItem.post_id, PostItem.item_id]
    pairs = _matching(project, project.last_post_id, columns, among(PostItem.item_id, touched)).T
    pairs = pairs[~np.isin(pairs[:, 0], going)]
    return np.setdiff1d(touched, pairs[:, 1]), pairs[np.argsort(pairs[:, 0], kind="stable")]


def _matching(project: Project, last: int, selected: list[Any], condition: Any) -> Ids:
    """A row for each selected column. The first is the table's key."""
    turns = corpus.in_turns(selected[0], project.id_base, last, 10 * WINDOW)
    parts = [integers(select(*selected).where(turn, condition)) for turn in turns]
    return np.concatenate([np.empty((len(selected), 0), np.int64), *parts], axis=1)
