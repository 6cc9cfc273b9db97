"""Drop the lists of unknown words, whose examples were copies of tweets that outlived a take-back.

A list is made again when somebody next asks for it.
"""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute("DELETE FROM summaries WHERE kind = 'unknown-words'")
