"""Sign-outs, forms that were sent, and roles that an administrator only holds as such."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "ended_sessions",
        sa.Column("user_id", BIG, sa.ForeignKey("users.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("nonce", sa.Text(), primary_key=True),
    )
    op.create_table(
        "sent_forms",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("sent_at", sa.Double(), nullable=False, index=True),
        sa.Column("answer", sa.Text()),
    )
    op.add_column("members", sa.Column("own_role", sa.Text()))
    # An administrator who neither joined a project, created it nor was appointed in it has only opened it.
    op.execute("""
        UPDATE members SET own_role = 'none'
        WHERE role = 'coordinator' AND consented_at IS NULL
        AND user_id IN (SELECT id FROM users WHERE is_admin)
        AND NOT EXISTS (
            SELECT 1 FROM audit a WHERE a.project_id = members.project_id
            AND (a.actor_id = members.id AND a.text = 'Project created.'
                 OR a.subject_id = members.id AND a.text = 'Role set to coordinator.'))""")
