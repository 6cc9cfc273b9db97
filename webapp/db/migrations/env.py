"""Alembic's entry point. The caller owns the connection and its transaction."""

from alembic import context

from webapp.db.schema import all_tables

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=all_tables(),
    render_as_batch=True,
)
with context.begin_transaction():
    context.run_migrations()
