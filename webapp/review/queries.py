"""The coordinator's queues, decisions and known-answer checks."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, delete, func, select, update

from webapp.db.database import db, upsert
from webapp.db.query import Query
from webapp.db.tables.labelling import Decision, Flag, KnownAnswer
from webapp.db.tables.projects import Project
from webapp.gold.tallies import STANDING, published

MUCH_SKIPPED = 2

_LIVE = "JOIN items i ON i.id = t.item_id AND NOT i.retired"
_RANGE = "t.item_id > :after AND t.item_id <= :last"
_WAITING = {
    "contested": f"FROM tallies t {_LIVE} WHERE {_RANGE} AND t.status = 'contested'",
    "skipped": f"""
        FROM tallies t {_LIVE} WHERE {_RANGE} AND t.skips > 0
        AND t.skips >= {MUCH_SKIPPED} AND t.status = 'open'""",
    # A decision answers the flags before it, and undoing it brings them back.
    "flagged": f"""
        FROM (SELECT DISTINCT f.item_id FROM flags f WHERE f.project_id = :project AND NOT f.resolved
              AND NOT EXISTS (SELECT 1 FROM decisions d WHERE d.item_id = f.item_id AND NOT d.undone
                              AND d.source = 'coordinator' AND d.time >= f.time)) t
        {_LIVE} WHERE {_RANGE}""",
}
_NEXT = {
    queue: Query(f"SELECT t.item_id {rows} ORDER BY t.item_id LIMIT :most")
    for queue, rows in _WAITING.items()
}
_COUNT = {
    queue: Query(f"SELECT count(*) FROM (SELECT 1 {rows} LIMIT :most) waiting")
    for queue, rows in _WAITING.items()
}
_STATES = Query(
    f"SELECT t.item_id, t.status, t.source, t.label FROM tallies t {_LIVE} WHERE t.item_id IN :items"
)
_GOLD = Query(f"""
    SELECT t.item_id, t.label FROM tallies t {_LIVE} WHERE {_RANGE}
      AND t.source IN ('consensus', 'imported')""")
_ITEMS = Query("""
    SELECT i.id, i.text, p.context, p.link_words, g.name AS target, t.label, t.source, t.best, t.majority,
           t.confidence, t.skips
    FROM items i LEFT JOIN posts p ON p.id = i.post_id LEFT JOIN targets g ON g.id = i.target_id
    LEFT JOIN tallies t ON t.item_id = i.id WHERE i.id IN :items""")
_VOTES = Query(f"""
    SELECT v.item_id, v.label, count(DISTINCT v.member_id) FROM votes v JOIN members m ON m.id = v.member_id
    WHERE v.item_id IN :items AND {STANDING} AND v.label IS NOT NULL AND NOT m.excluded
    GROUP BY v.item_id, v.label""")
_NOTES = Query("SELECT item_id, note FROM flags WHERE item_id IN :items AND NOT resolved ORDER BY id")
_LOG = Query("""
    SELECT d.id, d.item_id, d.label, d.undone, d.time, m.name AS decided_by, i.text, g.name AS target
    FROM decisions d JOIN items i ON i.id = d.item_id LEFT JOIN targets g ON g.id = i.target_id
    LEFT JOIN members m ON m.id = d.member_id
    WHERE d.project_id = :project AND d.source = 'coordinator'
    ORDER BY d.id DESC LIMIT :limit OFFSET :offset""")
_CERTAIN = "t.source IN ('coordinator', 'imported')"
_SHOWN = f"""
    SELECT t.item_id, t.label, t.source, i.text, g.name AS target FROM {{}} x
    JOIN tallies t ON t.item_id = x.item_id {_LIVE} LEFT JOIN targets g ON g.id = i.target_id
    WHERE x.project_id = :project AND {_CERTAIN}"""
_CHECKS = Query(f"""
    {_SHOWN.format("known_answers")} AND NOT x.practice ORDER BY x.item_id LIMIT :limit OFFSET :offset""")
_CANDIDATES = Query(f"""
    {_SHOWN.format("decisions")} AND NOT x.undone AND x.source = t.source AND {published("x")}
      AND NOT EXISTS (SELECT 1 FROM known_answers k WHERE k.item_id = x.item_id)
      AND NOT EXISTS (SELECT 1 FROM decisions later WHERE later.item_id = x.item_id AND later.id > x.id
                      AND later.source = x.source AND NOT later.undone)
    ORDER BY x.id DESC LIMIT :limit OFFSET :offset""")


def _bounds(project: Project, after: int = 0) -> dict[str, int]:
    return {"project": project.id, "after": max(after, project.id_base), "last": project.last_item_id}


def waiting(project: Project, queue: str, after: int, most: int) -> list[int]:
    return list(_NEXT[queue](**_bounds(project, after), most=most).scalars())


def count_waiting(project: Project, queue: str, most: int) -> int:
    return _COUNT[queue](**_bounds(project), most=most).scalar_one()


def states(item_ids: Sequence[int]) -> dict[int, Row[Any]]:
    return {row.item_id: row for row in _STATES(items=list(item_ids)).all()}


def unreviewed_gold(project: Project) -> Any:
    """Item ids and labels of gold that no coordinator has decided."""
    return _GOLD.columns(**_bounds(project))


def cases(project: Project, item_ids: Sequence[int]) -> list[dict[str, Any]]:
    """What a coordinator needs to decide these items, in the same order. Nobody is named."""
    items = [item for item in item_ids if project.id_base < item <= project.last_item_id]
    found = {
        row.id: row._asdict() | {"counts": [0] * len(project.label_list), "flags": []}
        for row in _ITEMS(items=items).all()
    }
    for item, label, count in _VOTES(items=items).all():
        found[item]["counts"][label] = count
    for item, note in _NOTES(items=items).all():
        found[item]["flags"].append(note)
    return [found[item] for item in items if item in found]


def add(project: Project, item_id: int, label: int, member_id: int | None) -> Decision:
    decision = Decision(
        project_id=project.id, item_id=item_id, label=label, source="coordinator", member_id=member_id
    )
    db.session.add(decision)
    db.session.flush()
    return decision


def undo(decision: Decision) -> None:
    decision.undone = True
    db.session.flush()


def standing(item_id: int) -> Decision | None:
    query = select(Decision).filter_by(item_id=item_id, source="coordinator", undone=False)
    return db.session.scalar(query.order_by(Decision.id.desc()).limit(1))


def flagged_since(decision: Decision) -> bool:
    query = select(Flag.id).filter_by(item_id=decision.item_id).where(Flag.time > decision.time)
    return db.session.scalar(query.limit(1)) is not None


def by_id(project: Project, decision_id: int) -> Decision | None:
    return db.session.scalar(
        select(Decision).filter_by(id=decision_id, project_id=project.id, source="coordinator")
    )


def log(project: Project, limit: int, offset: int) -> Sequence[Row[Any]]:
    return _LOG(project=project.id, limit=limit, offset=offset).all()


def resolve_flags(item_id: int, resolved: bool) -> None:
    db.session.execute(update(Flag).filter_by(item_id=item_id).values(resolved=resolved))


def checks(project: Project, limit: int, offset: int) -> Sequence[Row[Any]]:
    return _CHECKS(project=project.id, limit=limit, offset=offset).all()


def count_checks(project: Project) -> int:
    query = select(func.count()).select_from(KnownAnswer).filter_by(project_id=project.id, practice=False)
    return db.session.scalar(query) or 0


def check_candidates(project: Project, limit: int, offset: int) -> Sequence[Row[Any]]:
    return _CANDIDATES(project=project.id, limit=limit, offset=offset).all()


def is_practice(item_id: int) -> bool:
    return bool(db.session.scalar(select(KnownAnswer.practice).filter_by(item_id=item_id)))


def set_check(project: Project, item_id: int, wanted: bool) -> None:
    if wanted:
        row = {"item_id": item_id, "project_id": project.id, "practice": False}
        db.session.execute(upsert(KnownAnswer).values(**row).on_conflict_do_nothing())
    else:
        db.session.execute(delete(KnownAnswer).filter_by(item_id=item_id, practice=False))
