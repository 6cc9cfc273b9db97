"""A target remembers the suggested aliases that were dismissed."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("targets", sa.Column("dismissed", sa.JSON()))
