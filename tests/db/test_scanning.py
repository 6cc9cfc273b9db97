from sqlalchemy import func, select

from webapp.db import scanning
from webapp.db.tables.corpus import Item
from webapp.db.tables.labelling import Tally


def test_columns_come_whole_and_in_order_however_they_are_paged(site, monkeypatch):
    monkeypatch.setattr(scanning, "PAGE", 4)
    project = site.project()
    ids = site.add_items(project, "abcdefghi")
    query = select(Item.id, Item.retired, func.coalesce(Tally.votes, -1), Item.id - project.id_base)
    query = query.outerjoin(Tally, Tally.item_id == Item.id).where(scanning.among(Item.id, ids[:-1]))
    expected = [ids[:-1], [0] * 8, [-1] * 8, list(range(1, 9))]
    assert [column.tolist() for column in scanning.scan(query)] == expected
    assert scanning.integers(query.order_by(Item.id)).tolist() == expected
    assert [len(column) for column in scanning.scan(query, after=ids[-1])] == [0] * 4
