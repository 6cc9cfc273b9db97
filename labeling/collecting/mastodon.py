"""Mastodon's posts with some hashtags, as one server knows them.

Timelines are paged forward, so an outage loses nothing. A status that the server fetches late gets an id
from the time when it was written, behind the cursor, so the timelines are read again at fixed lags. Timelines
do not tell of deletions and edits: the stream does if there is a token, and a round of questions about the
held posts finds the rest.
"""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import wait
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

from labeling.collecting import waiting
from labeling.collecting.changes import ODD_FIELDS, Changes, as_collected
from labeling.collecting.events import Batch, Cursor, Feed, Held
from labeling.collecting.filters import Filter
from labeling.collecting.mastodon_server import (
    IDS_A_REQUEST,
    STATUSES_A_PAGE,
    TAGS_A_REQUEST,
    Server,
    Trouble,
)
from labeling.collecting.settings import Mastodon
from labeling.corpus.platforms import mastodon
from labeling.corpus.platforms.post import Record

POLL_SECONDS = 5.0
"""Between two requests for new posts, and between two about held ones."""
LAG_SECONDS = (0.0, 600.0, 86_400.0)
LOOK_BACK_SECONDS = 300.0
ROUND_SECONDS = 3600.0
_ACCESS_SECONDS = 600.0
# Shares of the rate limit that stay unused. New posts come first, and others may have the same address.
_KEPT_BY_NEW_POSTS, _KEPT_BY_THE_REST = 0.05, 0.4

Step = Generator[Batch, None, float]
"""It returns the seconds until it is due again."""


def _id_at(seconds: float) -> int:
    return int(seconds * 1000) << 16


@dataclass
class _Chore:
    step: Callable[[], Step]
    kept: float
    due: float = 0.0
    failures: int = 0
    trouble: str | None = None


class _Follower:
    def __init__(self, settings: Mastodon, wanted: Filter, cursor: Cursor | None, held: Held) -> None:
        self.server, self._wanted, self._held = Server(settings.server), wanted, held
        now = _id_at(time.time())
        # Ids are each server's own. Posts from before `since` may be another's, so nobody asks about them.
        if not cursor or cursor["server"] != settings.server:
            cursor = {"server": settings.server, "since": now, "after": {}, "asked": "", "round": time.time()}
        after = {tag: list(cursor["after"].get(tag, [now] * len(LAG_SECONDS))) for tag in settings.hashtags}
        self._cursor: Cursor = cursor | {"after": after}
        tags = settings.hashtags
        self._groups = [tags[at : at + TAGS_A_REQUEST] for at in range(0, len(tags), TAGS_A_REQUEST)]
        self._known_tags: set[str] = set()
        self._chores = [_Chore(self._check_access, _KEPT_BY_NEW_POSTS)]
        self._chores += [
            _Chore(
                partial(self._read, list(group), place), _KEPT_BY_THE_REST if place else _KEPT_BY_NEW_POSTS
            )
            for place in range(len(LAG_SECONDS))
            for group in self._groups
        ]
        self._chores.append(_Chore(self._ask_about_held, _KEPT_BY_THE_REST))
        self._withheld: str | None = None
        self._missing: list[str] = []
        self._asking_until: str | None = None
        self._changes, self._last_batch_at = Changes(), time.monotonic()

    def __iter__(self) -> Iterator[Batch]:
        failures, rest_until = 0, 0.0
        while True:
            chore = min(self._chores, key=self._ready_at)
            if (pause := max(self._ready_at(chore), rest_until) - time.monotonic()) > 0:
                time.sleep(min(pause, self._until_next_batch()))
            else:
                try:
                    delay = yield from chore.step()
                    failures, chore.failures, chore.trouble = 0, 0, None
                except Trouble as trouble:
                    # One chore that fails holds up only itself. If all do, they take turns at trying.
                    delay = waiting.retry_delay(chore.failures)
                    rest_until = time.monotonic() + waiting.retry_delay(failures)
                    failures, chore.failures, chore.trouble = failures + 1, chore.failures + 1, str(trouble)
                chore.due = time.monotonic() + delay
            if not self._until_next_batch():
                yield self._batch()

    def _ready_at(self, chore: _Chore) -> float:
        wait = self.server.wait_to_keep(chore.kept)
        return max(chore.due, time.monotonic() + wait) if wait else chore.due

    def _until_next_batch(self) -> float:
        return max(self._last_batch_at + waiting.BEAT_SECONDS - time.monotonic(), 0)

    def _batch(self) -> Batch:
        while not self.server.streamed.empty():
            if isinstance(event := self.server.streamed.get(), str):
                self._changes.delete(event)
            else:
                self._take([event], edits_only=True)
        troubles = [self._withheld, *(chore.trouble for chore in self._chores), self.server.stream_trouble]
        if self.server.wait_to_keep(_KEPT_BY_NEW_POSTS):
            troubles.append(f"The rate limit of {self.server.address} is used up. Waiting, with no loss.")
        batch = self._changes.batch(deepcopy(self._cursor), next(filter(None, troubles), None))
        self._changes, self._last_batch_at = Changes(), time.monotonic()
        return batch

    def _ask(self, call: Callable[..., Any], *arguments: Any) -> Generator[Batch, None, Any]:
        answer = waiting.in_background(partial(call, *arguments))
        while not wait([answer], self._until_next_batch()).done:
            yield self._batch()
        return answer.result()

    def _check_access(self) -> Step:
        self._withheld = yield from self._ask(self.server.withheld)
        return _ACCESS_SECONDS

    def _read(self, tags: list[str], place: int) -> Step:
        after, lag = self._cursor["after"], LAG_SECONDS[place]
        start = min(after[tag][place] for tag in tags)
        end = _id_at(time.time() - lag) if place else None
        pause = LOOK_BACK_SECONDS if place else POLL_SECONDS * len(self._groups)
        if end and end <= start:
            return pause
        # If the server has never seen the first hashtag, it gives nothing for the others either.
        tags.sort(key=lambda tag: tag not in self._known_tags)
        statuses = yield from self._ask(self.server.page, tags, start, end)
        if not (statuses := [status for status in statuses if int(status["id"]) > start]):
            tags += [] if tags[0] in self._known_tags else [tags.pop(0)]
            return pause
        self._known_tags.add(tags[0])
        self._take(sorted(statuses, key=lambda status: int(status["id"])))
        self._changes.seen += 0 if place else len(statuses)
        for tag in tags:
            after[tag][place] = max(after[tag][place], *(int(status["id"]) for status in statuses))
        return 0 if len(statuses) >= STATUSES_A_PAGE else pause

    def _ask_about_held(self) -> Step:
        cursor = self._cursor
        if self._missing:
            # Deleting cannot be undone, so absence from a list is not enough.
            status = yield from self._ask(self.server.status, self._missing[-1])
            post_id = self._missing.pop()
            if status:
                self._take([status], edits_only=True)
            else:
                self._changes.delete(post_id)
        elif not cursor["asked"] and 0 <= (since := time.time() - cursor["round"]) < ROUND_SECONDS:
            return ROUND_SECONDS - since
        elif not (page := self._held.ids_after(cursor["asked"], IDS_A_REQUEST)):
            cursor["asked"], cursor["round"] = "", time.time()
            return 0
        else:
            ids = [each for each in page if each.isdecimal() and int(each) > cursor["since"]]
            statuses = (yield from self._ask(self.server.statuses, ids)) if ids else []
            self._take(statuses, edits_only=True)
            self._missing = sorted(set(ids) - {status["id"] for status in statuses})
            self._asking_until = page[-1]
        if not self._missing:
            cursor["asked"] = self._asking_until
        return POLL_SECONDS

    def _take(self, statuses: Sequence[Record], edits_only: bool = False) -> None:
        read = []
        for status in statuses:
            with suppress(*ODD_FIELDS):
                post = as_collected(next(mastodon.rows(status)) | {"id": str(status["id"])})
                text = " #".join([post["text"], *(tag["name"] for tag in status.get("tags") or ())])
                read.append((post, text if self._wanted.speaks([post["language"] or ""]) else "", status))
        held = self._held.texts([post["id"] for post, _, _ in read]) if read else {}
        mentions = self._wanted.mentions([text for _, text, _ in read])
        for (post, text, status), passes in zip(read, mentions, strict=True):
            is_held = post["id"] in held
            if (is_held or post["id"] in self._changes.ids) and status.get("edited_at"):
                if held.get(post["id"]) == post["text"]:
                    continue
                self._changes.replace(post["id"])
            elif is_held or edits_only:
                continue
            if text and passes:
                self._changes.add(post)


def follow(settings: Mastodon, wanted: Filter, cursor: Cursor | None, held: Held) -> Feed:
    follower = _Follower(settings, wanted, cursor, held)
    try:
        follower.server.listen(settings.hashtags)
        yield from follower
    finally:
        follower.server.close()
