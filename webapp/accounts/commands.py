"""`tagvote reset-password`."""

import click

from webapp.cli import opened_data, tagvote


@tagvote.command("reset-password")
@click.argument("user")
def reset_password(user: str) -> None:
    """Print a one-time link that sets a new password."""
    with opened_data():
        from webapp.accounts import accounts
        from webapp.address import base_url

        click.echo(base_url() + accounts.reset_path(accounts.named(user)))
