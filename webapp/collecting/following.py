"""The collector's job: it reads its feed and stores each batch, until it is told to stop."""

import shutil
import time
from collections import Counter, deque
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import insert, update

from labeling.collecting import sources
from labeling.collecting.events import Batch
from labeling.collecting.filters import Filter
from webapp.collecting import collectors, inbox
from webapp.collecting.filtering import NO_WORDS, Choices
from webapp.db.database import db, settings, writing
from webapp.db.tables.collecting import Collector, Gap
from webapp.projects import projects
from webapp.runner import worker
from webapp.runner.registry import Progress

MAX_WAITING = 200_000
MAX_POSTS = 5_000_000
LEAST_FREE_BYTES = 1 << 30
LOOK_SECONDS = 1.0
QUIET_SECONDS = 15.0
_RATE_SECONDS = 60.0


class _Orders(NamedTuple):
    """The feed is opened anew when any of this changes."""

    revision: int
    wanted: Filter
    time_zone: str
    obstacle: str | None  # why it has to wait
    is_full: bool


class _Superseded(Exception):
    """The collector was changed after its feed was opened."""


def follow(project_id: int, collector_id: int, progress: Progress) -> None:
    while orders := _orders(project_id, collector_id):
        try:
            _follow(project_id, db.session.get_one(Collector, collector_id), orders, progress)
        except _Superseded:
            continue


def _follow(project_id: int, collector: Collector, orders: _Orders, progress: Progress) -> None:
    recorder, looked_at = _Recorder(collector, orders), time.monotonic()
    if orders.obstacle:
        feed = _waiting(Batch(collector.cursor, trouble=orders.obstacle))
    else:
        source, held = collectors.settings_of(collector), inbox.Held(collector.id)
        feed = sources.open_feed(source, orders.wanted, collector.cursor, held, ZoneInfo(orders.time_zone))
    db.session.rollback()
    with closing(feed):
        for batch in feed:
            recorder.take(batch)
            progress(0.0, "Collecting")
            if time.monotonic() >= looked_at + LOOK_SECONDS:
                if _orders(project_id, recorder.collector_id) != orders:
                    return
                looked_at = time.monotonic()
            db.session.rollback()  # PostgreSQL would keep a transaction open while the feed waits.


def _waiting(batch: Batch) -> Any:
    while True:
        yield batch
        time.sleep(LOOK_SECONDS)


def _orders(project_id: int, collector_id: int) -> _Orders | None:
    project = projects.by_id(project_id)
    collector = db.session.get(Collector, collector_id, populate_existing=True)
    if not project or project.status in ("archived", "deleting") or worker.is_orphaned():
        return None
    if not collector or collector.status != collectors.ON:
        return None
    choices, obstacle = Choices(**collector.filter), None
    wanted = choices.filter_in(project, collector.kind)
    is_full = project.last_post_id - project.id_base >= MAX_POSTS
    if choices.is_firehose_by_accident(wanted, collector.kind):
        obstacle = NO_WORDS
    elif shutil.disk_usage(settings().data).free < LEAST_FREE_BYTES:
        obstacle = f"It waits, because the server's disk has less than {LEAST_FREE_BYTES >> 30} GB free."
    elif inbox.size(collector_id) >= MAX_WAITING:
        obstacle = f"It waits, because {MAX_WAITING:,} posts have yet to enter the corpus."
    elif is_full and collector.kind == "folder":
        obstacle = _full()
    return _Orders(collector.revision, wanted, project.time_zone, obstacle, is_full)


def _full() -> str:
    return f"The project has {MAX_POSTS:,} posts, and takes no more from a collector."


class _Recorder:
    """Stores a batch that changes something at once, with its cursor. Others wait for `QUIET_SECONDS`."""

    def __init__(self, collector: Collector, orders: _Orders) -> None:
        self.collector_id, self._orders = collector.id, orders
        self._in_order = collector.kind != "folder"  # Files are copied in any order.
        self._trouble, self._written_at = collector.trouble, -QUIET_SECONDS
        self._unwritten_events, self._events, self._posts = 0, 0, 0
        self._recent = deque([(time.monotonic(), 0, 0)])
        self._since = int(collector.heard_at or time.time())

    def take(self, batch: Batch) -> None:
        self._unwritten_events += batch.seen
        self._events += batch.seen
        is_heard = batch.seen or not batch.trouble
        if self._orders.is_full and not self._orders.obstacle:
            batch = self._only_changes(batch)
        *earlier, last = inbox.in_parts(batch)
        for part in earlier:
            self._write(inbox.Change(self.collector_id, part, self._in_order), {})
        change, now = inbox.Change(self.collector_id, last, self._in_order), time.monotonic()
        is_news = bool(change or earlier or batch.gaps or batch.trouble != self._trouble)
        # The first figures should not take long to show.
        quiet = min(QUIET_SECONDS, max(self._written_at - self._recent[0][0], LOOK_SECONDS))
        if is_news or now >= self._written_at + quiet:
            values = {"cursor": batch.cursor, "trouble": batch.trouble, **self._rates(change, now)}
            self._write(change, values | ({"heard_at": time.time()} if is_heard else {}), batch)
            self._trouble, self._written_at = batch.trouble, now

    def _only_changes(self, batch: Batch) -> Batch:
        """A full project goes on honouring deletions and edits."""
        changed = {*batch.deleted, *batch.replaced}
        edits = inbox.Held(self.collector_id).texts(
            [post["id"] for post in batch.posts if post["id"] in changed]
        )
        posts = [post for post in batch.posts if post["id"] in edits]
        return replace(batch, posts=posts, trouble=batch.trouble or _full())

    def _rates(self, change: inbox.Change, now: float) -> dict[str, float]:
        self._recent.append((now, self._events, posts := self._posts + change.counts["posts"]))
        while self._recent[1][0] < now - _RATE_SECONDS:
            self._recent.popleft()
        then, events_then, posts_then = self._recent[0]
        seconds = max(now - then, LOOK_SECONDS)
        return {
            "events_a_second": (self._events - events_then) / seconds,
            "posts_a_minute": 60 * (posts - posts_then) / seconds,
        }

    def _write(self, change: inbox.Change, values: dict[str, Any], batch: Batch | None = None) -> None:
        counts = change.counts + Counter(events=self._unwritten_events)
        values = values | {name: getattr(Collector, name) + count for name, count in counts.items()}
        values |= {"revision": Collector.revision} | (
            {"last_post_at": time.time()} if counts["posts"] else {}
        )
        own = update(Collector).filter_by(id=self.collector_id, revision=self._orders.revision)
        with writing(background=True, keep_loaded=True):
            if not db.session.connection().execute(own.values(values)).rowcount:
                raise _Superseded
            change.write()
            for gap in batch.gaps if batch else ():
                self._add_gap(*gap)
            if batch and self._orders.is_full and not self._orders.obstacle:
                self._add_gap(self._since, int(time.time()), _full())
        self._unwritten_events = 0
        self._posts += counts["posts"]

    def _add_gap(self, start: int, end: int, reason: str) -> None:
        """One that goes on from an earlier one lengthens it."""
        own, execute = {"collector_id": self.collector_id, "reason": reason}, db.session.connection().execute
        earlier = update(Gap).filter_by(**own).where(Gap.start <= start, Gap.end.between(start, end))
        if not execute(earlier.values({Gap.end: end})).rowcount:
            execute(insert(Gap).values({Gap.start: start, Gap.end: end, **own}))
