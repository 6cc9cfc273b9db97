"""What a feed gives its caller, and what it asks of it."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from labeling.corpus.platforms.post import Record

Cursor = dict[str, Any]
"""Where a feed stands, as JSON. Only the feed reads it."""


class Gap(NamedTuple):
    """A time whose posts are missing, in Unix seconds."""

    start: int
    end: int
    reason: str


@dataclass
class Batch:
    """What happened since the batch before. Store it together with its cursor, or not at all.

    Apply `deleted`, `replaced` and `gone` to the posts of earlier batches, and then add `posts`, which all
    stand. The three may name posts and accounts that were never collected.
    """

    cursor: Cursor | None
    posts: list[Record] = field(default_factory=list)
    """Those that passed the filter, from every kind of source, the folder too. Written as JSON lines, they
    are a file that the importer reads with no options. Each has `id`, `text`, `time` (Unix seconds, or
    None), `author` and `author_id`."""
    deleted: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    """Ids of edited posts. The new version is in `posts` under the same id, if it passes the filter. Its
    text may be the same as before."""
    gone: list[str] = field(default_factory=list)
    """The `author_id` of accounts that were deleted, deactivated or taken down."""
    gaps: list[Gap] = field(default_factory=list)
    seen: int = 0
    """Events read, whether or not they passed."""
    trouble: str | None = None
    """What is wrong now, in a sentence. Every batch repeats it until it is over."""


Feed = Generator[Batch, None, None]
"""Endless. It gives a batch about once a second, also when nothing came, and tries again by itself after a
failure. Closing it ends its connections."""


class Held(Protocol):
    """The posts of this source that the caller has stored and not deleted, up to the last batch.

    Mastodon asks its server again about them, to learn of deletions and edits. The methods are called
    between batches, in the caller's thread, a few times a second at most.
    """

    def ids_after(self, post_id: str, limit: int) -> Sequence[str]:
        """The next ids, in any fixed order. "" comes before all, and `post_id` may be gone by now."""

    def texts(self, ids: Sequence[str]) -> Mapping[str, str]:
        """The texts of those among `ids` that are held."""
