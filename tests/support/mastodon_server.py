"""A stand-in for a Mastodon server on loopback, after its documentation of timelines, streams and limits.

with MastodonServer() as server:
    settings = Mastodon(server.address, ["vote"])
    post_id = server.post("Vega will win #vote")  # after the feed has started, since it starts "now"
    server.delete(post_id)
"""

import html
import json
import queue
import re
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qs, unquote, urlsplit

TAGS_A_REQUEST, STATUSES_A_PAGE, IDS_A_REQUEST = 4, 40, 20


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class MastodonServer:
    def __init__(self):
        self.statuses, self.known_tags = {}, set()
        self.requests = []  # the path, the parameters, the Authorization header and the answer's status
        self.access = {"local": "public", "remote": "public"}  # or authenticated, or disabled
        self.token = None
        self.refusal = None  # a status, a body and headers that every request gets
        self.has_batches = True  # as since Mastodon 4.3
        self.limit, self.period, self._used, self._reset = 300, 300, 0, 0
        self.listeners, self._numbers = [], count(1)
        self.answering = threading.Event()
        self.answering.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"site": self}))
        self.address = f"http://127.0.0.1:{self._server.server_port}"
        self.streaming = self.address.replace("http", "ws")

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        for _, events in self.listeners:
            events.put(None)
        self._server.shutdown()
        self._server.server_close()

    def post(self, text, author="madeup", language="en", at=None, **fields):
        """Returns the status's id. With an earlier `at`, it is one that another server passed on late."""
        at = at or time.time()
        post_id = str(int(at * 1000) << 16 | next(self._numbers) % 65536)
        home = f"https://example.org/users/{author}"
        status = {"id": post_id, "uri": f"{home}/statuses/{post_id}", "created_at": iso(at)}
        status |= {"account": {"id": "7", "acct": author, "username": author, "uri": home}}
        status |= {"language": language, "visibility": "public", "spoiler_text": "", "edited_at": None}
        self.statuses[post_id] = status | self._content(text) | fields
        self._publish("update", self.statuses[post_id])
        return post_id

    def edit(self, post_id, text):
        self.statuses[post_id] = (
            self.statuses[post_id] | self._content(text) | {"edited_at": iso(time.time())}
        )
        self._publish("status.update", self.statuses[post_id])

    def delete(self, post_id):
        self._publish("delete", self.statuses.pop(post_id))

    def _content(self, text):
        tags = [tag.lower() for tag in re.findall(r"#(\w+)", text)]
        self.known_tags.update(tags)
        link = r'<a href="https://example.org/tags/\1" class="mention hashtag">#<span>\1</span></a>'
        content = re.sub(r"#(\w+)", link, html.escape(text, quote=False)).replace("\n", "<br />")
        return {"content": f"<p>{content}</p>", "tags": [{"name": tag} for tag in tags]}

    def _publish(self, event, status):
        data = status["id"] if event == "delete" else json.dumps(status)
        for tag, events in self.listeners:
            if {"name": tag} in status["tags"]:
                events.put(f"event: {event}\ndata: {data}\n\n")

    def count_request(self):
        if time.time() >= self._reset:
            self._used, self._reset = 0, time.time() + self.period
        self._used += 1
        left = {"Limit": self.limit, "Remaining": max(self.limit - self._used, 0), "Reset": iso(self._reset)}
        return self._used <= self.limit, {f"X-RateLimit-{name}": value for name, value in left.items()}

    def answer(self, path, asked, signed_in):
        if path == "/api/v2/instance":
            settings = {"urls": {"streaming": self.streaming}}
            settings["timelines_access"] = {"hashtag_feeds": self.access}
            return 200, {"version": "4.5.0", "configuration": settings}
        if path == "/api/v1/instance":
            return 200, {"version": "4.5.0", "urls": {"streaming_api": self.streaming}}
        if path.startswith("/api/v1/timelines/tag/"):
            return self._timeline(path.rpartition("/")[2], asked, signed_in)
        if path == "/api/v1/statuses" and self.has_batches:
            if len(asked["id[]"]) > IDS_A_REQUEST:
                return 422, {"error": "Too many ids"}
            return 200, [self.statuses[each] for each in asked["id[]"] if each in self.statuses]
        status = self.statuses.get(path.removeprefix("/api/v1/statuses/"))
        return (200, status) if status else (404, {"error": "Record not found"})

    def _timeline(self, tag, asked, signed_in):
        if "public" not in self.access.values() and "authenticated" in self.access.values() and not signed_in:
            return 401, {"error": "This method requires an authenticated user"}
        # A hashtag that the server has never seen gives nothing, whatever the others have.
        if set(self.access.values()) == {"disabled"} or tag not in self.known_tags:
            return 200, []
        tags = [tag, *asked.get("any[]", [])][:TAGS_A_REQUEST]
        low, high = int(asked.get("min_id", [0])[0]), int(asked.get("max_id", [1 << 63])[0])
        found = [
            status
            for number, status in sorted((int(key), each) for key, each in list(self.statuses.items()))
            if low < number < high and any(each["name"] in tags for each in status["tags"])
        ]
        limit = min(int(asked.get("limit", [20])[0]), STATUSES_A_PAGE)
        return 200, (found[:limit] if "min_id" in asked else found[-limit:])[::-1]


class _Handler(BaseHTTPRequestHandler):
    site: MastodonServer

    def log_message(self, *_):
        pass

    def do_GET(self):
        site, address, given = self.site, urlsplit(self.path), self.headers.get("Authorization")
        path, asked = unquote(address.path).rstrip("/"), parse_qs(address.query)
        site.answering.wait()
        is_stream = path == "/api/v1/streaming/hashtag"
        allowed, headers = (True, {}) if is_stream else site.count_request()
        if site.refusal:
            status, body, headers = site.refusal
        elif not allowed:
            status, body = 429, {"error": "Too many requests"}
        elif (given or is_stream) and given != f"Bearer {site.token}":
            status, body = 401, {"error": "The access token is invalid"}
        else:
            status, body = (200, None) if is_stream else site.answer(path, asked, bool(given))
        site.requests.append((path, asked, given, status))
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.send_header("Content-Type", "text/event-stream" if body is None else "application/json")
            self.end_headers()
            if body is None:
                self._stream(asked["tag"][0])
            else:
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def _stream(self, tag):
        listener = tag, queue.SimpleQueue()
        self.site.listeners.append(listener)
        try:
            event = ":)\n"
            while event:
                self.wfile.write(event.encode())
                try:
                    event = listener[1].get(timeout=0.1)
                except queue.Empty:
                    event = ":thump\n"
        finally:
            self.site.listeners.remove(listener)
