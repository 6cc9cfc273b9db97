"""Reads the other columns of a project's files, and conditions such as `verified=true`.

Arrays are by post number: a post's id less `project.id_base`. They cover excluded posts too. A column is
read once and then kept, so ask for it outside a transaction. With `after`, only the posts after that
number are read, and numbered from there.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray
from sqlalchemy import select

from labeling.arrays import Flags, Ints
from labeling.errors import InputError
from labeling.names import comparable
from webapp.corpus import column_cache, corpus, import_records
from webapp.db.database import db
from webapp.db.scanning import among
from webapp.db.tables.corpus import Import, Post
from webapp.db.tables.projects import Project

EMPTY = -1
MAX_CONDITIONS = 50
REGION = "region"
_CONDITION = re.compile(r"([^=]+?)(!?)=(.*)", re.DOTALL)
_POSTS_LOOKED_AT = 500
_LISTED = 12


class UnknownColumn(InputError):
    pass


class Column(NamedTuple):
    name: str  # as the file spells it
    values: list[str]  # commonest first, each in its commonest spelling
    codes: NDArray[np.int32]  # by post number: a place in `values`, or EMPTY

    def of(self, numbers: Ints) -> NDArray[np.int32]:
        """The codes of these posts. One that came after the column was read has none."""
        return np.append(self.codes, np.int32(EMPTY)).take(numbers, mode="clip")


class Condition(NamedTuple):
    column: str
    value: str  # blank stands for an empty cell
    negated: bool = False

    def __str__(self) -> str:
        return f"{self.column}{'!=' if self.negated else '='}{self.value}"


def parse(typed: Iterable[str]) -> list[Condition]:
    """Each is COL=VALUE or COL!=VALUE. Blank ones, as a form sends them, are dropped."""
    conditions = []
    for each in filter(None, map(str.strip, typed)):
        if not (found := _CONDITION.fullmatch(each)):
            raise InputError(f"“{each[:60]}” is not a condition. Write it as COLUMN=VALUE or COLUMN!=VALUE.")
        conditions.append(Condition(found[1].strip(), found[3].strip(), bool(found[2])))
    if len(conditions) > MAX_CONDITIONS:
        raise InputError(f"Give at most {MAX_CONDITIONS} conditions.")
    return conditions


def matching(project: Project, conditions: Sequence[Condition], strict: bool = True, after: int = 0) -> Flags:
    """By post number: whether the post has one of the values that are asked of each column, and none of
    those that are negated. If `strict`, a column or value that no post has is refused as a likely typo."""
    meets = np.ones(corpus.post_slots(project) - after, bool)
    by_column = defaultdict(list)
    for condition in conditions:
        by_column[comparable(condition.column)].append(condition)
    for group in by_column.values():
        column = read(project, group[0].column, strict, after)
        places = {"": EMPTY} | {comparable(value): place for place, value in enumerate(column.values)}
        for condition in group:
            if strict and comparable(condition.value) not in places:
                raise InputError(
                    f"No post has “{condition.value[:60]}” in the column {column.name}. "
                    f"It holds: {_listed(column.values)}."
                )
        wanted, unwanted = (
            [places.get(comparable(each.value), len(places)) for each in group if each.negated == negated]
            for negated in (False, True)
        )
        codes = column.of(np.arange(len(meets)))
        meets &= (np.isin(codes, wanted) if wanted else True) & ~np.isin(codes, unwanted)
    return meets


def read(project: Project, name: str, strict: bool = True, after: int = 0) -> Column:
    """Names and values match whatever their case and accents. `region` is the posts' region."""
    key = comparable(name)
    if key in region_headings(project):
        make = partial(_read_regions, project, after)
        found = make() if after else column_cache.read(project, REGION, make, "changes")
    else:
        make = partial(_read_other, project, key, after)
        found = make() if after else column_cache.read(project, f"column {key}", make)
    if strict and not found["values"]:
        others = f"Its columns are: {_listed(known)}." if (known := list(suggestions(project))) else ""
        raise UnknownColumn(f"No post of the project has a column “{name[:60]}”. {others}".strip())
    return Column(next(iter(found["names"]), name), found["values"], found["codes"])


def is_read(project: Project, name: str) -> bool:
    if (key := comparable(name)) in region_headings(project):
        return column_cache.has(project, REGION, "changes")
    return column_cache.has(project, f"column {key}")


def suggested_conditions(project: Project) -> list[str]:
    """For a form: those of the columns that have few values."""
    few = {name: values for name, values in suggestions(project).items() if len(values) <= 40}
    return [f"{name}={value}" for name, values in few.items() for value in values if len(value) <= 60][:300]


def suggestions(project: Project) -> dict[str, list[str]]:
    """The columns and values of a few hundred posts, commonest first. It costs the same in any corpus."""
    ids = range(corpus.first_id(project), project.last_post_id + 1)
    firsts = [record.added["posts"][0] + 1 for record in import_records.listed(project, 50) if record.added]
    looked_at = among(Post.id, [*ids[:: len(ids) // _POSTS_LOOKED_AT + 1], *firsts])
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    query = select(Post.region, Post.extra).where(looked_at, Post.id <= project.last_post_id)
    for region, extra in db.session.execute(query.order_by(Post.id)):
        for name, value in (orjson.loads(extra or "{}") | {REGION: region}).items():
            if value := (value or "").strip():
                seen[name][value] += 1
    return {name: [value for value, _ in values.most_common()] for name, values in seen.items()}


def walk(project: Project, *columns: Any, only: Any = True, after: int = 0) -> Iterator[tuple[Any, ...]]:
    """The posts' numbers and these columns of theirs, a few thousand posts at a time."""
    query = select(Post.id - (base := project.id_base + after), *columns).where(only)
    for turn in corpus.in_turns(Post.id, base, project.id_base + corpus.post_slots(project) - 1):
        with db.session.connection().execute(query.where(turn)) as result:
            rows = result.cursor.fetchall()  # the driver's own tuples, which take half the time
        if rows:
            numbers, *cells = zip(*rows, strict=True)
            yield np.array(numbers), *cells


def region_headings(project: Project) -> set[str]:
    """A column that was imported as the region still goes by its own name."""
    # Only imports of several files are read one by one.
    firsts = import_records.values_of(project, Import.account[("files", 0, "columns")])
    several = select(Import.account["files"]).where(
        Import.account[("files", 1, "name")].as_string().is_not(None)
    )
    files = db.session.scalars(several.where(Import.project_id == project.id))
    roles = [*(own or {} for own, _ in firsts), *(file["columns"] for each in files for file in each)]
    return {REGION, *(comparable(own.get(REGION) or REGION) for own in roles)}


def _read_regions(project: Project, after: int) -> column_cache.Arrays:
    cells = walk(project, Post.region, only=Post.region.is_not(None), after=after)
    return _coded(corpus.post_slots(project) - after, cells) | {"names": [REGION]}


def _read_other(project: Project, key: str, after: int) -> column_cache.Arrays:
    names: dict[str, None] = {}

    def cells() -> Iterator[tuple[Any, ...]]:
        for numbers, extras in walk(project, Post.extra, only=Post.extra.is_not(None), after=after):
            rows = list(map(orjson.loads, extras))
            for name in sorted(name for name in set().union(*rows) if comparable(name) == key):
                names[name] = None
                yield numbers, [row.get(name) for row in rows]

    return _coded(corpus.post_slots(project) - after, cells()) | {"names": list(names)}


def _coded(size: int, parts: Iterable[tuple[Any, ...]]) -> column_cache.Arrays:
    spellings: dict[str | None, int] = defaultdict(count(1).__next__, {None: 0, "": 0})
    spelled = np.zeros(size, np.int32)
    for numbers, cells in parts:
        found = np.fromiter(map(spellings.__getitem__, cells), np.int32, len(cells))
        filled = (found > 0) & (numbers < len(spelled))
        spelled[numbers[filled]] = found[filled]
    texts = ["", *(text.strip() for text in spellings if text)]
    posts = np.bincount(spelled, minlength=len(texts))
    # Each spelling stands for the commonest spelling of its value.
    commonest: dict[str, int] = {"": 0}
    stands_for = np.zeros(len(texts), np.int32)
    for place in np.argsort(-posts, kind="stable").tolist():
        stands_for[place] = commonest.setdefault(comparable(texts[place]), place)
    totals = np.bincount(stands_for, posts, len(texts))
    totals[0] = 0
    order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    code = np.full(len(texts), EMPTY, np.int32)
    code[order] = np.arange(len(order))
    return {"values": [texts[place] for place in order.tolist()], "codes": code[stands_for][spelled]}


def _listed(texts: Sequence[str]) -> str:
    more = f" and {len(texts) - _LISTED:,} more" if len(texts) > _LISTED else ""
    return ", ".join(text[:40] for text in texts[:_LISTED]) + more
