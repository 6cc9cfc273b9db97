"""Release 0.2.0 took a wholly labelled file with texts for a random sample of all the tweets around it.

It did not record which rows had labels. But it gave a partly labelled file strata that hold only that
file's items, so a file with fewer rows than its strata have texts was wholly labelled.
"""

from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

ID_BITS = 32
NOTE = (
    "Every row is labelled, so since the upgrade these labels are not taken as a random sample of any other "
    "tweets. If they are one, import the whole table that they were drawn from as a random sample, with its "
    "other rows unlabelled."
)
projects = sa.table("projects", sa.column("id"), sa.column("revision"))
imports = sa.table(
    "imports",
    *map(sa.column, ("id", "project_id", "status")),
    *(sa.column(name, sa.JSON) for name in ("options", "account")),
)
strata = sa.table("strata", *map(sa.column, ("id", "project_id", "members", "declared")))
items = sa.table("items", sa.column("id", sa.BigInteger), sa.column("fingerprint"))
tallies = sa.table("tallies", sa.column("item_id", sa.BigInteger), sa.column("sampled"))
votes, decisions = (
    sa.table(name, *map(sa.column, ("project_id", "import_id", "item_id", "member_id")))
    for name in ("votes", "decisions")
)


def upgrade() -> None:
    done = _rows(sa.select(imports).filter_by(status="done").order_by(imports.c.id))
    samples = [record for record in done if record.options.get("random_sample")]
    for project in {record.project_id for record in samples}:
        _correct(project, [record for record in samples if record.project_id == project])


def _correct(project: int, samples: list[Any]) -> None:
    base, stored = project << ID_BITS, _rows(sa.select(strata).filter_by(project_id=project))
    members = {row.id: _unpack(row.members, base) for row in stored}
    declared = {row.id: _unpack(row.declared, base) for row in stored}
    text_of = dict(_rows(sa.select(items).where(items.c.id.between(base, base + (1 << ID_BITS) - 1))))
    mistaken, rightly_declared, later_rows = set[int](), set[int](), 0.0
    for record in reversed(samples):
        labels = _labels(record)
        # Labels that an earlier import had were not stored again.
        own = set[int]().union(*declared.values()) if len(samples) == 1 else {item for item, _ in labels}
        reached = [key for key in members if own & declared[key]]
        texts = len({text_of[item] for key in reached for item in members[key]})
        wider = [key for key in reached if members[key] - own]
        # A later file that covers these strata may have rightly declared the same labels.
        if wider and texts > max(_most_texts(record, labels, text_of), later_rows):
            mistaken.update(wider)
            account = record.account | {"notes": [*record.account["notes"], NOTE]}
            op.execute(imports.update().filter_by(id=record.id).values(account=account))
        else:
            rightly_declared |= own
            if record.account["repeated"]:
                later_rows = max(later_rows, _most_texts(record, labels, text_of))
    for key in mistaken:
        kept = (np.array(sorted(declared[key] & rightly_declared), np.int64) - base).astype("<u4").tobytes()
        op.execute(strata.update().filter_by(id=key).values(declared=kept))
        if dropped := [{"item": item} for item in declared[key] - rightly_declared]:
            unmark = tallies.update().where(tallies.c.item_id == sa.bindparam("item"))
            op.get_bind().execute(unmark.values(sampled=False), dropped)
    if mistaken:
        op.execute(projects.update().filter_by(id=project).values(revision=projects.c.revision + 1))


def _most_texts(record: Any, labels: list[Any], text_of: dict[int, int]) -> float:
    """How many texts an import can rightly be a sample of."""
    columns = [file["columns"] for file in record.account["files"]]
    if record.options.get("sentences") or not any("text" in each for each in columns):
        return np.inf
    rows = record.account["posts"] + record.account["repeated"]
    if all("annotator" in each for each in columns):  # A text then takes a row for each of its votes.
        cast = {(text_of[item], member) for item, member in labels if member}
        rows -= len(cast) - len({text for text, _ in cast})
    return rows


def _labels(record: Any) -> list[Any]:
    """Pairs of item and member. Gold has no member."""
    own = {"project_id": record.project_id, "import_id": record.id}
    each = (sa.select(table.c.item_id, table.c.member_id).filter_by(**own) for table in (votes, decisions))
    return _rows(sa.union_all(*each))


def _unpack(packed: bytes, base: int) -> set[int]:
    return set((np.frombuffer(packed, "<u4").astype(np.int64) + base).tolist())


def _rows(query: Any) -> list[Any]:
    return list(op.get_bind().execute(query))
