"""Hashes of what was erased, by which copies are known: those that are stored, and those in a later file."""

import re
import secrets
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from labeling.arrays import Flags
from labeling.corpus.copies import essence
from labeling.corpus.hashes import Hashes, combine, hash_texts
from labeling.corpus.post_batch import Posts
from training.archives import pack, unpack
from webapp.corpus.authorship import id_heading, name_key, usable_id
from webapp.db import blobs
from webapp.db.database import writing
from webapp.db.tables.projects import Project

IN_PLACE = "[erased]"
RETWEET_OF = "retweet_of"
_FOLDER = "erased/"
_RETWEET = re.compile(r"\bRT\s*@(\w+(?:[.@-]\w+)*)", re.IGNORECASE)
_WORD = re.compile(r"\w+(?:[.@-]\w+)*")
# The headings of columns that tell of another post or its author.
_OF_ANOTHER = re.compile(r"quot|retweet|repost|reblog|repl|parent|original|mention|^rt[\W_]", re.IGNORECASE)
_MOST_PIECES = 30
# Each erasure adds a blob, and each import reads them all.
_MOST_BLOBS = 50


class Erased:
    """Its kinds are an author's "id" and "name", a "lone name" that had no id, and a "post", its "post id"
    and its "text"."""

    def __init__(self) -> None:
        self._hashes: dict[str, set[int]] = defaultdict(set)

    @classmethod
    def of(cls, project: Project) -> "Erased | None":
        erased = cls()
        for name in blobs.names(project.id, _FOLDER):
            for kind, hashes in unpack(blobs.get(project.id, name)).items():
                erased._hashes[kind].update(hashes.tolist())
        return erased if erased._hashes else None

    def save(self, project: Project) -> None:
        """Add these to the project's. Only the holder of the corpus mutex may."""
        names = blobs.names(project.id, _FOLDER)
        if len(names) < _MOST_BLOBS or not (merged := Erased.of(project)):
            self._replace(project, [])
            return
        for kind, hashes in self._hashes.items():
            merged._hashes[kind] |= hashes
        merged._replace(project, names)

    @classmethod
    def readmit(cls, project: Project, fingerprints: Hashes) -> None:
        """For posts that were edited back to an erased wording."""
        wanted, erased = set(map(_hash, fingerprints.tolist())), cls.of(project)
        if erased and wanted & erased._hashes["post"]:
            erased._hashes["post"] -= wanted
            erased._replace(project, blobs.names(project.id, _FOLDER))

    def _replace(self, project: Project, names: Sequence[str]) -> None:
        arrays = {kind: np.fromiter(hashes, np.uint64) for kind, hashes in self._hashes.items()}
        with writing(background=True, keep_loaded=True):
            blobs.put(project.id, _FOLDER + secrets.token_hex(8), pack(arrays))
            for name in names:
                blobs.delete(project.id, name)

    def add_hashed(self, kind: str, hashes: Hashes) -> None:
        """Values as `hash_texts` has hashed them."""
        self._hashes[kind].update(hashes.view(np.uint64).tolist())

    def add(self, kind: str, values: Iterable[object]) -> None:
        self._hashes[kind].update(_hash(value) for value in values if value)

    def _has(self, kind: str, value: object) -> bool:
        return bool(value) and _hash(value) in self._hashes[kind]

    def is_repeated_by(self, text: str, retweet_of: str | None) -> bool:
        """Whether a post is a retweet of an erased author, or holds one."""
        names = _RETWEET.findall(text) if "@" in text else ()
        return self._has("post id", retweet_of) or any(self._has("name", name_key(name)) for name in names)

    def without_quotes(self, context: str) -> str:
        """A context is one post, or several with blank lines between them. A post may have those too."""
        pieces = context.split("\n\n", _MOST_PIECES)
        for length in range(len(pieces), 0, -1):
            for start in range(len(pieces) - length + 1):
                if self._is_quote("\n\n".join(pieces[start : start + length])):
                    pieces[start : start + length] = [IN_PLACE]
        return "\n\n".join(pieces)

    def _is_quote(self, text: str) -> bool:
        return self._has("text", essence(text.strip())) or self.is_repeated_by(text, None)

    @staticmethod
    def may_hold_traces(heading: str) -> bool:
        return bool(_OF_ANOTHER.search(heading))

    def without_traces(self, heading: str, cells: Sequence[Any]) -> Sequence[Any]:
        """One of the other columns, without the erased texts, names and ids that it tells of."""
        if not self.may_hold_traces(heading):
            return cells
        # A short number is more likely a count of retweets than an id.
        traces = {
            cell
            for cell in set(filter(None, cells))
            if not (cell.isdecimal() and len(cell) < 7)
            and (self._has("name", name_key(cell)) or self._has("id", cell) or self._is_quote(cell))
        }
        return [IN_PLACE if cell in traces else cell for cell in cells]

    def is_named_in(self, row: str) -> bool:
        """For a row that could not be read, in any format."""
        words = {*_WORD.findall(row), *row.split(", ")}
        return any(self._has("name", name_key(word)) or self._has("id", word) for word in words)

    def screen(self, posts: Posts) -> Posts:
        """A file's posts without the erased ones, and without quotes of them."""
        cells, blank = posts.rows.cells, [""] * len(posts.ids)
        repeats = map(self.is_repeated_by, posts.texts, cells.get(RETWEET_OF, blank))
        stays = ~self._are_theirs(posts, cells) & ~np.fromiter(repeats, bool, len(blank))
        posts = posts.take(np.flatnonzero(stays).tolist())
        posts.contexts = [context and self.without_quotes(context) for context in posts.contexts]
        posts.rows.cells.update(
            {name: self.without_traces(name, each) for name, each in posts.other_cells().items()}
        )
        return posts

    def _are_theirs(self, posts: Posts, cells: Mapping[str, Sequence[str]]) -> Flags:
        ids = posts.cells("author_id")
        for heading in id_heading(list(posts.other_cells())):
            ids = [own or other for own, other in zip(ids, cells[heading], strict=True)]
        fingerprints = combine(hash_texts(posts.ids), hash_texts(posts.essences)).tolist()
        rows = zip(map(usable_id, ids), map(name_key, posts.cells("author")), fingerprints, strict=True)
        return np.array(
            [
                self._has("id", author_id)
                or self._has("lone name" if author_id else "name", name)
                or self._has("post", fingerprint)
                for author_id, name, fingerprint in rows
            ],
            bool,
        )


def _hash(value: object) -> int:
    return xxh3_64_intdigest(str(value).encode())
