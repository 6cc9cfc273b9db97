"""A practice tweet keeps its own answer, and a member their step in the round."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("members", sa.Column("practice_step", _NUMBER, nullable=False, server_default="0"))
    op.add_column("known_answers", sa.Column("label", _NUMBER))
    # The coordinator's standing decision. If Review undid them all, the last of those.
    op.execute("""
        UPDATE known_answers SET label = (
            SELECT label FROM decisions WHERE item_id = known_answers.item_id AND source = 'coordinator'
            ORDER BY undone, id DESC LIMIT 1)
        WHERE practice""")
