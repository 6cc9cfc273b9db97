"""Read a watched file, or a piece of one, with the importer's own readers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from tempfile import TemporaryDirectory

from xxhash import xxh3_128_hexdigest

from labeling.collecting.changes import Changes
from labeling.collecting.filters import Filter
from labeling.collecting.pieces import Piece
from labeling.corpus.account import Account
from labeling.corpus.formats.json_records import look_ahead
from labeling.corpus.options import Options
from labeling.corpus.platforms import collected, jetstream, mastodon, twitter_v1, twitter_v2
from labeling.corpus.platforms.post import LINK, POST_ROLES, Record
from labeling.corpus.post_batch import Posts
from labeling.corpus.posts import PostReader
from labeling.corpus.rows import Source, Table
from labeling.corpus.tables import open_table, sources_of
from labeling.errors import InputError

_WITH_DELETIONS = (twitter_v1, twitter_v2, jetstream, mastodon)
_COPIED_ROLES = ("author", "author_id", "language", "reply", "region")


class FileReader:
    """`count` is the number of the file's posts so far, and `rejected` the reasons for rows left out."""

    def __init__(self, name: str, wanted: Filter, options: Options, zone: tzinfo, count: int = 0) -> None:
        self._name, self._wanted, self._options, self._zone = name, wanted, options, zone
        self.count = count
        self.rejected: list[str] = []

    def read_piece(self, piece: Piece, is_json: bool, changes: Changes) -> None:
        rows_in_head = 0
        if piece.head and not is_json:
            with self._as_source(piece.head) as source:
                for rows in open_table(source).batches():
                    rows_in_head = max([rows_in_head, *rows.numbers, *(each.row for each in rows.rejected)])
        with self._as_source(piece.head + piece.body) as source:
            if is_json:
                _note_deletions(source, changes)
            for posts in self._posts(open_table(source), rows_in_head):
                self._add(posts, changes)

    def read_whole(self, path: Path, skip: int) -> Iterator[Changes]:
        with sources_of([(path, self._name)], self._options) as sources:
            for table in map(open_table, sources):
                for posts in self._posts(table):
                    skipped = min(max(skip - self.count, 0), len(posts))
                    self.count += skipped
                    if posts[skipped:]:
                        self._add(posts[skipped:], changes := Changes())
                        yield changes

    @contextmanager
    def _as_source(self, data: bytes) -> Iterator[Source]:
        with TemporaryDirectory(prefix="tagvote-") as scratch:
            (path := Path(scratch, "piece")).write_bytes(data)
            with sources_of([(path, self._name)], self._options) as sources:
                yield sources[0]

    def _posts(self, table: Table, rows_in_head: int = 0) -> Iterator[list[Record]]:
        if not len(table.head):
            self.rejected += [each.reason for each in table.head.rejected if each.row > rows_in_head]
            return
        if table.format == "plain text":
            raise InputError(f"{self._name} is plain text, which may be notes. Save posts as CSV or JSON.")
        reader = PostReader(table, self._options, account := Account(), self._zone)
        reader.columns.time_is_guessed = False  # Posts that came without times would never get them.
        if not reader.columns.get("text"):
            raise InputError(f"{self._name} has no text column. Name it (--text).")
        if not (reader.columns.get("language") or self._wanted.speaks(())):
            raise InputError(
                f'{self._name} has no "lang" column, so it cannot be filtered by language alone.'
            )
        made_id = f"row-{table.source.digest[:10]}-"
        for posts in reader:
            rows = zip(posts.rows.numbers, _as_rows(posts, made_id), strict=True)
            yield [row for number, row in rows if number > rows_in_head]
        self.rejected += [reason for _, row, reason, _ in account.rejections if row > rows_in_head]

    def _add(self, posts: Sequence[Record], changes: Changes) -> None:
        mentions = self._wanted.mentions([post["text"] for post in posts])
        for post, passes in zip(posts, mentions, strict=True):
            self.count += 1
            if passes and self._wanted.speaks([post["language"]]):
                changes.add(collected.record(post | {"id": post["id"] or _lasting_id(post, self.count)}))
        changes.seen += len(posts)


def _lasting_id(post: Record, place: int) -> str:
    """The importer's own ids depend on the whole file, which may still grow."""
    where = "" if post["time"] and post["author"] else place
    return (
        "row-" + xxh3_128_hexdigest(f"{post['time']} {post['author']} {where} {post['text']}".encode())[:24]
    )


def _as_rows(posts: Posts, made_id: str) -> Iterator[Record]:
    others = posts.other_cells()
    others.pop(posts.columns.get("language") or "", None)
    author_ids = others.pop("author_id", None) if not posts.columns.get("author_id") else None
    columns: dict[str, Sequence[object]] = {
        f"{name} in the file" if name in POST_ROLES else name: cells for name, cells in others.items()
    }
    columns |= {
        role: posts.cells(role) for role in _COPIED_ROLES if role != "region" or posts.columns.get(role)
    }
    columns["author_id"] = author_ids or columns["author_id"]
    columns["id"] = ["" if each.startswith(made_id) else each for each in posts.ids]
    columns |= {"text": posts.texts, "time": posts.times, "context": posts.contexts}
    has_links = posts.columns.get("links")
    columns["links"] = posts.cells("links") if has_links else [" ".join(LINK.findall(t)) for t in posts.texts]
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _note_deletions(source: Source, changes: Changes) -> None:
    """A stream's notices also concern the posts of earlier pieces and files."""
    for platform in _WITH_DELETIONS:
        hindsight = look_ahead(platform, [source])
        for post_id, is_deleted in hindsight.changed_posts().items():
            (changes.delete if is_deleted else changes.replace)(post_id)
        for author_id in hindsight.closed_accounts:
            changes.close_account(author_id)
