"""Series of imports, and what lets a small import leave the rest of a project alone."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _owner(name: str, table: str) -> sa.Column:
    key = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, BIG, key, primary_key=True, autoincrement=False)


def _key(name: str) -> sa.Column:
    return sa.Column(name, BIG, primary_key=True, autoincrement=False)


def upgrade() -> None:
    op.execute("DELETE FROM jobs WHERE kind = 'score'")  # The job that asked for one does all by itself now.
    op.add_column("imports", sa.Column("series", sa.Text()))
    op.add_column("imports", sa.Column("additions", BIG, nullable=False, server_default="1"))
    op.create_index(
        "ix_imports_project_id_status_additions", "imports", ["project_id", "status", "additions"]
    )
    op.create_table(
        "import_ranges",
        _owner("import_id", "imports"),
        sa.Column("kind", sa.Text(), primary_key=True),
        _key("after"),
        sa.Column("last", BIG, nullable=False),
    )
    op.create_table(
        "hash_pages",
        _owner("project_id", "projects"),
        sa.Column("kind", sa.Text(), primary_key=True),
        _key("run"),
        _key("page"),
        sa.Column("entries", sa.LargeBinary(), nullable=False),
    )
    op.add_column("lineups", sa.Column("base_id", BIG))
    op.create_table(
        "lineup_fronts", _owner("lineup_id", "lineups"), sa.Column("data", sa.LargeBinary(), nullable=False)
    )
