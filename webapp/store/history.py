"""An annotator's latest answers."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, select

from webapp.store.database import db
from webapp.store.tables.corpus import Item, Post, Target
from webapp.store.tables.labelling import Claim
from webapp.store.tables.people import Member


def latest_answers(member: Member, count: int) -> Sequence[Row[Any]]:
    query = (
        select(Claim.token, Claim.revision, Claim.label, Item.text, Post.context, Post.link_words)
        .add_columns(Target.name.label("target"))
        .join(Item, Item.id == Claim.item_id)
        .outerjoin(Post, Post.id == Item.post_id)
        .outerjoin(Target, Target.id == Item.target_id)
        .where(Claim.member_id == member.id, Claim.status.in_(["voted", "skipped"]))
    )
    return db.session.execute(query.order_by(Claim.ordinal.desc()).limit(count)).all()
