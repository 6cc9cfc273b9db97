"""One stream with known chances replaces a sample stream and a ranking.

A stratum's sample was its items in key order up to some point, which is a clock that ran at one rate.
Labels from the ranking stay, and join the sample when the clock passes their keys.
"""

import time
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

from labeling.assignment import random_keys

revision = "0007"
down_revision = "0006"

ID_BITS, CHUNK, RECORDS_A_ROW = 32, 128, 32_768
BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
RECORD = np.dtype(
    [
        (name, "<f4")
        for name in ("start", "rate", "head_start", "answered", "settled", "estimate", "classifier")
    ]
    + [("steered", "?")]
)


def upgrade() -> None:
    op.execute("DELETE FROM lineup_chunks")
    op.execute("DELETE FROM lineups")
    op.execute(sa.text("DELETE FROM strata WHERE members = :none").bindparams(none=b""))
    with op.batch_alter_table("lineups") as lineups:
        for column in ("stratum_id", "weight", "drawn", "next_key"):
            lineups.drop_column(column)
        added: dict[str, Any] = {
            "live": sa.Boolean(),
            "basis": sa.Text(),
            "steered": sa.Boolean(),
            "scored": sa.Boolean(),
            "made_at": sa.Double(),
        }
        for column, kind in added.items():
            lineups.add_column(sa.Column(column, kind, nullable=False))
    op.create_table(
        "lineup_clocks",
        sa.Column("lineup_id", BIG, sa.ForeignKey("lineups.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", BIG, primary_key=True),
        sa.Column("records", sa.LargeBinary(), nullable=False),
    )
    op.add_column("projects", sa.Column("purpose", sa.Text(), nullable=False, server_default="estimate"))
    for project in _rows("SELECT id, salt, last_item_id FROM projects"):
        _line_up(project)
    op.drop_column("strata", "weight")

    # The two queues of started items become one.
    op.drop_index("ix_tallies_queue", "tallies")
    op.drop_index("ix_tallies_regional_queue", "tallies")
    op.drop_column("tallies", "sampled")
    _index("ix_tallies_queue", ["project_id", "queued"], "queued IS NOT NULL")
    regional = "queued IS NOT NULL AND region IS NOT NULL"
    _index("ix_tallies_regional_queue", ["project_id", "region", "queued"], regional)


def _line_up(project: Any) -> None:
    base = project.id << ID_BITS
    size, own = max(project.last_item_id - base, 0) + 1, {"first": base, "last": project.last_item_id}

    def flags(table: str, key: str, condition: str) -> np.ndarray:
        found = _rows(
            f"SELECT {key} FROM {table} WHERE {key} BETWEEN :first AND :last AND {condition}", **own
        )
        return np.bincount(np.array([row[0] for row in found], np.int64) - base, minlength=size) > 0

    retired, sampled = flags("items", "id", "retired"), flags("tallies", "item_id", "sampled")
    waiting = ~flags("tallies", "item_id", "(opened OR status != 'open')") & ~retired
    keys = -np.log1p(-random_keys(base + np.arange(size), project.salt))
    records = np.zeros(size, RECORD)
    records["estimate"] = records["classifier"] = np.nan
    for stratum in _rows("SELECT * FROM strata WHERE project_id = :project", project=project.id):
        members = np.frombuffer(stratum.members, "<u4")
        records["rate"][members], records["steered"][members] = stratum.weight, stratum.weight != 1
        live = members[~retired[members]]
        declared = np.isin(live, np.frombuffer(stratum.declared, "<u4"))
        records["head_start"][members] = -np.log1p(-min(declared.sum() / max(len(live), 1), 1 - 1e-9))
        if (drawn := sampled[live] & ~declared).any():
            # The sample ran past the last item drawn, up to the next that waited.
            last = keys[live[drawn]].max()
            later = keys[live[waiting[live] & ~declared & (keys[live] > last)]].min(initial=np.inf)
            last = keys[live[keys[live] < later]].max()
            records["start"][members] = (last + later) / 2 if later < np.inf else last * 1.001
    order = np.flatnonzero(waiting & (records["rate"] > 0))
    order = order[np.argsort((keys[order] + records["head_start"][order]) / records["rate"][order])]
    ((lineup,),) = _rows(
        """INSERT INTO lineups (project_id, live, size, position, basis, steered, scored, made_at)
        VALUES (:project, TRUE, :size, 0, '', :steered, FALSE, :now) RETURNING id""",
        project=project.id,
        size=len(order),
        steered=bool(records["steered"].any()),
        now=time.time(),
    )
    _store("lineup_chunks", "items", lineup, order.astype("<u4"), CHUNK)
    _store("lineup_clocks", "records", lineup, records, RECORDS_A_ROW)


def _store(table: str, column: str, lineup: int, values: np.ndarray, step: int) -> None:
    insert = sa.text(f"INSERT INTO {table} (lineup_id, number, {column}) VALUES (:lineup, :number, :packed)")
    for start in range(0, len(values), step):
        row = {"lineup": lineup, "number": start // step, "packed": values[start : start + step].tobytes()}
        op.get_bind().execute(insert, row)


def _index(name: str, columns: list[str], where: str) -> None:
    op.create_index(name, "tallies", columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def _rows(query: str, **values: Any) -> list[Any]:
    return list(op.get_bind().execute(sa.text(query), values))
