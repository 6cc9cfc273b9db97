"""What some records of an import say about the posts in others: deletions, edits and whole texts.

Such a record may come before or after its post, and in another file. So a platform's `look_ahead` first sees
every record in which its pattern `CHANGES` occurs, and tells a `Hindsight`.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from labeling.corpus.platforms.post import Record

SENT_AT = "sent at"
"""A row's key for when a stream sent it. A post that is sent again after its deletion stands."""


@dataclass
class Hindsight:
    _latest: dict[str, tuple[float, str | None]] = field(default_factory=dict)
    closed_accounts: set[str] = field(default_factory=set)
    whole_texts: dict[Any, list[Record]] = field(default_factory=lambda: defaultdict(list))
    owner: Record = field(default_factory=dict)

    def edited(self, post_id: Any, text: str | None, at: float) -> None:
        if at >= self._latest.get(str(post_id), (at, None))[0]:
            self._latest[str(post_id)] = at, text

    def deleted(self, post_id: Any, at: float = math.inf) -> None:
        self.edited(post_id, None, at)

    def changed_posts(self) -> dict[str, bool]:
        """By id, whether the post was deleted and not only edited."""
        return {post_id: text is None for post_id, (_, text) in self._latest.items()}

    def stands(self, row: Record) -> bool:
        """Whether this version of a post is its last."""
        sent_at = row.pop(SENT_AT, -math.inf)
        if self.closed_accounts and str(row["author_id"]) in self.closed_accounts:
            return False
        latest = self._latest.get(str(row["id"])) if self._latest else None
        return latest is None or sent_at > latest[0] or row["text"] == latest[1]
