"""Calls to one Mastodon server, through Mastodon.py: the token, the rate limit, and errors as sentences."""

import os
import queue
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

import mastodon
import orjson
import requests
from mastodon.errors import MastodonWarning

from labeling.collecting import waiting
from labeling.collecting.settings import origin
from labeling.corpus.platforms.post import Record
from labeling.errors import InputError

TOKEN, TOKEN_HOSTS = "TAGVOTE_MASTODON_TOKEN", "TAGVOTE_MASTODON_SERVER"
TAGS_A_REQUEST, STATUSES_A_PAGE, IDS_A_REQUEST = 4, 40, 20
TIMEOUT_SECONDS = 30.0
_LONGEST_WAIT_SECONDS = 3600
_GONE = object()


class Trouble(Exception):
    """A call failed. The message is for the user, and never holds the token."""


def token_for(server: str) -> tuple[str | None, set[str]]:
    """The token, and the hosts that may be called. Only the environment says who gets the token, so that
    nobody can fetch it by setting up a source on a server of their own.
    """
    with suppress(InputError):
        named = os.environ.get(TOKEN_HOSTS, "").replace(",", " ").split()
        hosts = {origin(host, "https", "http") for host in named}
        if server in hosts:
            return "".join(os.environ.get(TOKEN, "").split()) or None, hosts
    return None, {server}


class _Session(requests.Session):
    """A server names its own streaming host, and may redirect. Neither takes a call anywhere else."""

    def __init__(self, hosts: set[str]) -> None:
        super().__init__()
        self._hosts = hosts

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        if (host := origin(request.url or "", "https", "http")) not in self._hosts:
            raise Trouble(f"The server points to {host}, which is not named in {TOKEN_HOSTS}.")
        return super().send(request, **options)


def _plain(value: Any) -> Any:
    """The client's objects as the JSON that they were made of, which is what the importer reads."""
    return orjson.loads(orjson.dumps(value, default=str))


class Server:
    def __init__(self, address: str) -> None:
        self.address = address
        self._token, hosts = token_for(address)
        self._session = _Session(hosts)
        self._client = mastodon.Mastodon(
            api_base_url=address,
            access_token=self._token,
            ratelimit_method="throw",
            request_timeout=TIMEOUT_SECONDS,
            session=self._session,
            user_agent="Tagvote",
        )
        self._closed = threading.Event()
        self._stream_troubles: dict[str, str] = {}
        self.streamed: queue.SimpleQueue[Record | str] = queue.SimpleQueue()
        """Edited statuses, and the ids of deleted ones."""
        # What the client warns of, the feed shows as its trouble.
        warnings.filterwarnings("ignore", category=MastodonWarning)

    def wait_to_keep(self, share: float) -> float:
        """The seconds until a call leaves this share of the rate limit unused."""
        client = self._client
        if client.ratelimit_remaining > share * client.ratelimit_limit or not client.ratelimit_reset:
            return 0
        wait = client.ratelimit_reset - time.time()
        return wait if 0 < wait < _LONGEST_WAIT_SECONDS else 0

    def page(self, tags: Sequence[str], after: int, before: int | None) -> list[Record]:
        """The oldest statuses after an id. The client has no argument for several hashtags."""
        name = f"tag/{quote(tags[0])}?{urlencode({'any[]': tags[1:]}, doseq=True)}"
        return self._listed(partial(self._client.timeline, name, before, after, limit=STATUSES_A_PAGE))

    def statuses(self, ids: Sequence[str]) -> list[Record]:
        """Those that are still there. Servers before 4.3 give none."""
        return self._listed(partial(self._client.statuses, list(ids)), if_missing=[])

    def status(self, post_id: str) -> Record | None:
        """None if Mastodon itself says that it is gone."""
        status = self._call(partial(self._client.status, post_id), if_missing=_GONE)
        if status is _GONE:
            return None
        if not (isinstance(status, dict) and status.get("id") == post_id):
            raise self._not_mastodon()
        return status

    def withheld(self) -> str | None:
        """A server that has turned its hashtag feeds off answers with empty lists, and says so only here."""
        instance = self._call(self._client.instance_v2, if_missing={})
        open_to = ("public", "authenticated") if self._token else ("public",)
        with suppress(LookupError, TypeError):
            access = instance["configuration"]["timelines_access"]["hashtag_feeds"]
            if shut := [whose for whose in ("local", "remote") if access[whose] not in open_to]:
                posts = f"the {' and '.join(shut)} posts of its hashtag feeds"
                if all(access[whose] == "authenticated" for whose in shut):
                    return f"{self.address} gives {posts} only with a token. Set {TOKEN} and {TOKEN_HOSTS}."
                return f"{self.address} has turned off {posts}. Choose another server."
        return None

    def _listed(self, call: Callable[[], Any], if_missing: Any = None) -> list[Record]:
        statuses = self._call(call, if_missing)
        if not isinstance(statuses, list):
            raise self._not_mastodon()
        usable = [each for each in statuses if isinstance(each, dict) and str(each.get("id")).isdecimal()]
        if statuses and not usable:
            raise self._not_mastodon()
        return usable

    def _not_mastodon(self) -> Trouble:
        return Trouble(f"{self.address} does not answer as a Mastodon server does.")

    def _call(self, call: Callable[[], Any], if_missing: Any = None) -> Any:
        try:
            return _plain(call())
        except mastodon.MastodonNotFoundError as error:
            # These are the client's words for a 404 that is not JSON, such as a proxy's.
            if if_missing is None or (if_missing is _GONE and error.args[-1] == "Endpoint not found."):
                raise self._not_mastodon() from None
            return if_missing
        except Exception as error:
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> Trouble:
        """The error's own words are left out: they may repeat a request's header."""
        status = error.args[1] if isinstance(error, mastodon.MastodonAPIError) and error.args[1:] else None
        if isinstance(own := error.__context__ or error, Trouble):
            return own
        if isinstance(error, mastodon.MastodonRatelimitError):
            return Trouble(f"{self.address} limits how often to ask (429). Waiting.")
        if status in (401, 403, 422) and self._token:
            return Trouble(f"{self.address} refuses the token in {TOKEN} ({status}). It needs read:statuses.")
        if status in (401, 422):
            return Trouble(f"{self.address} asks for a token ({status}). Set {TOKEN} and {TOKEN_HOSTS}.")
        if isinstance(status, int):
            return Trouble(f"{self.address} answers with error {status}. Trying again.")
        if isinstance(error, OSError):
            cause = type(error.__context__ or error).__name__
            return Trouble(f"{self.address} cannot be reached ({cause}). Trying again.")
        return self._not_mastodon()

    def listen(self, tags: Sequence[str]) -> None:
        """Streams need a token, and take one hashtag each."""
        for tag in tags if self._token else ():
            waiting.in_background(partial(self._listen, tag))

    @property
    def stream_trouble(self) -> str | None:
        causes = list(self._stream_troubles.values())
        return f"Deletions arrive late, because the stream is down. {causes[0]}" if causes else None

    def _listen(self, tag: str) -> None:
        failures = 0

        def heard(name: str | None = None, payload: Any = None) -> None:
            nonlocal failures
            if self._closed.is_set():
                raise Trouble("Closed.")
            failures = 0
            self._stream_troubles.pop(tag, None)
            if name in ("delete", "status.update"):
                self.streamed.put(str(payload) if name == "delete" else _plain(payload))

        while not self._closed.is_set():
            try:
                self._client.stream_hashtag(quote(tag), _Listener(heard), timeout=2 * TIMEOUT_SECONDS)
            except Exception as error:
                self._stream_troubles[tag] = str(self._explained(error))
            failures += 1
            self._closed.wait(waiting.retry_delay(failures))

    def close(self) -> None:
        """A stream ends at its next heartbeat."""
        self._closed.set()
        self._session.close()


class _Listener(mastodon.StreamListener):
    def __init__(self, heard: Callable[..., None]) -> None:
        self._heard = heard

    def on_any_event(self, name: str, data: Any = None, for_stream: Any = None) -> None:
        self._heard(name, data)

    def handle_heartbeat(self) -> None:
        self._heard()
