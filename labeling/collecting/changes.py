"""Turn events, in the order in which they happened, into a batch whose posts all stand."""

from collections.abc import KeysView

from labeling.collecting.events import Batch, Cursor
from labeling.corpus import limits
from labeling.corpus.platforms import collected
from labeling.corpus.platforms.post import Record, seconds
from labeling.corpus.post_batch import tidy

ODD_FIELDS = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)
"""What reading a malformed event raises."""


def _is_id(value: object) -> bool:
    return type(value) is str and 0 < len(value) <= limits.MAX_ID_LENGTH and value.isprintable()


def as_collected(row: Record) -> Record:
    """A platform's row, with its time as a number and its text as the importer will store it."""
    time = row["time"]
    time = seconds(time) if isinstance(time, str) else time
    (text,) = tidy([row["text"]])
    return collected.record(row | {"text": text, "time": None if time is None else int(time)})


class Changes:
    def __init__(self) -> None:
        self.seen = 0
        # By id and text. As in an import, two texts with one id are two posts: spreadsheets round ids.
        self._posts: dict[str, dict[str, Record]] = {}
        self._deleted: dict[str, None] = {}
        self._replaced: dict[str, None] = {}
        self._gone: dict[str, None] = {}

    @property
    def ids(self) -> KeysView[str]:
        return self._posts.keys()

    def add(self, post: Record) -> None:
        if not (_is_id(post["id"]) and 0 < len(post["text"]) <= limits.MAX_TEXT_LENGTH):
            return
        if post["id"] in self._deleted:  # Some apps edit a post by deleting it and making it again.
            del self._deleted[post["id"]]
            self._replaced[post["id"]] = None
        self._posts.setdefault(post["id"], {})[post["text"]] = post

    def delete(self, post_id: str) -> None:
        self._posts.pop(post_id, None)
        self._replaced.pop(post_id, None)
        self._deleted[post_id] = None

    def replace(self, post_id: str) -> None:
        """Before the new version is added, if it is."""
        self._posts.pop(post_id, None)
        self._replaced[post_id] = None

    def close_account(self, author_id: str) -> None:
        for post in self._standing():
            if post["author_id"] == author_id:
                self._posts.pop(post["id"], None)
        self._gone[author_id] = None

    def _standing(self) -> list[Record]:
        return [post for texts in self._posts.values() for post in texts.values()]

    def batch(self, cursor: Cursor | None, trouble: str | None) -> Batch:
        ids = (list(filter(_is_id, each)) for each in (self._deleted, self._replaced, self._gone))
        deleted, replaced, gone = ids
        return Batch(cursor, self._standing(), deleted, replaced, gone, [], self.seen, trouble)
