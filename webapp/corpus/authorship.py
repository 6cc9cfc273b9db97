"""Who wrote each post: an author is the platform's id where there is one, and otherwise the name.

So a renamed account stays one author, and two accounts that had one name stay two. A post with only a name
goes to the id that has that name, if just one has.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray
from sqlalchemy import case, func

from labeling.arrays import Ints
from labeling.corpus.columns.usual_names import plain_heading
from labeling.corpus.hashes import Hashes, hash_texts
from labeling.errors import InputError
from webapp.corpus import column_cache, columns, corpus
from webapp.db.tables.corpus import Post
from webapp.db.tables.projects import Project
from webapp.errors import NotFound

NOBODY = -1
_KEPT_AS = "authors, format 1"  # Raise it when `Authors` or the rules below change.
# A table's columns that hold the author's id, best first.
_ID_HEADINGS = (
    "authorid",
    "useridstr",
    "userid",
    "accountid",
    "fromuserid",
    "authordid",
    "idautor",
    "idusuario",
)
_PLACEHOLDERS = frozenset(("", "na", "n/a", "nan", "null", "none", "[deleted]", "[removed]"))
_DAMAGED_ID = re.compile(r"\d(?:[.,]\d+)?e\+?\d\d")
_FLOAT_ID = re.compile(r"(\d+)[.,]0+")


class Authors(NamedTuple):
    """Authors are numbered from 0, in the order of their first posts. Excluded posts are covered too."""

    codes: NDArray[np.int32]  # by post number (its id less `project.id_base`): the author, or NOBODY
    ids: list[str]  # by author: the platform's id, or ""
    names: list[str]  # by author: the name on the last post that was imported, or ""
    former: list[tuple[int, str]]  # authors, and other names that they have had
    name_hashes: Hashes  # of `names` and then `former`, to look a name up without spelling them all
    id_hashes: Hashes

    def of(self, numbers: Ints) -> NDArray[np.int32]:
        """The authors of these posts. One that came after the authors were read has none."""
        return np.append(self.codes, np.int32(NOBODY)).take(numbers, mode="clip")

    def shown(self, author: int) -> str:
        return self.names[author] or self.ids[author]

    def key(self, author: int) -> str:
        return key_of(self.ids[author], self.names[author])

    def keyed(self, key: str) -> list[int]:
        """Usually one. A name whose posts have gained ids since stands for those."""
        kind, _, value = key.partition(":")
        if kind == "id":
            return np.flatnonzero(self.id_hashes == hash_texts([value])[0]).tolist() if value else []
        found = self._called(value) if kind == "name" else []
        return [author for author in found if not self.ids[author]] or found

    def named(self, typed: str) -> int:
        """The author with this name, now or earlier, or else with this key or id."""
        typed = typed.strip()
        found = self._called(typed) or self.keyed(typed) or self.keyed(f"id:{typed}")
        if not found:
            raise NotFound(f"No post of the project is by “{typed[:80]}”.")
        if len(found) > 1:
            keys = ", ".join(map(self.key, found[:10]))
            raise InputError(f"Several accounts have had the name “{typed[:80]}”. Give one of: {keys}.")
        return found[0]

    def accounts_around(self, keys: Iterable[str]) -> list[list[str]]:
        """The pairs of id and name that decide whom these keys stand for: theirs, and their namesakes'."""
        names = defaultdict(list)
        for author, name in self.former:
            names[author].append(name)
        found = {author for key in keys for author in self.keyed(key)}
        called = {name for author in found for name in (self.names[author], *names[author])}
        found.update(*map(self._called, called))
        pairs = {
            (self.ids[each], name_key(name)) for each in found for name in (self.names[each], *names[each])
        }
        return sorted(map(list, pairs))

    def _called(self, name: str) -> list[int]:
        places = np.flatnonzero(self.name_hashes == hash_texts([key])[0]) if (key := name_key(name)) else ()
        size = len(self.names)
        return sorted({int(at) if at < size else self.former[at - size][0] for at in places})


def key_of(platform_id: str, name: str) -> str:
    """It stands for one author, whatever is imported later."""
    return f"id:{platform_id}" if platform_id else f"name:{name_key(name)}"


def stranger(typed: str) -> tuple[str, str]:
    """The id, if any, and the name of an author whom the project does not know. A number may be either."""
    kind, _, value = (typed := typed.strip()).partition(":")
    name = (value if kind in ("id", "name") and value else typed).removeprefix("@")
    return (name if kind == "id" or typed.isdecimal() else ""), name


def name_key(name: str) -> str:
    """Only case and a leading @ are ignored: ann_b and ann.b are different accounts."""
    plain = name if name.isascii() else unicodedata.normalize("NFKC", name)
    key = plain.strip().removeprefix("@").casefold()
    return "" if key in _PLACEHOLDERS else key


def usable_id(cell: str) -> str:
    """Blank for an id that a spreadsheet has damaged, since many accounts would then share it."""
    if cell.isdecimal():
        return "" if cell == "0" or (len(cell) > 17 and not cell[15:].strip("0")) else cell
    cell = cell.strip()
    if whole := _FLOAT_ID.fullmatch(cell):
        return usable_id(whole[1]) if int(whole[1]) <= 2**53 else ""
    return "" if cell.lower() in _PLACEHOLDERS or _DAMAGED_ID.fullmatch(cell.lower()) else cell


def id_heading(headings: Sequence[str]) -> list[str]:
    """Those of a table's columns that hold the author's id, best first."""
    ranked = [
        (_ID_HEADINGS.index(plain), name)
        for name in headings
        if (plain := plain_heading(name)) in _ID_HEADINGS
    ]
    return [name for _, name in sorted(ranked)]


def read(project: Project) -> Authors:
    """They are read once and then kept, so ask outside a transaction."""
    return Authors(**column_cache.read(project, _KEPT_AS, lambda: of_newest(project, 0)._asdict()))


def is_read(project: Project) -> bool:
    return column_cache.has(project, _KEPT_AS)


def of_newest(project: Project, after: int, earlier: Sequence[Sequence[str]] = ()) -> Authors:
    """Of the posts after this number, numbered from there, as if the `earlier` accounts had posted before."""
    known: dict[Any, int] = {pair: at for at, pair in enumerate([(None, None), *map(tuple, earlier)])}
    accounts: dict[tuple[str | None, str | None], int] = defaultdict(count(len(known)).__next__, known)
    account = np.zeros(corpus.post_slots(project) - after, np.int32)
    # Most posts' other columns need not be parsed, nor even fetched.
    may_hold_id = func.lower(Post.extra).like("%id%") & Post.author_id.is_(None)
    for numbers, ids, names, extras in columns.walk(
        project, Post.author_id, Post.author, case((may_hold_id, Post.extra)), after=after
    ):
        pairs = zip(_with_tables_ids(ids, extras) if any(extras) else ids, names, strict=True)
        found = np.fromiter(map(accounts.__getitem__, pairs), np.int32, len(numbers))
        account[numbers[numbers < len(account)]] = found[numbers < len(account)]
    last_post = np.zeros(len(accounts), np.int64)
    np.maximum.at(last_post, account, np.arange(len(account)))
    author, authors = _identify([(usable_id(each or ""), name or "") for each, name in accounts], last_post)
    return authors._replace(codes=author[account])


def _with_tables_ids(ids: Sequence[str | None], extras: Sequence[str | None]) -> Sequence[str | None]:
    rows: list[dict[str, str]] = [orjson.loads(extra) if extra else {} for extra in extras]
    for heading in id_heading(list(set().union(*rows))):
        ids = [each or row.get(heading) for each, row in zip(ids, rows, strict=True)]
    return ids


def _identify(accounts: list[tuple[str, str]], last_post: Ints) -> tuple[NDArray[np.int32], Authors]:
    """The author of each pair of id and name, and the authors without their codes."""
    keys = [name_key(name) for _, name in accounts]
    id_by_name: dict[str, str] = {}
    for (platform_id, _), key in zip(accounts, keys, strict=True):
        if platform_id and key and id_by_name.setdefault(key, platform_id) != platform_id:
            id_by_name[key] = ""
    numbers: dict[tuple[str, str], int] = defaultdict(count().__next__, {("", ""): NOBODY})
    ids = (
        platform_id or id_by_name.get(key, "") for (platform_id, _), key in zip(accounts, keys, strict=True)
    )
    author = [numbers[each, "" if each else key] for each, key in zip(ids, keys, strict=True)]
    names, former = [""] * (len(numbers) - 1), []
    for place in np.argsort(-last_post, kind="stable").tolist():
        if keys[place] and not names[author[place]]:
            names[author[place]] = accounts[place][1].removeprefix("@")
        elif keys[place] and keys[place] != name_key(names[author[place]]):
            former.append((author[place], accounts[place][1].removeprefix("@")))
    codes = np.array(author, np.int32)
    hashes = hash_texts(map(name_key, [*names, *(name for _, name in former)]))
    own_ids = [each for each, _ in numbers][1:]
    return codes, Authors(codes, own_ids, names, former, hashes, hash_texts(own_ids))
