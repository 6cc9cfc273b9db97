"""What training reads: gold, texts, and the items that are still to be handed out."""

from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import select

from webapp.corpus import corpus
from webapp.db.database import db
from webapp.db.query import Query
from webapp.db.scanning import Scan
from webapp.db.tables.corpus import Target
from webapp.db.tables.projects import Project

_IDS_A_QUERY = 20_000
_GOLD = Scan(
    "t.item_id",
    "t.label",
    "CAST(t.source = 'imported' OR (t.source = 'consensus' AND NOT t.opened) AS INTEGER)",
    source="""tallies t JOIN items i ON i.id = t.item_id
        WHERE t.item_id <= :last AND t.status = 'settled' AND NOT i.retired""",
)
_GOLD_STATE = Query("""
    SELECT count(*), coalesce(sum((t.label + 1) * ((t.item_id & 65535) + 1)), 0), count(DISTINCT t.label)
    FROM tallies t WHERE t.item_id > :base AND t.item_id <= :last AND t.status = 'settled'""")
_EXCLUDED = Query("SELECT coalesce(sum(id), 0) FROM members WHERE project_id = :project AND excluded")
_CORPUS_STATE = Query("""
    SELECT last_item_id, (SELECT count(*) FROM imports WHERE project_id = :project AND status = 'done'),
           (SELECT max(id) FROM imports WHERE project_id = :project AND status = 'done')
    FROM projects WHERE id = :project""")
_TAKEN = Scan("item_id", source="tallies WHERE item_id <= :last AND (opened OR status <> 'open')")
_COLUMNS = ("id", "text", "target", "author", "link_words")
_ITEMS = """
    SELECT i.id, i.text, coalesce(t.name, ''), coalesce(p.author, ''), coalesce(p.link_words, '')
    FROM items i LEFT JOIN targets t ON t.id = i.target_id LEFT JOIN posts p ON p.id = i.post_id"""
_BY_ID = Query(f"{_ITEMS} WHERE i.id IN :items")
_BY_RANGE = Query(f"{_ITEMS} WHERE i.id > :after AND i.id <= :last ORDER BY i.id")
_TIMES = Query("SELECT i.id, p.time FROM items i JOIN posts p ON p.id = i.post_id WHERE i.id IN :items")

Table = dict[str, Any]


class Gold(NamedTuple):
    """In order of id. Tallies count the votes of kept annotators only, so gold does too."""

    item_ids: np.ndarray
    labels: np.ndarray
    imported: np.ndarray


class GoldState(NamedTuple):
    items: int
    checksum: int
    labels: int
    excluded: int


def gold(project: Project) -> Gold:
    return Gold(*_GOLD(project.id_base, last=project.last_item_id))


def gold_state(project: Project) -> GoldState:
    settled = _GOLD_STATE(base=project.id_base, last=project.last_item_id).one()
    counts = (*settled, _EXCLUDED(project=project.id).scalar_one())
    return GoldState(*map(int, counts))


def corpus_state(project: Project) -> str:
    """Changes when items are added or taken back."""
    return ".".join(map(str, _CORPUS_STATE(project=project.id).one()))


def unavailable(project: Project) -> np.ndarray:
    """Items that the ranking has no say over: handed out already, settled or retired."""
    (taken,) = _TAKEN(project.id_base, last=project.last_item_id)
    return np.concatenate([taken, corpus.retired_ids(project, project.last_item_id)])


def live_ids(project: Project) -> np.ndarray:
    item_ids = np.arange(project.id_base + 1, project.last_item_id + 1)
    return item_ids[~np.isin(item_ids, corpus.retired_ids(project, project.last_item_id))]


def targets(project: Project) -> dict[str, list[str]]:
    query = select(Target.name, Target.aliases).filter_by(project_id=project.id).order_by(Target.id)
    return {name: list(aliases) for name, aliases in db.session.execute(query)}


def items_between(after: int, last: int) -> Table:
    return _table(_BY_RANGE(after=after, last=last).all())


def items(item_ids: np.ndarray) -> Table:
    """In the order given. An item that was taken back has no text."""
    found = {row[0]: row for row in _by_ids(_BY_ID, item_ids)}
    return _table([found.get(item, (item, "", "", "", "")) for item in item_ids.tolist()])


def times(item_ids: np.ndarray) -> np.ndarray:
    """When each item was first posted; NaN if unknown."""
    found = dict(_by_ids(_TIMES, item_ids))
    return np.array([found.get(item) for item in item_ids.tolist()], float)


def _by_ids(query: Query, item_ids: np.ndarray) -> list[Any]:
    starts = range(0, len(item_ids), _IDS_A_QUERY)
    return [row for start in starts for row in query(items=item_ids[start : start + _IDS_A_QUERY].tolist())]


def _table(rows: Any) -> Table:
    return dict(zip(_COLUMNS, zip(*rows, strict=True) if rows else [()] * len(_COLUMNS), strict=True))
