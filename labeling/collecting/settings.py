"""What a user says about each kind of source. Making one checks it, and `asdict` gives JSON to store."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from labeling.corpus.options import Options
from labeling.errors import InputError

JETSTREAM = "wss://jetstream.us-east.bsky.network/xrpc"
MAX_HASHTAGS = 40
# The import's options that say how a file is read. The others would bring labels or filter twice.
FOLDER_OPTIONS = (
    *("text", "id", "time", "region", "author", "context"),
    *("dates", "time_zone", "sheet", "encoding", "separator"),
)


def origin(typed: str, secure: str, plain: str) -> str:
    """The scheme, host and port of an address as people type it."""
    typed = typed.strip()
    try:
        parts = urlsplit(typed if "://" in typed else f"{secure}://{typed}")
        port, host = parts.port, parts.hostname or ""
        host = f"[{host}]" if ":" in host else host.encode("idna").decode()
    except ValueError:
        host = ""
    # The address is not repeated, since it may hold a password.
    if not re.fullmatch(r"[\w.:\[\]-]+", host) or parts.scheme not in (secure, plain) or "@" in parts.netloc:
        raise InputError(f"Give the server's address as {secure}://HOST, with no name or password in it.")
    is_usual = port in (None, 443 if parts.scheme == secure else 80)
    return f"{parts.scheme}://{host}" + ("" if is_usual else f":{port}")


@dataclass
class Bluesky:
    address: str = JETSTREAM

    def __post_init__(self) -> None:
        self.address = origin(self.address, "wss", "ws") + "/xrpc"


@dataclass
class Mastodon:
    """The token is no setting: see `mastodon_server.token_for`."""

    server: str = ""
    hashtags: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.server = origin(self.server, "https", "http")
        typed = re.split(r"[\s,;#]+", " ".join(self.hashtags).lower())
        self.hashtags = list(dict.fromkeys(filter(None, typed)))
        if not 0 < len(self.hashtags) <= MAX_HASHTAGS:
            raise InputError(f"Name from 1 to {MAX_HASHTAGS} hashtags.")
        for tag in self.hashtags:
            if len(tag) > 100 or re.search(r"[^\w\x80-\U0010ffff]", tag):
                raise InputError(f'"{tag[:40]}" is no hashtag. Use letters, digits and _.')


@dataclass
class Folder:
    """`options` are an import's `FOLDER_OPTIONS`, as JSON, for files whose columns or dates need naming.

    Whoever sets `path` can read the server's files with it, so the caller decides who may.
    """

    path: str = ""
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if "\0" in self.path or not Path(self.path).is_absolute():
            raise InputError("Give the folder's whole path, such as /data/tweets.")
        if unknown := [name for name in self.options if name not in FOLDER_OPTIONS]:
            known = ", ".join(FOLDER_OPTIONS)
            raise InputError(f"There is no reading option “{unknown[0][:40]}”. There are: {known}.")
        Options.from_json(self.options)


Settings = Bluesky | Mastodon | Folder
KINDS: dict[str, type[Settings]] = {"bluesky": Bluesky, "mastodon": Mastodon, "folder": Folder}
