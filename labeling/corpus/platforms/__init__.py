"""Platforms' JSON, recognised by content.

A platform is one module with `NAME`, `ROLES`, `recognises(record)` and `rows(record)`, which yields None for
a notice. One whose records can change other records' posts also has `CHANGES` and `look_ahead`: see
`hindsight.py`.
"""

from types import ModuleType

from labeling.corpus.platforms import (
    bluesky,
    collected,
    jetstream,
    label_studio,
    mastodon,
    reddit,
    snscrape,
    telegram,
    twitter_v1,
    twitter_v2,
    x_archive,
    youtube,
    zeeschuimer,
)
from labeling.corpus.platforms.post import Record

_PLATFORMS = (
    *(collected, x_archive, twitter_v1, twitter_v2, zeeschuimer, snscrape, bluesky, jetstream),
    *(mastodon, reddit, telegram, youtube, label_studio),
)


def find(record: Record) -> ModuleType | None:
    for platform in _PLATFORMS:
        if platform.recognises(record):
            return platform
    return None
