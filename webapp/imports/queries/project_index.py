"""Loads what an import must know of the project's posts and items."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress
from zoneinfo import ZoneInfo

import numpy as np
from sqlalchemy import func, select

from labeling.corpus.copies import NO_TEXT
from labeling.corpus.cut_retweets import beginning
from labeling.corpus.hashes import Hashes, HashIndex, hash_texts, item_hashes
from labeling.corpus.intake import ProjectIndex
from labeling.corpus.late_texts import OwnItems
from webapp.corpus import corpus
from webapp.corpus.lookups import Lookup
from webapp.db.batching import Ids, batches
from webapp.db.database import db
from webapp.db.scanning import among, scan, scan_among
from webapp.db.tables.corpus import DETACHED, Item, Post, PostItem, Target
from webapp.db.tables.projects import Project
from webapp.exclusions.erased import Erased

IS_TEXTLESS = func.substr(Post.text, 1, len(NO_TEXT)) == NO_TEXT
# The kinds of lookup: by fingerprint, and items by how their texts begin.
POSTS, ITEMS, BEGINNINGS = "posts", "items", "beginnings"


def load(project: Project, known_targets: Sequence[Target]) -> ProjectIndex:
    known = ProjectIndex(project.codebook, corpus.as_aliases(known_targets), zone=ZoneInfo(project.time_zone))
    known.texts_by_id = _TextsById(project.id_base, known.posts)
    known.texts_beginning = partial(_texts_beginning, project)
    known.fingerprints_of = partial(_fingerprints_of, corpus.first_id(project))
    if erased := Erased.of(project):
        known.screen = erased.screen
    known.posts.size = project.last_post_id - project.id_base
    known.items.size = project.last_item_id - project.id_base
    if known.posts.size:
        stored = _Stored(project, known, [target.id for target in known_targets])
        known.recall_posts, known.recall_items = stored.recall_posts, stored.recall_items
    return known


class _Stored:
    """Shows an import the posts and items that its own may repeat, and no others."""

    def __init__(self, project: Project, known: ProjectIndex, target_ids: list[int]) -> None:
        self._project, self._target_ids, self._first = project, target_ids, corpus.first_id(project)
        self._posts, self._items = known.posts, known.items
        self._own_items, self._retired = known.own_items, known.retired
        self._lookups = {
            POSTS: Lookup(project, POSTS, project.last_post_id, partial(_fingerprints, Post)),
            ITEMS: Lookup(project, ITEMS, project.last_item_id, partial(_fingerprints, Item)),
        }
        self._shown = {POSTS: np.zeros(known.posts.size, bool), ITEMS: np.zeros(known.items.size, bool)}

    def _candidates(self, kind: str, fingerprints: Hashes) -> Ids:
        ids = self._lookups[kind].find(fingerprints)
        ids = ids[~self._shown[kind][ids - self._first]]
        self._shown[kind][ids - self._first] = True
        return ids

    def recall_posts(self, fingerprints: Hashes) -> None:
        if len(ids := self._candidates(POSTS, fingerprints)):
            ids, hashes = scan_among(select(Post.id, Post.fingerprint), ids)
            self._posts.load(hashes, ids - self._first)

    def recall_items(self, fingerprints: Hashes) -> None:
        if not len(ids := self._candidates(ITEMS, fingerprints)):
            return
        ids, fingerprints, places, retired, _ = corpus.items(self._project, self._target_ids, only=ids)
        hashes = item_hashes(fingerprints, places)
        self._items.load(hashes, ids - self._first)
        self._retired.extend((ids[retired > 0] - self._first).tolist())
        ordered = np.sort(hashes)
        if (alike := np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])).any():
            self._own_items.update(_by_first_post(self._first, ids[alike], places[alike]))


def posts_with(project: Project, fingerprints: Hashes) -> dict[int, int]:
    """The ids of the posts that have these fingerprints, by fingerprint."""
    candidates = Lookup(project, POSTS, project.last_post_id, partial(_fingerprints, Post)).find(fingerprints)
    ids, found = scan_among(select(Post.id, Post.fingerprint), candidates)
    return dict(zip(found.tolist(), ids.tolist(), strict=True))


def _fingerprints(table: type[Post | Item], after: int, last: int) -> tuple[Ids, Hashes]:
    ids, fingerprints = scan(select(table.id, table.fingerprint).where(table.id <= last), after)
    return ids, fingerprints


def _texts_beginning(project: Project, beginnings: Sequence[str]) -> Iterator[Sequence[str]]:
    candidates = Lookup(project, BEGINNINGS, project.last_item_id, _beginnings).find(hash_texts(beginnings))
    query = select(Item.text).where(corpus.IN_USE_OR_EXCLUDED).order_by(Item.id)
    for batch in batches(candidates):
        yield db.session.scalars(query.where(among(Item.id, batch))).all()


def _beginnings(after: int, last: int) -> tuple[Ids, Hashes]:
    """Item ids have no gaps."""
    hashes = [
        hash_texts(map(beginning, db.session.scalars(select(Item.text).where(turn).order_by(Item.id))))
        for turn in corpus.in_turns(Item.id, after, last)
    ]
    return np.arange(after, last) + 1, np.concatenate([np.empty(0, np.int64), *hashes])


def _by_first_post(base: int, item_ids: Ids, places: Ids) -> OwnItems:
    posts = db.session.scalars(select(Item.post_id).where(among(Item.id, item_ids)).order_by(Item.id))
    triples = zip(posts, places.tolist(), item_ids.tolist(), strict=True)
    return {(post - base, place): item - base for post, place, item in triples}


def _fingerprints_of(base: int, post_numbers: Ids) -> dict[int, int]:
    least, greatest = func.min(Item.fingerprint), func.max(Item.fingerprint)
    query = select(PostItem.post_id, least).join(Item, Item.id == PostItem.item_id)
    query = query.where(among(PostItem.post_id, post_numbers + base))
    rows = db.session.execute(query.group_by(PostItem.post_id).having(least == greatest))
    return {post - base: fingerprint for post, fingerprint in rows}


class _TextsById:
    """Posts have no index on their external id, so one is built in memory if an import needs it."""

    def __init__(self, base: int, posts: HashIndex) -> None:
        self._base, self._posts = base, posts
        self._index, self._indexed, self._any_text = HashIndex(), base, False
        self._shared: set[int] = set()

    def __call__(self, external_ids: Sequence[str]) -> dict[str, tuple[str, str] | None] | None:
        last = self._base + self._posts.size
        query = select(Post.id, Post.external_id).where(~IS_TEXTLESS, Post.fingerprint != DETACHED)
        query = query.order_by(Post.id)
        for turn in corpus.in_turns(Post.id, self._indexed, last):
            rows = db.session.connection().execute(query.where(turn)).all()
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
        wanted = among(Post.id, numbers[numbers >= 0] + self._base)
        posts = db.session.execute(select(Post.external_id, Post.text, Post.context).where(wanted))
        shared = set(compress(external_ids, map(self._shared.__contains__, hashes.tolist())))
        return {each: None if each in shared else (text, context or "") for each, text, context in posts}


def item_texts(project: Project) -> Iterator[tuple[list[str], list[str]]]:
    """The texts and contexts of the items in use, a batch at a time."""
    query = select(Item.text, Post.context).join(Post, Post.id == Item.post_id).order_by(Item.id)
    for turn in corpus.in_turns(Item.id, project.id_base, project.last_item_id):
        rows = db.session.execute(query.where(turn, corpus.IN_USE_OR_EXCLUDED)).all()
        yield [text for text, _ in rows], [context or "" for _, context in rows]
