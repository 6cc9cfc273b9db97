"""Which files of a watched folder are new or changed, with a memory that does not grow with their number.

Files are taken in the order of their last change (ctime, which no program can set back), so one mark says
which are done. Moving a subfolder in changes none of its files, so subfolders are remembered, by short
digests, and a new one's files count as changed just after the mark.
"""

import os
import re
import time
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_64_digest

from labeling.collecting.events import Cursor

SETTLE_SECONDS = 5.0
"""The mark stays this far behind, since a file may change in a subfolder that has just been listed."""
_DATA = re.compile(
    r"(?i)(.*\.(?:csv|tsv|tab|txt|jsonl?|ndjson|parquet|xls[xm]?|ods|zip))([._-]\d[\dT:_.-]*)?(\.(gz|bz2|xz|zst))?"
)
_SKIPPED = re.compile(r"(?i)[._~#]|(readme|licen[cs]e)\b|lost\+found$")
_DIGEST_LENGTH = 8

Place = tuple[int, int, str]
"""When a file arrived or changed, when it was written, and its name."""


class File(NamedTuple):
    place: Place
    path: Path
    digest: str
    size: int

    @property
    def name(self) -> str:
        """Without the number of a rotation or the ending of gzip, which would hide its format."""
        return _DATA.sub(r"\1", self.place[2])

    @property
    def quiet_for(self) -> float:
        return time.time() - self.place[1] / 1e9


def _digest(name: str) -> str:
    return b64encode(xxh3_64_digest(os.fsencode(name))).decode()[:_DIGEST_LENGTH]


def _unpacked(digests: str) -> Iterable[str]:
    return (digests[at : at + _DIGEST_LENGTH] for at in range(0, len(digests), _DIGEST_LENGTH))


class Listing:
    def __init__(self, root: str, cursor: Cursor) -> None:
        self._root = str(Path(root))
        self._mark: Place = tuple(cursor.get("mark", (0, 0, "")))
        self._folders: list[list] = cursor.get("folders", [])  # when they arrived, and their digests
        self.unfinished = set(_unpacked(cursor.get("unfinished", "")))
        """Files that are listed until they are done, though the mark has passed them."""
        self.troubles: list[str] = []
        self._settled = 0

    @property
    def cursor(self) -> Cursor:
        return {"mark": list(self._mark), "folders": self._folders, "unfinished": "".join(self.unfinished)}

    def visited(self, file: File) -> None:
        """To be called for every listed file, in order."""
        if file.place[0] <= self._settled:
            self._mark = max(self._mark, file.place)

    def changed_files(self) -> list[File]:
        self._settled = time.time_ns() - int(SETTLE_SECONDS * 1e9)
        if self._mark[0] > time.time_ns():  # The clock was set back.
            self._mark = (self._settled - 3600 * 10**9, 0, "")
        known = {digest: since for since, digests in self._folders for digest in _unpacked(digests)}
        found: dict[str, int] = {}
        files: list[File] = []
        folders, self.troubles = [self._root], []
        while folders:
            try:
                digest = _digest(f"{(folder := folders.pop())} {Path(folder).stat().st_ino}")
                since = known.get(digest, self._mark[0] + 1)
                files += self._files_in(folder, since, folders)
                found[digest] = since if since >= self._mark[0] else 0
            except OSError as error:
                self.troubles.append(f"The folder {_printable(folder)} cannot be read: {error.strerror}.")
        if not found:  # When its disk is back, the folder goes on from where it was.
            return []
        self.unfinished &= {file.digest for file in files}
        grouped = defaultdict(list)
        for digest, since in found.items():
            grouped[since].append(digest)
        self._folders = [[since, "".join(sorted(digests))] for since, digests in sorted(grouped.items())]
        return sorted(files)

    def _files_in(self, folder: str, since: int, folders: list[str]) -> list[File]:
        """Links are not followed, since they may lead out of the folder."""
        files = []
        with os.scandir(folder) as entries:
            for entry in entries:
                if _SKIPPED.match(entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif _DATA.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                    with suppress(FileNotFoundError):
                        stat = entry.stat()
                        name = _printable(entry.path[len(self._root) :].lstrip(os.sep))
                        place = max(stat.st_ctime_ns, since), min(stat.st_mtime_ns, stat.st_ctime_ns), name
                        if place > self._mark or (self.unfinished and _digest(entry.path) in self.unfinished):
                            files.append(File(place, Path(entry.path), _digest(entry.path), stat.st_size))
        return files


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()
