"""Open a feed. The services' clients are loaded only here, and only when needed."""

from datetime import UTC, tzinfo
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from labeling.collecting.events import Cursor, Feed, Held
from labeling.collecting.filters import Filter
from labeling.collecting.settings import Bluesky, Folder, Mastodon, Settings
from labeling.errors import InputError

_CLIENTS = {Bluesky: "atproto", Mastodon: "mastodon"}


def check(settings: Settings) -> None:
    """Refuses a source that cannot run on this machine. It calls no service."""
    if isinstance(settings, Folder):
        if not Path(settings.path).is_dir():
            raise InputError(f"There is no folder {settings.path}.")
    elif not find_spec(_CLIENTS[type(settings)]):
        raise InputError(f"{type(settings).__name__} needs its client: pip install '.[collect]'")


def open_feed(
    settings: Settings, wanted: Filter, cursor: Cursor | None, held: Held, zone: tzinfo = UTC
) -> Feed:
    """Without a cursor, the services start now and a folder starts with all that is in it.

    A cursor stays good when the filter or the settings change. `zone` is for files whose times name none.
    """
    if isinstance(settings, Folder):
        return import_module("labeling.collecting.folder").follow(settings, wanted, cursor, zone)
    check(settings)
    if isinstance(settings, Bluesky):
        return import_module("labeling.collecting.bluesky").follow(settings, wanted, cursor)
    return import_module("labeling.collecting.mastodon").follow(settings, wanted, cursor, held)
