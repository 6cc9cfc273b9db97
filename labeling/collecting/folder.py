"""The posts in a folder that another collector writes to. `listing` finds the files, `pieces` what is new in
them, and `file_posts` reads and filters that.
"""

import re
import threading
import time
import zlib
from collections.abc import Generator, Iterator
from concurrent.futures import wait
from datetime import tzinfo
from functools import partial
from typing import NamedTuple

from labeling.collecting import waiting
from labeling.collecting.changes import Changes
from labeling.collecting.events import Batch, Cursor, Feed
from labeling.collecting.file_posts import FileReader
from labeling.collecting.filters import Filter
from labeling.collecting.listing import File, Listing, Place
from labeling.collecting.pieces import Bookmark, Content
from labeling.collecting.settings import FOLDER_OPTIONS, Folder
from labeling.corpus.options import Options
from labeling.corpus.rows import SEPARATORS
from labeling.errors import InputError

LOOK_SECONDS = 2.0
WRITTEN_SECONDS = 5.0
"""A file that can only be read whole is tried after this long without a change."""
QUIET_SECONDS = 60.0
"""After this long, a last row needs no line break, and a file that cannot be read is said to be bad."""
BOOKMARKS = 200
_RETRY_SECONDS = 600.0
_NOTE_SECONDS = 3600.0
REST = 20
"""Listing, and finding the place in a gzip file, are followed by a rest this many times as long."""
_ALL_POSTS = -1
_OPTION = "|".join(FOLDER_OPTIONS).replace("_", "-")
_FLAG = re.compile(rf"--({_OPTION})(?: ([^\s(),]+))?(?=[\s),])")


class _Visit(NamedTuple):
    place: Place
    size: int
    again_at: float
    """If the file stays as it is."""
    not_before: float
    """If it changes."""


class _Watcher:
    def __init__(self, settings: Folder, wanted: Filter, cursor: Cursor, zone: tzinfo) -> None:
        self._options = Options.from_json(settings.options)
        self._reader = partial(FileReader, wanted=wanted, options=self._options, zone=zone)
        self._listing = Listing(settings.path, cursor)
        # The files that were read last come last. Each is named by the digest of the path that it had then.
        self._bookmarks = [(digest, Bookmark(*values)) for digest, *values in cursor.get("bookmarks", ())]
        self._visits: dict[str, _Visit] = {}
        self._bad: dict[str, str] = {}
        self._note, self._noted_at = "", 0.0
        self.stopped = threading.Event()

    def batches(self) -> Generator[Batch, None, None]:
        while not self.stopped.is_set():
            began = time.monotonic()
            files = self._listing.changed_files()
            rest = max(LOOK_SECONDS, REST * (time.monotonic() - began))
            listed = {file.digest for file in files}
            self._visits = {digest: visit for digest, visit in self._visits.items() if digest in listed}
            self._bad = {digest: cause for digest, cause in self._bad.items() if digest in listed}
            for file in files:
                last = self._visits.get(file.digest)
                is_changed = not last or (last.place, last.size) != (file.place, file.size)
                if not last or time.monotonic() >= (last.not_before if is_changed else last.again_at):
                    yield from map(self._batch, self._visit(file))
                elif is_changed:
                    self._listing.unfinished.add(file.digest)
                self._listing.visited(file)
            yield self._batch(Changes())
            self.stopped.wait(began + min(rest, _RETRY_SECONDS) - time.monotonic())

    def _batch(self, changes: Changes) -> Batch:
        troubles = [*self._listing.troubles, *self._bad.values()]
        if len(troubles) > 1:
            troubles[0] += f" {len(troubles) - 1:,} more cannot be read."
        if self._note and time.monotonic() - self._noted_at < _NOTE_SECONDS:
            troubles.append(self._note)
        bookmarks = [[digest, *bookmark[:-1], list(bookmark.unsure)] for digest, bookmark in self._bookmarks]
        return changes.batch(self._listing.cursor | {"bookmarks": bookmarks}, next(iter(troubles), None))

    def _visit(self, file: File) -> Iterator[Changes]:
        self._bad.pop(file.digest, None)
        began, searched, is_quiet = time.monotonic(), 0.0, file.quiet_for >= QUIET_SECONDS
        again: float | None = _RETRY_SECONDS if is_quiet else QUIET_SECONDS - file.quiet_for
        has_lines = False
        try:
            with file.path.open("rb") as opened:
                content = Content(file.path, file.name, opened, SEPARATORS.get(self._options.separator or ""))
                bookmark, may_be_copy = content.find([each for _, each in self._bookmarks])
                searched, has_lines = time.monotonic() - began, content.has_lines
                if may_be_copy and not is_quiet:
                    pass
                elif content.has_lines:
                    again = yield from self._read_lines(file, content, bookmark, is_quiet, again)
                elif file.quiet_for < WRITTEN_SECONDS:
                    again = WRITTEN_SECONDS - file.quiet_for
                else:
                    yield from self._read_whole(file, content, bookmark)
                    again = None
                if content.is_cut_short:
                    raise EOFError
        except FileNotFoundError:
            pass  # It was renamed, and is listed anew.
        except Exception as error:
            again = _RETRY_SECONDS if is_quiet else QUIET_SECONDS - file.quiet_for
            # Whole lines do not get better by waiting, and a stream's file is never quiet.
            if is_quiet or (has_lines and isinstance(error, InputError)):
                self._bad[file.digest] = _explained(error, file)
        (self._listing.unfinished.discard if again is None else self._listing.unfinished.add)(file.digest)
        again_at = time.monotonic() + (float("inf") if again is None else again)
        self._visits[file.digest] = _Visit(file.place, file.size, again_at, began + REST * searched)

    def _read_lines(
        self, file: File, content: Content, bookmark: Bookmark, is_quiet: bool, until_quiet: float | None
    ) -> Generator[Changes, None, float | None]:
        for piece, reached in content.pieces(bookmark):
            if not piece.is_whole and not is_quiet:
                return until_quiet
            reader, changes = self._reader(file.name, count=bookmark.posts), Changes()
            for post_id in bookmark.unsure:
                changes.replace(post_id)
            reader.read_piece(piece, content.is_json_lines, changes)
            if piece.is_whole:
                reached = reached._replace(posts=reader.count)
            else:
                reached = reached._replace(posts=bookmark.posts, unsure=list(changes.ids))
            bookmark = self._move(file, bookmark, reached, reader)
            yield changes
        return None

    def _read_whole(self, file: File, content: Content, bookmark: Bookmark) -> Iterator[Changes]:
        end = content.at_end()
        skip = bookmark.posts if bookmark.length == end.length else 0
        if skip != _ALL_POSTS:
            reader = self._reader(file.name)
            for changes in reader.read_whole(file.path, skip):
                bookmark = self._move(file, bookmark, end._replace(posts=reader.count), reader)
                yield changes
            self._move(file, bookmark, end._replace(posts=_ALL_POSTS), reader)

    def _move(self, file: File, old: Bookmark, new: Bookmark, reader: FileReader) -> Bookmark:
        """Another file's bookmark stays, since this one may only begin alike."""
        kept = [each for each in self._bookmarks if each != (file.digest, old)]
        self._bookmarks = [*kept, (file.digest, new)][-BOOKMARKS:]
        if reader.rejected:
            cause = _with_options(reader.rejected[0])
            self._note = f"Rows of {file.name} were left out: {len(reader.rejected):,}. {cause}"
            self._noted_at = time.monotonic()
        return new


def _with_options(message: str) -> str:
    """The importer names its own flags, which a collector takes as options."""
    reworded, found = _FLAG.subn(lambda flag: f"{flag[1].replace('-', '_')}={flag[2] or '…'}", message)
    return f"{reworded} Set that in the collector's reading options (--read)." if found else message


def _explained(error: Exception, file: File) -> str:
    if isinstance(error, InputError):
        return _with_options(str(error) if file.name in str(error) else f"{file.place[2]}: {error}")
    if isinstance(error, EOFError | zlib.error):
        return f"{file.place[2]} is a damaged or incomplete gzip file."
    return f"{file.place[2]} cannot be read: {getattr(error, 'strerror', None) or repr(error)[:200]}."


def follow(settings: Folder, wanted: Filter, cursor: Cursor | None, zone: tzinfo) -> Feed:
    watcher = _Watcher(settings, wanted, cursor or {}, zone)
    batches, last = watcher.batches(), Batch(cursor)
    try:
        while True:
            coming = waiting.in_background(partial(next, batches))
            while not wait([coming], waiting.BEAT_SECONDS).done:
                yield Batch(last.cursor, trouble=last.trouble)
            yield (last := coming.result())
    finally:
        watcher.stopped.set()
        coming.add_done_callback(lambda _: batches.close())
