"""Keep the one spelling of each lexicon entry that counts, and drop the lists of unknown words.

Those lists' examples were copies of tweets, which outlived a take-back. A list is made again when asked for.
"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

training = sa.table("training", sa.column("project_id"), sa.column("lexicon", sa.JSON))


def upgrade() -> None:
    op.execute("DELETE FROM summaries WHERE kind = 'unknown-words'")
    connection = op.get_bind()
    for project, lexicon in connection.execute(sa.select(training)).all():
        # Slow to import, and a new installation has no use for it.
        from training.text.lexicon import one_spelling_each

        kept = one_spelling_each(lexicon)
        connection.execute(training.update().filter_by(project_id=project).values(lexicon=kept))
