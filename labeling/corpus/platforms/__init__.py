"""Platforms' JSON, recognised by content.

A platform is one module with `NAME`, `ROLES`, `recognises(record)` and `rows(record)`.
"""

from types import ModuleType

from labeling.corpus.platforms import bluesky, label_studio, mastodon, snscrape, twitter_v1, twitter_v2
from labeling.corpus.platforms.post import Record

_PLATFORMS = (twitter_v1, twitter_v2, snscrape, bluesky, mastodon, label_studio)
_NOTICES = frozenset(
    "delete limit scrub_geo status_withheld user_withheld disconnect warning errors info friends".split()  # noqa: SIM905
)


def find(record: Record) -> ModuleType | None:
    for platform in _PLATFORMS:
        if platform.recognises(record):
            return platform
    return None


def is_notice(record: Record) -> bool:
    """A stream's message about itself, such as a deletion or a rate limit."""
    return 0 < len(record) <= 2 and not _NOTICES.isdisjoint(record) and not {"text", "data"} & record.keys()
