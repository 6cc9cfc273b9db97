"""Loads what an import must know of the corpus, and writes what it adds."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from labeling.corpus.copies import NO_TEXT
from labeling.corpus.hashes import HashIndex, hash_texts, item_hashes
from labeling.corpus.intake import Addition, ProjectIndex
from labeling.corpus.late_texts import LateText, OwnItems
from webapp.corpus import corpus
from webapp.db import bulk
from webapp.db.batching import Ids, batches, windows
from webapp.db.database import writing
from webapp.db.query import Query
from webapp.db.scanning import Scan
from webapp.db.tables.corpus import Target
from webapp.db.tables.projects import Project
from webapp.gold import tallies

_TIMES_AT_ONCE = 1000

_POST_HASHES = Scan("id", "fingerprint", source="posts WHERE id <= :last")
_EXTERNAL_IDS = Query("""
    SELECT id, external_id FROM posts
    WHERE id > :after AND id <= :last AND substr(text, 1, CAST(:length AS INTEGER)) != :mark ORDER BY id""")
_FINGERPRINTS = Query("""
    SELECT l.post_id, min(i.fingerprint) FROM post_items l JOIN items i ON i.id = l.item_id
    WHERE l.post_id IN :ids GROUP BY l.post_id HAVING min(i.fingerprint) = max(i.fingerprint)""")
_FIRST_POSTS = Query("SELECT post_id FROM items WHERE id IN :items ORDER BY id")
_UNDATED = Query("SELECT id FROM posts WHERE id IN :ids AND time IS NULL")
_SET_TIME = Query("UPDATE posts SET time = :time WHERE id = :post")
_FILL_POST = Query("""
    UPDATE posts SET fingerprint = :fingerprint, text = :text, context = :context, link_words = :link_words,
        region = coalesce(:region, region), author = coalesce(:author, author),
        extra = coalesce(:extra, extra)
    WHERE id = :post""")
_FILL_ITEM = Query(
    "UPDATE items SET fingerprint = :fingerprint, text = :text, target_id = :target WHERE id = :item"
)
_POST_TEXTS = Query("SELECT external_id, text, context FROM posts WHERE id IN :ids")


def load(project: Project, known_targets: Sequence[Target]) -> ProjectIndex:
    known = ProjectIndex(project.labels, corpus.as_aliases(known_targets), zone=ZoneInfo(project.time_zone))
    known.texts_by_id = _TextsById(project.id_base, known.posts)
    known.fingerprints_of = partial(_fingerprints_of, corpus.first_id(project))
    post_ids, hashes = _POST_HASHES(project.id_base, last=project.last_post_id)
    known.posts.load(hashes, post_ids - corpus.first_id(project))
    ids, fingerprints, places, retired, _ = corpus.items(project, [target.id for target in known_targets])
    hashes = item_hashes(fingerprints, places)
    known.items.load(hashes, ids - corpus.first_id(project))
    ordered = np.sort(hashes)
    alike = np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])
    known.own_items = _by_first_post(corpus.first_id(project), ids[alike], places[alike])
    known.retired = ids[retired > 0] - corpus.first_id(project)
    known.posts.size = project.last_post_id - project.id_base
    known.items.size = project.last_item_id - project.id_base
    return known


def _by_first_post(base: int, item_ids: Ids, places: Ids) -> OwnItems:
    posts = [row.post_id for batch in batches(item_ids) for row in _FIRST_POSTS.rows(items=batch)]
    triples = zip(posts, places.tolist(), item_ids.tolist(), strict=True)
    return {(post - base, place): item - base for post, place, item in triples}


def _fingerprints_of(base: int, post_numbers: Ids) -> dict[int, int]:
    return {post - base: key for post, key in _FINGERPRINTS(ids=(post_numbers + base).tolist()).all()}


class _TextsById:
    """Posts have no index on their external id, so one is built in memory if an import needs it."""

    def __init__(self, base: int, posts: HashIndex) -> None:
        self._base, self._posts = base, posts
        self._index, self._indexed, self._any_text = HashIndex(), base, False
        self._shared: set[int] = set()

    def __call__(self, external_ids: Sequence[str]) -> dict[str, tuple[str, str] | None] | None:
        last = self._base + self._posts.size
        for window in windows(self._indexed, last):
            rows = _EXTERNAL_IDS(**window, mark=NO_TEXT, length=len(NO_TEXT)).all()
            hashes = hash_texts(row[1] for row in rows)
            distinct, counts = np.unique(hashes, return_counts=True)
            self._shared.update(distinct[(counts > 1) | (self._index.find(distinct) >= 0)].tolist())
            self._index.load(hashes, [row[0] - self._base for row in rows])
            self._any_text |= bool(rows)
        self._indexed = last
        if not self._any_text:
            return None
        hashes = hash_texts(external_ids)
        numbers = np.unique(self._index.find(hashes))
        rows = _POST_TEXTS(ids=(numbers[numbers >= 0] + self._base).tolist()).all()
        shared = {
            each for each, key in zip(external_ids, hashes.tolist(), strict=True) if key in self._shared
        }
        return {each: None if each in shared else (text, context or "") for each, text, context in rows}


def write(base: int, addition: Addition, target_ids: Sequence[int]) -> None:
    """Store new posts and items past the project's watermarks. `base` is the id of number 0."""
    posts, rows = addition.posts, addition.rows

    def of_new_posts(cells: Sequence[Any]) -> Sequence[Any]:
        return cells if len(rows) == len(cells) else [cells[row] for row in rows]

    def or_null(cells: Sequence[str]) -> Sequence[str | None]:
        return [cell or None for cell in of_new_posts(cells)] if any(cells) else [None] * len(rows)

    if rows:
        bulk.insert_columns(
            "posts",
            {
                "id": (addition.post_numbers[rows] + base).tolist(),
                "fingerprint": addition.post_hashes[rows].tolist(),
                "external_id": of_new_posts(posts.ids),
                "time": of_new_posts(posts.times),
                "region": or_null(posts.cells("region")),
                "author": or_null(posts.cells("author")),
                "text": of_new_posts(posts.texts),
                "context": or_null(posts.contexts),
                "link_words": or_null(posts.link_words),
                "extra": of_new_posts(posts.other_columns()),
            },
        )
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


def write_links(pairs: Ids, may_exist: bool) -> None:
    """`pairs` has a row of post id and item id for each link."""
    bulk.insert_columns(
        "post_items", {"post_id": pairs[:, 0].tolist(), "item_id": pairs[:, 1].tolist()}, may_exist
    )


def undated(post_ids: Ids) -> Ids:
    return _UNDATED.columns(ids=post_ids.tolist())[0]


def write_times(pairs: Ids) -> None:
    """`pairs` has a row of id and time for each post."""
    for batch in batches(pairs, _TIMES_AT_ONCE):
        rows = [{"post": post, "time": time} for post, time in batch]
        with writing(background=True, keep_loaded=True):
            _SET_TIME.many(rows)


def write_texts(project: Project, texts: Mapping[int, LateText], target_ids: Sequence[int]) -> None:
    """Fill in posts that had only an id, by their number, and their items."""
    base, about = corpus.first_id(project), [*target_ids, None]
    for batch in batches(np.array(list(texts)), tallies.BATCH):
        own = {number + base: texts[number] for number in batch}
        posts = [late.cells | {"post": post, "fingerprint": late.post_hash} for post, late in own.items()]
        items = {
            item + base: {
                "target": about[target],
                "text": late.cells["text"],
                "fingerprint": late.fingerprint,
            }
            for late in own.values()
            for target, item in late.items.items()
        }
        with writing(background=True):
            tallies.lock(list(items))
            _FILL_POST.many(posts)
            _FILL_ITEM.many([row | {"item": item} for item, row in items.items()])
            tallies.rejudge(project, tallies.existing(list(items)))
