"""A stand-in for Jetstream v2 on loopback, after the lexicon network.bsky.jetstream.subscribeEvents.

with JetstreamServer() as server:
    settings = Bluesky(server.address)
    uri = server.post("Vega will win")  # after the feed has started, since it starts "now"
    server.delete(uri)
"""

import json
import socket
import threading
import time
from bisect import bisect_left
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

import zstandard
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Response
from websockets.sync.server import serve

NSID = "network.bsky.jetstream.subscribeEvents"
POST = "app.bsky.feed.post"
CID = "bafyreia" + "madeup2" * 7 + "aa"
TIMESTAMPS_FROM = 10**15
_PARAMETERS = {"cursor", "kinds", "collections", "dids", "maxMessageSizeBytes", "zstdDictionary"}


class Event(NamedTuple):
    seq: int
    at: float
    kind: str
    collection: str | None
    frame: str


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def message(kind, **fields):
    return json.dumps({"$type": "message", "payload": {"$type": f"{NSID}#{kind}", **fields}})


@cache
def _dictionary():
    frames = [message("commit", seq=n, collection=POST, time=iso(n * 7919)).encode() for n in range(200)]
    return zstandard.train_dictionary(1024, frames, k=64, d=8)


def _answer(status, body, headers=()):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    kind = "application/octet-stream" if status == 200 else "application/json"
    fixed = {"Content-Type": kind, "Content-Length": str(len(body)), "Connection": "close"}
    return Response(status, "Stand-in", Headers(fixed | dict(headers)), body)


class JetstreamServer:
    def __init__(self, first_seq=1000):
        self.events, self.next_seq, self.floor = [], first_seq, None
        self.requests = []  # the time and the parameters of each attempt to subscribe
        self.refusal = None  # a status and its headers, as in (429, {"Retry-After": "2"})
        self._changed, self._connections = threading.Condition(), {}
        self._server = serve(
            self._stream,
            "127.0.0.1",
            0,
            process_request=self._check,
            select_subprotocol=lambda _, offered: "xrpc.v1.json" if "xrpc.v1.json" in offered else None,
            compression=None,
            close_timeout=0.1,
        )
        self.address = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}/xrpc"

    def __enter__(self):
        self._thread = threading.Thread(target=self._server.serve_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.refusal = 503, {}
        self.hang_up("cut")
        self._server.shutdown()
        self._thread.join()

    def add(self, kind, did, at=None, frame=None, **fields):
        """Numbers are not consecutive, as when likes and follows lie between the posts."""
        with self._changed:
            seq, at, self.next_seq = self.next_seq, at or time.time(), self.next_seq + 7
            frame = frame or message(kind, **({"seq": seq, "did": did, "time": iso(at)} | fields))
            self.events.append(Event(seq, at, kind, fields.get("collection"), frame))
            self._changed.notify_all()

    def commit(self, operation, uri, record=None, at=None):
        did, collection, rkey = uri.removeprefix("at://").split("/")
        fields = {"rev": "3mmadeup22222", "operation": operation, "collection": collection, "rkey": rkey}
        self.add("commit", did, at, **fields, **({"record": record, "cid": CID} if record else {}))
        return uri

    def post(self, text, did="did:plc:madeup", langs=("en",), at=None, uri=None, **fields):
        """Returns the post's id. With `uri`, it is an edit of that post."""
        record = {"$type": POST, "text": text, "createdAt": iso(at or time.time())}
        record |= ({"langs": list(langs)} if langs else {}) | fields
        operation = "update" if uri else "create"
        return self.commit(operation, uri or f"at://{did}/{POST}/3m{self.next_seq:011}", record, at)

    def delete(self, uri):
        self.commit("delete", uri)

    def account(self, did, status="deleted"):
        upstream = {"seq": 1, "did": did, "time": iso(time.time()), "active": status is None}
        self.add("account", did, account=upstream | ({"status": status} if status else {}))

    def forget(self):
        """All that has happened so far leaves the window."""
        self.floor = self.next_seq, time.time()

    def hang_up(self, how="close"):
        """`close` politely, `cut` the socket, `stall` for ever, or send the error frame of that name."""
        with self._changed:
            self._connections = dict.fromkeys(self._connections, how)
            self._changed.notify_all()

    def _check(self, connection, request):
        address = urlsplit(request.path)
        if address.path == "/xrpc/network.bsky.jetstream.getZstdDictionary":
            return _answer(200, _dictionary().as_bytes())
        if address.path != f"/xrpc/{NSID}":
            return _answer(404, {"error": "MethodNotImplemented"})
        asked = parse_qs(address.query)
        self.requests.append((time.monotonic(), asked))
        if self.refusal:
            return _answer(self.refusal[0], {"error": "Refused"}, self.refusal[1])
        if asked.keys() - _PARAMETERS:
            return _answer(400, {"error": "InvalidRequest"})
        if self.floor and "cursor" in asked and int(asked["cursor"][0]) < self.floor[0]:
            return _answer(400, {"error": "CursorTooOld", "message": f"floor {self.floor[0]}"})
        return None

    def _start(self, asked):
        """The place of the first event to send, and the notice that comes before it."""
        cursor = int(asked.get("cursor", [self.next_seq])[0])
        if cursor < TIMESTAMPS_FROM:
            place = bisect_left(self.events, cursor, key=lambda event: event.seq)
            return place, "FutureCursor" if cursor > self.next_seq else None
        if self.floor and cursor / 1e6 < self.floor[1]:
            return bisect_left(self.events, self.floor[0], key=lambda event: event.seq), "OutdatedCursor"
        return bisect_left(self.events, cursor / 1e6, key=lambda event: event.at), None

    def _stream(self, connection):
        asked = parse_qs(urlsplit(connection.request.path).query)
        packer = zstandard.ZstdCompressor(dict_data=_dictionary()) if "zstdDictionary" in asked else None

        def send(frame):
            connection.send(packer.compress(frame.encode()) if packer else frame)

        with self._changed:
            self._connections[connection] = "cut" if self.refusal else None
            place, notice = self._start(asked)
        with suppress(ConnectionClosed, OSError):
            if notice:
                send(message("info", name=notice))
            while (how := self._connections[connection]) in (None, "stall") and not connection.close_code:
                with self._changed:
                    if self._connections[connection] or place == len(self.events):
                        self._changed.wait(0.1)
                        continue
                event, place = self.events[place], place + 1
                in_collections = event.collection in (None, *asked.get("collections", [event.collection]))
                if in_collections and event.kind in asked.get("kinds", [event.kind]):
                    send(event.frame)
            if how == "cut":
                connection.socket.shutdown(socket.SHUT_RDWR)
            elif how != "close":
                send(json.dumps({"$type": "error", "error": how, "message": "made up"}))
        with self._changed:
            del self._connections[connection]
