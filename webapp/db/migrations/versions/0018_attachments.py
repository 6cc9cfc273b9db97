"""Attached folders."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    project = sa.ForeignKey("projects.id", ondelete="CASCADE")
    documents = ("options", "draw", "model", "sums")
    op.create_table(
        "attachments",
        sa.Column("project_id", BIG, project, primary_key=True, autoincrement=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("scheduler", sa.Text()),
        sa.Column("size", BIG, nullable=False),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
        *(sa.Column(name, sa.JSON(none_as_null=True), nullable=False) for name in documents),
    )
