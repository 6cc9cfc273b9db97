"""Stores what a feed brought: new posts in the inbox, and deletions and edits as marks on earlier ones.

Posts are known by hashes, so one indexed query tells our deletions from the rest of a network's. Storing
anything twice changes nothing.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import orjson
from sqlalchemy import delete, func, select, update

from labeling.collecting.events import Batch
from labeling.corpus.copies import RETWEET, text_hashes
from labeling.corpus.hashes import hash_texts
from labeling.corpus.platforms.post import Record
from labeling.corpus.post_batch import tidy
from webapp.db import bulk
from webapp.db.database import db
from webapp.db.scanning import among, scan
from webapp.db.tables.collecting import CollectedPost, InboxPost
from webapp.db.tables.corpus import Post
from webapp.exclusions.erased import RETWEET_OF

DELETED, REPLACED = "deleted", "replaced"
_AT_ONCE = 200


def _hashes(values: Iterable[Any]) -> list[int]:
    return hash_texts(tidy([str(value or "") for value in values])).tolist()


def size(collector_id: int) -> int:
    return db.session.scalar(select(func.count()).where(InboxPost.collector_id == collector_id)) or 0


def _rows(collector_id: int, column: Any, hashes: Sequence[int]) -> Sequence[Any]:
    if not hashes:
        return []
    known = CollectedPost
    query = select(known.id, known.id_hash, known.text_hash, known.fate, Post.id.label("post"))
    query = query.outerjoin(Post, Post.id == known.post_id)
    query = query.where(known.collector_id == collector_id, among(column, hashes))
    return db.session.connection().execute(query).all()


class Change:
    """What a batch changes. Working it out only reads, so it keeps no click waiting.

    Unless its source is `in_order`, a deletion may come before its post, and is remembered for it.
    """

    def __init__(self, collector_id: int, batch: Batch, in_order: bool) -> None:
        self._collector_id = collector_id
        ids = _hashes(post["id"] for post in batch.posts)
        texts = text_hashes(tidy([post["text"] for post in batch.posts])).tolist()
        posts = dict(zip(zip(ids, texts, strict=True), batch.posts, strict=True))
        deleted, replaced = set(_hashes(batch.deleted)), set(_hashes(batch.replaced))
        # Some apps edit a post by deleting it and sending it again.
        deleted, replaced = deleted - set(ids), replaced | (deleted & set(ids))
        known = _rows(collector_id, CollectedPost.id_hash, [*deleted, *replaced, *ids])
        gone = _rows(collector_id, CollectedPost.author_hash, _hashes(filter(None, batch.gone)))

        self._deleted = {row.id: row for row in (*(row for row in known if row.id_hash in deleted), *gone)}
        self._deleted = {key: row for key, row in self._deleted.items() if row.fate != DELETED}
        self._replaced = [
            row.id
            for row in known
            if row.id_hash in replaced and not row.fate and (row.id_hash, row.text_hash) not in posts
        ]
        self._replaced = [each for each in self._replaced if each not in self._deleted]
        versions = {(row.id_hash, row.text_hash): row for row in known}
        barred = {row.id_hash for row in known if row.fate == DELETED or row.id in self._deleted}
        new: dict[tuple[int, int], Record] = {}
        self._again: list[dict[str, Any]] = []
        for key, post in posts.items():
            row, is_edit = versions.get(key), key[0] in replaced
            if key[0] in barred:
                continue
            if row is None:
                new[key] = post
            # One that has left the corpus, as when its import was taken back, may come again.
            elif is_edit or not (row.fate or row.post):
                self._again.append(self._in_inbox(row.id, orjson.dumps(post), is_edit))
        self._new = {key: orjson.dumps(post) for key, post in new.items()}
        self._columns: dict[str, list[Any]] = {
            "collector_id": [collector_id] * len(new),
            "id_hash": [id_hash for id_hash, _ in new],
            "text_hash": [text for _, text in new],
            "author_hash": _hashes(post.get("author_id") for post in new.values()),
            "is_retweet": [int(bool(p.get(RETWEET_OF) or RETWEET.match(p["text"]))) for p in new.values()],
        }
        earlier = {row.id_hash for row in known}
        self._ahead = [] if in_order else list(deleted - earlier)
        self.counts = Counter(
            posts=sum(key[0] not in earlier or key[0] not in replaced for key in new),
            deleted=len({row.id_hash for row in self._deleted.values()}),
            edited=len(self._replaced),
        )

    def __bool__(self) -> bool:
        return bool(self._deleted or self._replaced or self._new or self._again or self._ahead)

    def _in_inbox(self, collected_id: int, record: bytes, is_edit: bool = False) -> dict[str, Any]:
        own = {"collector_id": self._collector_id, "collected_id": collected_id}
        return own | {"is_edit": int(is_edit), "record": record}

    def write(self) -> None:
        """Call it in a transaction."""
        execute, again = db.session.connection().execute, [row["collected_id"] for row in self._again]
        for ids, fate in ((list(self._deleted), DELETED), (self._replaced, REPLACED), (again, None)):
            if ids:
                marked = update(CollectedPost).values(fate=fate, unerased=True if fate else None)
                execute(marked.where(among(CollectedPost.id, ids)))
                execute(delete(InboxPost).where(among(InboxPost.collected_id, ids)))
        if self._ahead:
            blank = {"collector_id": self._collector_id, "text_hash": 0, "author_hash": 0, "is_retweet": 0}
            columns = {
                name: [value] * len(self._ahead) for name, value in (blank | {"fate": DELETED}).items()
            }
            bulk.insert_columns("collected_posts", columns | {"id_hash": self._ahead})
        waiting = self._again + self._add_new()
        if waiting:
            bulk.insert_columns("inbox", {name: [row[name] for row in waiting] for name in waiting[0]})

    def _add_new(self) -> list[dict[str, Any]]:
        if not self._new:
            return []
        bulk.insert_columns("collected_posts", self._columns)
        query = select(CollectedPost.id, CollectedPost.id_hash, CollectedPost.text_hash)
        own = among(CollectedPost.id_hash, self._columns["id_hash"])
        found = scan(query.filter_by(collector_id=self._collector_id).where(own))
        numbers = {(id_hash, text): number for number, id_hash, text in np.transpose(found).tolist()}
        return [self._in_inbox(numbers[key], record) for key, record in self._new.items()]


def in_parts(batch: Batch) -> list[Batch]:
    """A large batch as several, for short transactions. Only the last may move the cursor."""
    if len(batch.posts) <= _AT_ONCE:
        return [batch]
    changed = {*batch.deleted, *batch.replaced}
    edits = [post for post in batch.posts if post["id"] in changed]
    others = [post for post in batch.posts if post["id"] not in changed]
    first = Batch(None, edits, batch.deleted, batch.replaced, batch.gone)
    return [first, *(Batch(None, others[at : at + _AT_ONCE]) for at in range(0, len(others), _AT_ONCE))]


class Held:
    """The posts of one collector that stand. See `labeling.collecting.events.Held`."""

    def __init__(self, collector_id: int) -> None:
        known = CollectedPost
        query = select(Post.external_id, Post.text, InboxPost.record).select_from(known)
        query = query.outerjoin(Post, Post.id == known.post_id)
        query = query.outerjoin(InboxPost, InboxPost.collected_id == known.id)
        self._query = query.where(
            known.collector_id == collector_id,
            known.fate.is_(None),
            Post.id.is_not(None) | InboxPost.id.is_not(None),
        )

    def ids_after(self, post_id: str, limit: int) -> Sequence[str]:
        later = CollectedPost.id_hash > (_hashes([post_id])[0] if post_id else int(np.iinfo(np.int64).min))
        return list(self._read(self._query.where(later).order_by(CollectedPost.id_hash).limit(limit)))

    def texts(self, ids: Sequence[str]) -> Mapping[str, str]:
        return self._read(self._query.where(among(CollectedPost.id_hash, _hashes(ids))))

    def _read(self, query: Any) -> dict[str, str]:
        rows = db.session.connection().execute(query).all()
        db.session.rollback()  # The feed may now wait for minutes.
        posts = [orjson.loads(record) if record else {"id": id, "text": text} for id, text, record in rows]
        return {str(post["id"]): post["text"] for post in posts}
