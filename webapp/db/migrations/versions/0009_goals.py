"""A project's goal."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    project = sa.ForeignKey("projects.id", ondelete="CASCADE")
    op.create_table(
        "goals",
        sa.Column("project_id", BIG, project, primary_key=True, autoincrement=False),
        sa.Column("points", sa.Double()),
        sa.Column("period", sa.Text(), nullable=False),
        sa.Column("regions", sa.Boolean(), nullable=False),
        sa.Column("clicks", BIG),
        sa.Column("stop", sa.Boolean(), nullable=False),
    )
