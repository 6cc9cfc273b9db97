"""`tagvote reset-password`."""

import click

from webapp.cli import opened_data, tagvote


@tagvote.command("reset-password")
@click.argument("user")
def reset_password(user: str) -> None:
    """Print a one-time link that sets a new password."""
    with opened_data():
        from webapp.accounts import account_links, accounts, secret_links

        click.echo(secret_links.url_of(account_links.new_reset_link(accounts.named(user))))
