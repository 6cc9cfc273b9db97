"""The rows of exports, as columns, a window of ids at a time. `item` is an id, and labels are numbers.

A variable's columns are named by `key`.
Each window is a read of its own: one long read would make SQLite's log grow for as long as a download takes.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Select, exists, false, func, select
from sqlalchemy.orm import aliased

from labeling.export.batches import Columns, Kind, from_rows
from labeling.questions import Variable
from webapp.corpus import import_records
from webapp.db import batching
from webapp.db.database import db, snapshot
from webapp.db.scanning import among
from webapp.db.tables.corpus import Item, Post, PostItem, Target
from webapp.db.tables.labelling import Tally, Vote
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.exports.layouts import Layout
from webapp.gold.counting import VOTE_PUBLISHED, own_tally

Rows = list[tuple[Any, ...]]

_ITEMS = (
    select(Item.id, Post.external_id, Item.text, Target.name, Item.retired, Post.context)
    .outerjoin_from(Item, Post, Post.id == Item.post_id)
    .outerjoin(Target, Target.id == Item.target_id)
)
_SHOWN: dict[str, Kind] = {"item": "integer", "id": "text", "text": "text", "target": "text"}
_ITEM: dict[str, Kind] = {**_SHOWN, "retired": "boolean", "context": "text"}
_TALLY: dict[str, Kind] = {
    **dict.fromkeys(("label", "best", "majority"), "text"),
    **{"confidence": "number", "votes": "integer", "source": "text"},
}
_NO_TALLY = (None, None, None, None, 0, None)
_VOTE: dict[str, Kind] = {"annotator": "text", "stream": "text", "time": "time", "ms": "integer"}
_POSTS: dict[str, Kind] = {**_SHOWN, "time": "time", "region": "text"}
_BY_ALIASES = Item.unmatched.is_(True) & Item.excluded.is_(None)  # retired by them alone
_STANDS = Vote.current & Vote.label.is_not(None)


class Moment(NamedTuple):
    """Votes are only added, so on SQLite this is enough to read them later as they stood."""

    last_vote: int
    imports: list[int]
    voters: Sequence[Any]


def now(project: Project) -> Moment:
    last_vote = select(func.max(Vote.id)).filter_by(project_id=project.id)
    members = select(Member.id, Member.name, Member.excluded, Member.exclusion_reason, Member.overruled)
    voters = members.filter_by(project_id=project.id).where(
        exists().where(Vote.member_id == Member.id, _STANDS)
    )
    with snapshot():
        imports = import_records.published_ids(project)
        return Moment(db.session.scalar(last_vote) or 0, imports, db.session.execute(voters).all())


def unused_columns(layout: Layout) -> list[str]:
    """Those of `retired` and `context` that are empty for every item that was labelled or handed out."""
    project, numbers = layout.project, [variable.number for variable in layout.variables]
    items = _ITEMS.join(Tally, (Tally.item_id == Item.id) & Tally.variable.in_(numbers)).limit(1)
    items = items.where(Tally.item_id.between(project.id_base + 1, project.last_item_id))
    filled = {"retired": Item.retired, "context": Post.context.is_not(None)}
    return [name for name, condition in filled.items() if not _fetch(items.where(condition))]


def key(variable: Variable, column: str = "label") -> str:
    return f"{variable.number}/{column}"


def gold(layout: Layout, *, everything: bool = False, retired: bool = False) -> Iterator[Columns]:
    """Items with gold for a question that applies, and with `everything` also the others that have a vote."""
    project, cells = layout.project, [getattr(Tally, name) for name in _TALLY]
    own_vote = exists().where(Vote.item_id == Tally.item_id, Vote.variable == Tally.variable)
    voted = own_vote.where(_STANDS, VOTE_PUBLISHED)
    items = _ITEMS.add_columns(Post.time).where(~Item.retired | (_BY_ALIASES & retired))
    windows = (
        _within(Tally.item_id, **each) for each in batching.windows(project.id_base, project.last_item_id)
    )
    kinds: dict[str, Kind] = {**_ITEM, "time": "time"}
    kinds |= {key(variable, name): kind for variable in layout.variables for name, kind in _TALLY.items()}
    if layout.is_plain:
        wanted = Tally.best.is_not(None) | voted if everything else Tally.label.is_not(None)
        query = (
            items.join(Tally, own_tally(project)).add_columns(*cells).where(wanted).order_by(Tally.item_id)
        )
        return _as_columns(kinds, (_fetch(query.where(window)) for window in windows))
    tallies = select(Tally.item_id, Tally.variable, voted if everything else false(), *cells)
    tallies = tallies.where(Tally.variable.in_([variable.number for variable in layout.variables]))
    found = (_fetch(tallies.where(window)) for window in windows)
    return _as_columns(kinds, (_side_by_side(layout, items, rows, everything) for rows in found))


def _side_by_side(layout: Layout, items: Select[*tuple[Any, ...]], tallies: Rows, everything: bool) -> Rows:
    own, wanted = {row[:2]: row[3:] for row in tallies}, set()
    for answers in layout.answers:
        numbers, implied = {variable.number for variable in answers.variables}, answers.implied
        rows = [row for row in tallies if row[1] in numbers and (implied is None or row[3] != implied)]
        settled = Counter(item for item, _, _, label, *_ in rows if label is not None)
        wanted |= {item for item, count in settled.items() if count == len(numbers)}
        if everything:
            wanted |= {item for item, _, voted, _, best, *_ in rows if voted or best not in (None, implied)}
    return [
        tuple(chain(item, *(own.get((item[0], each.number), _NO_TALLY) for each in layout.variables)))
        for item in _fetch(items.where(among(Item.id, sorted(wanted))).order_by(Item.id))
    ]


def votes(layout: Layout, moment: Moment, to_publish: bool = False) -> Iterator[Columns]:
    """`annotator` is the member's id. Votes on posts that are out are not published."""
    items = _ITEMS.where(~Item.retired | _BY_ALIASES) if to_publish else _ITEMS
    kinds: dict[str, Kind] = {**_ITEM, **_VOTE, **{key(variable): "text" for variable in layout.variables}}
    read = _in_order_stored if len(layout.variables) == 1 else _by_item_and_annotator
    return _as_columns(kinds, _with_items(read(layout, _votes(layout, moment)), items))


def posts(project: Project, with_others: bool = False) -> Iterator[Columns]:
    """A row per post and item. Where an import split its posts into sentences, the text is the sentence."""
    if with_others:
        kinds: dict[str, Kind] = {**_POSTS, "post": "integer", "others": "text"}
        return _as_columns(kinds, _posts(project, Post.id, Post.extra))
    return _as_columns(_POSTS, _posts(project))


def _votes(layout: Layout, moment: Moment) -> Select[*tuple[Any, ...]]:
    later = aliased(Vote)
    same_claim = (
        getattr(later, name) == getattr(Vote, name) for name in ("item_id", "member_id", "claim_id")
    )
    correction = (
        select(func.min(later.id))
        .where(*same_claim, later.id > Vote.id, later.revision > Vote.revision)
        .scalar_subquery()
    )
    return (
        select(Vote.id, Vote.item_id, Vote.member_id, Vote.stream, Vote.time, Vote.ms, Vote.label)
        .where(Vote.label.is_not(None), Vote.variable.in_([each.number for each in layout.variables]))
        .where(Vote.import_id.is_(None) | among(Vote.import_id, moment.imports))
        .where(Vote.current | (correction > moment.last_vote))
        # Adding 0 keeps the planner off the primary key when it reads by item.
        .where(Vote.id + 0 <= moment.last_vote)
    )


def _in_order_stored(layout: Layout, votes: Select[*tuple[Any, ...]]) -> Iterator[Rows]:
    query = votes.where(Vote.project_id == layout.project.id).order_by(Vote.id).limit(10 * batching.WINDOW)
    after = 0
    while found := _fetch(query.where(Vote.id > after)):
        yield found
        after = found[-1][0]


def _by_item_and_annotator(layout: Layout, votes: Select[*tuple[Any, ...]]) -> Iterator[Rows]:
    """A repeat or a check is a row of its own. A row has its last answer's time, and all their durations."""
    query, project = votes.add_columns(Vote.variable, Vote.claim_id), layout.project
    places = {variable.number: 6 + place for place, variable in enumerate(layout.variables)}
    for window in batching.windows(project.id_base, project.last_item_id):
        rows: dict[tuple[Any, ...], list[Any]] = {}
        tests: Counter[tuple[Any, ...]] = Counter()
        for vote in sorted(_fetch(query.where(_within(Vote.item_id, **window))), key=itemgetter(1, 0)):
            _, item, member, stream, time, ms, label, variable, claim = vote
            form: tuple[Any, ...] = item, member
            if stream in ("repeat", "check"):
                # Imported ones have no claim, so they are told apart by their turn.
                tests[own := (*form, stream, claim, variable)] += 1
                form = (*form, stream, claim, tests[own])
            row = rows.get(form) or rows.setdefault(form, [*vote[:4], None, None, *[None] * len(places)])
            row[4], row[places[variable]] = time or row[4], label
            row[5] = row[5] if ms is None else ms + (row[5] or 0)
        yield list(map(tuple, rows.values()))


def _with_items(batches: Iterable[Rows], wanted: Select[*tuple[Any, ...]]) -> Iterator[Rows]:
    for found in batches:
        # Reading each item once and in order takes half the time of a join.
        item_ids = sorted({vote[1] for vote in found})
        items = {row[0]: row for row in _fetch(wanted.where(among(Item.id, item_ids)))}
        for start in range(0, len(found), batching.WINDOW):
            yield [
                items[vote[1]] + vote[2:]
                for vote in found[start : start + batching.WINDOW]
                if vote[1] in items
            ]


def _posts(project: Project, *more: Any) -> Iterator[Rows]:
    records = [
        each for each in import_records.listed(project) if each.added and each.options.get("sentences")
    ]
    split = set(map(tuple, import_records.ranges(records, "posts").tolist()))
    for after, last in pairwise(sorted({project.id_base, project.last_post_id, *chain(*split)})):
        text = Item.text if (after, last) in split else Post.text
        query = (
            select(Item.id, Post.external_id, text, Target.name, Post.time, Post.region, *more)
            .join_from(PostItem, Post, Post.id == PostItem.post_id)
            .join(Item, (Item.id == PostItem.item_id) & ~Item.retired)
            .outerjoin(Target, Target.id == Item.target_id)
            .where(Post.excluded.is_(None))
            .order_by(PostItem.post_id, PostItem.item_id)
        )
        for window in batching.windows(after, last):
            # PostgreSQL does not carry a range across a join, so both tables get it.
            yield _fetch(query.where(_within(PostItem.post_id, **window), _within(Post.id, **window)))


def _within(column: Any, after: int, last: int) -> Any:
    return column.between(after + 1, last)


def _fetch(query: Select[*tuple[Any, ...]]) -> Rows:
    """The driver's own tuples. SQLAlchemy's rows would make an export take about a fifth longer."""
    with db.session.connection().execute(query) as result:
        return list(result.cursor.fetchall())


def _as_columns(kinds: dict[str, Kind], batches: Iterable[Rows]) -> Iterator[Columns]:
    """There is at least one batch, so that an export without rows still has its header."""
    filled = filter(None, batches)
    for rows in chain([next(filled, [])], filled):
        yield from_rows(kinds, rows)
