"""A project may treat its corpus as a sample of the wider conversation."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column(
        "estimate_settings", sa.Column("wider", sa.Boolean(), nullable=False, server_default=sa.false())
    )
