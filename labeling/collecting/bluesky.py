"""Bluesky's posts, from Jetstream v2.

The client calls back from a loop of its own, so it runs in a thread and fills a bounded queue. It mends
broken connections by itself. When it gives up, a new client starts from the last event that was taken.

The thread stands still while the caller has a batch. Otherwise it would take the interpreter at each of the
caller's statements, and make its transaction many times as long.
"""

import queue
import threading
import time
from contextlib import suppress
from typing import Any

from atproto_client.models.utils import get_model_as_dict
from atproto_jetstream import JetstreamClient
from atproto_jetstream.exceptions import JetstreamCursorTooOldError, JetstreamDecodingError
from atproto_jetstream.models import parse_frame
from atproto_subscription.websocket import build_websocket_uri
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect
from websockets.typing import Subprotocol

from labeling.collecting import waiting
from labeling.collecting.changes import ODD_FIELDS, Changes, as_collected
from labeling.collecting.events import Batch, Cursor, Feed, Gap
from labeling.collecting.filters import Filter
from labeling.collecting.settings import Bluesky
from labeling.corpus.platforms import bluesky
from labeling.corpus.platforms.post import seconds

STALL_SECONDS = 30.0
SILENCE_SECONDS = 10.0
BATCH_EVENTS = 2000
_METHOD = "network.bsky.jetstream.subscribeEvents"
_PROTOCOL = Subprotocol("xrpc.v1.json")
_POST = "app.bsky.feed.post"
_WANTED = {"collections": [_POST], "kinds": ["commit", "account"]}
_STILL_THERE = ("desynchronized", "throttled")
_CLOCKS_DIFFER_SECONDS = 5
_LONGEST_WAIT_SECONDS = 3600
_TOO_OLD = "Collecting stopped for longer than Bluesky keeps its events."


class _Unreadable(Exception):
    """The client stops at an event that does not fit its models, and would meet it again on resuming."""

    def __init__(self, seq: int) -> None:
        self.seq = seq


class _Connection:
    def __init__(self, address: str, start: int, reading: threading.Event) -> None:
        self._address, self._start, self._reading, self._closed = address, start, reading, False
        self.messages: queue.Queue[Any] = queue.Queue(BATCH_EVENTS)
        params: Any = _WANTED | {"cursor": start}
        self._client = JetstreamClient(params, base_uri=address, recv_timeout=STALL_SECONDS)
        waiting.in_background(self._listen).add_done_callback(lambda ended: self._put(ended.exception()))

    def _listen(self) -> None:
        try:
            self._client.start(self._put)
        except Exception as error:
            if error.__cause__ and not isinstance(error.__cause__, InvalidStatus) and not self._closed:
                raise _Unreadable(self._unreadable_seq()) from error
            raise

    def _unreadable_seq(self) -> int:
        """The client's error does not say which event it met, so that one is fetched without its models."""
        start = self._start if self._client.cursor is None else self._client.cursor + 1
        address = build_websocket_uri(_METHOD, self._address, _WANTED | {"cursor": start})
        had_no_number = False
        with connect(address, subprotocols=[_PROTOCOL], max_size=1 << 25, close_timeout=0.1) as socket:
            while True:
                with suppress(JetstreamDecodingError):
                    seq = getattr(parse_frame(socket.recv(STALL_SECONDS)), "payload", {}).get("seq")
                    if type(seq) is int:
                        return seq - 1 if had_no_number else seq
                    had_no_number = True

    def _put(self, message: Any) -> None:
        """None or an error is the last message."""
        while not self._closed:
            with suppress(queue.Full):
                if self._reading.wait(0.1):
                    return self.messages.put(message, timeout=0.1)
        return None

    def close(self) -> None:
        self._closed = True
        self._client.stop()


class _Follower:
    def __init__(self, address: str, wanted: Filter, cursor: Cursor | None) -> None:
        self._address, self._wanted = address, wanted
        self._seq: int | None = cursor["seq"] if cursor else None
        self._time: float = cursor["time"] if cursor else time.time()
        if cursor and cursor["address"] != address:
            self._resume_by_time()
        self._connection: _Connection | None = None
        self._failures, self._retry_at, self._heard_at = 0, 0.0, time.monotonic()
        self._trouble: str | None = None
        self._lost_events, self._reading = False, threading.Event()

    def next_batch(self) -> Batch:
        end = time.monotonic() + waiting.BEAT_SECONDS
        events: list[Any] = []
        gaps: list[Gap] = []
        self._reading.set()
        while len(events) < BATCH_EVENTS and (left := end - (now := time.monotonic())) > 0:
            if not self._connection and now < self._retry_at:
                time.sleep(min(left, self._retry_at - now))
                continue
            if not self._connection:
                start = int(self._time * 1e6) if self._seq is None else self._seq + 1
                self._connection = _Connection(self._address, start, self._reading)
            with suppress(queue.Empty):
                self._take(self._connection.messages.get(timeout=left), events, gaps)
        self._reading.clear()
        cursor = {"address": self._address, "seq": self._seq, "time": self._time}
        batch = _changes(events, self._wanted).batch(cursor, self._trouble or self._silence())
        batch.gaps = gaps
        return batch

    def _take(self, message: Any, events: list[Any], gaps: list[Gap]) -> None:
        if message is None or isinstance(message, Exception):
            self._ended(message)
        elif hasattr(message, "seq"):
            before, self._seq = self._time, message.seq
            with suppress(*ODD_FIELDS):
                self._time = seconds(message.witnessed_at or message.time)
            if self._lost_events and self._time > before:
                gaps.append(Gap(int(before), int(self._time) + 1, _TOO_OLD))
            self._lost_events, self._failures, self._trouble = False, 0, None
            self._heard_at = time.monotonic()
            events.append(message)
        elif message.name == "OutdatedCursor":
            self._lost_events = True
        elif message.name == "FutureCursor":
            self._resume_by_time()
            self._ended(None)

    def _resume_by_time(self) -> None:
        """Each server numbers the events in its own way. The importer drops the few posts that come twice."""
        self._seq, self._time = None, self._time - _CLOCKS_DIFFER_SECONDS

    def _ended(self, error: Exception | None) -> None:
        self.close()
        delay = waiting.retry_delay(self._failures)
        self._failures += 1
        if isinstance(error, JetstreamCursorTooOldError):
            self._seq, self._lost_events = None, True
        elif isinstance(error, _Unreadable):
            self._seq = error.seq
            self._trouble = "Bluesky sent an event that its client cannot read. It was left out."
        elif error and isinstance(error.__cause__, InvalidStatus):
            answer = error.__cause__.response
            asked = next(iter(answer.headers.get_all("Retry-After")), "")
            delay = max(delay, min(float(asked), _LONGEST_WAIT_SECONDS) if asked.isdecimal() else 0)
            cause = "limits how often to connect" if answer.status_code == 429 else "refuses the connection"
            self._trouble = f"{self._address} {cause} ({answer.status_code}). Trying again."
        elif error:
            cause = str(getattr(next(iter(error.args), None), "error", error))[:200]
            self._trouble = f"{self._address} ended the connection ({cause}). Trying again."
        self._retry_at = time.monotonic() + delay

    def _silence(self) -> str | None:
        if time.monotonic() - self._heard_at < SILENCE_SECONDS:
            return None
        return f"Nothing comes from {self._address}. Check the address and the network. Trying again."

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def _searched(event: Any, wanted: Filter) -> str:
    """A post's text and the hashtags beside it, or nothing if it is in another language or no post."""
    with suppress(*ODD_FIELDS):
        record = event.record
        if event.collection == _POST and record.text and wanted.speaks(record.langs or ()):
            return " #".join([record.text, *(record.tags or ())])
    return ""


def _changes(events: list[Any], wanted: Filter) -> Changes:
    changes = Changes()
    changes.seen = len(events)
    texts = [_searched(event, wanted) for event in events]
    for event, text, mentions in zip(events, texts, wanted.mentions(texts), strict=True):
        with suppress(*ODD_FIELDS):
            if event.py_type.endswith("#account"):
                if not event.account.active and event.account.status not in _STILL_THERE:
                    changes.close_account(event.did)
            elif event.collection == _POST:
                _apply(event, bool(text) and mentions, changes)
    return changes


def _apply(commit: Any, passes: bool, changes: Changes) -> None:
    uri = f"at://{commit.did}/{_POST}/{commit.rkey}"
    if commit.operation == "delete":
        changes.delete(uri)
    elif commit.operation == "update":
        changes.replace(uri)
    if passes:
        view = {"uri": uri, "record": get_model_as_dict(commit.record), "author": {"did": commit.did}}
        changes.add(as_collected(bluesky.as_post(view, seconds(commit.time), {})))


def follow(settings: Bluesky, wanted: Filter, cursor: Cursor | None) -> Feed:
    follower = _Follower(settings.address, wanted, cursor)
    try:
        while True:
            yield follower.next_batch()
    finally:
        follower.close()
