"""Which sources a coordinator may collect from. The environment decides; an administrator may name any."""

import os
from contextlib import suppress
from dataclasses import asdict

from labeling.collecting.settings import Bluesky, Folder, Mastodon, Settings, origin
from labeling.errors import InputError
from webapp.errors import Forbidden


def place_of(settings: Settings) -> str:
    """The address or path that it reads."""
    return next(iter(asdict(settings).values()))


def offered() -> dict[str, list[str]]:
    """Addresses and paths, by kind."""
    found: dict[str, list[str]] = {"bluesky": [], "mastodon": [], "folder": []}
    for entry in map(str.strip, os.environ.get("TAGVOTE_SOURCES", "").split(",")):
        with suppress(InputError):  # An entry that names nothing offers nothing.
            if entry == "bluesky" or entry.startswith(("ws://", "wss://")):
                found["bluesky"].append((Bluesky() if entry == "bluesky" else Bluesky(entry)).address)
            elif entry.startswith("/"):
                found["folder"].append(os.path.normpath(entry))
            else:
                found["mastodon"].append(origin(entry, "https", "http"))
    return found


def check(settings: Settings) -> None:
    """For anybody but an administrator."""
    kind = {Bluesky: "bluesky", Mastodon: "mastodon", Folder: "folder"}[type(settings)]
    if place_of(settings) not in offered()[kind]:
        raise Forbidden(
            "Only an administrator can name a service or a folder to collect from. "
            "They can offer some to all coordinators, in TAGVOTE_SOURCES."
        )
