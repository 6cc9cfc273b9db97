import json
import time
from types import SimpleNamespace

import pytest

from labeling.collecting import waiting
from labeling.collecting.filters import Filter
from labeling.collecting.sources import open_feed


class Collector:
    """Keeps what a feed gives, as the worker does, and fails on a post that comes twice."""

    def __init__(self):
        self.posts, self.cursor, self.trouble, self.feed = {}, None, None, None
        self.gaps, self.troubles, self.seen, self.added = [], set(), 0, 0
        self.allows_repeats = False

    def start(self, settings, wanted=None):
        """After a first start, it is as after a kill: only the stored cursor is left."""
        self.stop()
        self.feed = open_feed(settings, wanted or Filter(), self.cursor, self)
        self.step()
        return self

    def stop(self):
        if self.feed:
            self.feed.close()

    def step(self):
        batch = next(self.feed)
        for post_id in batch.deleted + batch.replaced:
            self.posts.pop(post_id, None)
        self.posts = {key: post for key, post in self.posts.items() if post["author_id"] not in batch.gone}
        for post in batch.posts:
            assert self.allows_repeats or post["id"] not in self.posts, "a double"
            self.posts[post["id"]] = json.loads(json.dumps(post))
        self.cursor, self.trouble = json.loads(json.dumps(batch.cursor)), batch.trouble
        self.gaps += batch.gaps
        self.troubles |= {batch.trouble} - {None}
        self.seen, self.added = self.seen + batch.seen, self.added + len(batch.posts)

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, (self.all_texts[:20], self.troubles)
            self.step()

    def until_it_has(self, *texts):
        self.until(lambda: self.all_texts == sorted(texts))

    def until_trouble(self, words):
        self.until(lambda: words in (self.trouble or ""))

    @property
    def all_texts(self):
        return sorted(post["text"] for post in self.posts.values())

    def ids_after(self, post_id, limit):
        return sorted(each for each in self.posts if each > post_id)[:limit]

    def texts(self, ids):
        return {each: self.posts[each]["text"] for each in ids if each in self.posts}


@pytest.fixture
def collector(monkeypatch):
    monkeypatch.setattr(waiting, "BEAT_SECONDS", 0.01)
    monkeypatch.setattr(waiting, "FIRST_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(waiting, "LONGEST_RETRY_SECONDS", 0.1)
    yield (collector := Collector())
    collector.stop()


@pytest.fixture
def imported(tmp_path):
    """What the importer makes of a feed's posts."""

    def read(posts):
        from labeling.corpus.posts import read_posts

        (path := tmp_path / "collected.jsonl").write_text("\n".join(map(json.dumps, posts)))
        return [SimpleNamespace(**row) for frame in read_posts(path) for row in frame.to_dict("records")]

    return read
