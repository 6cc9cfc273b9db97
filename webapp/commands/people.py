"""`tagvote invite` and `reset-password`."""

import click

from webapp.commands.base import opened_data, opened_project, tagvote


@tagvote.command()
@click.argument("name")
@click.option("--days", default=30, show_default=True, help="How long the link works.")
@click.option("--region", default="", help="The region of those who join with it.")
def invite(name: str, days: int, region: str) -> None:
    """Print a link by which annotators join."""
    with opened_project(name) as project:
        from webapp.actions import invitations

        click.echo(invitations.url_of(invitations.create_join_link(project, None, days, region)))


@tagvote.command("reset-password")
@click.argument("user")
def reset_password(user: str) -> None:
    """Print a one-time link that sets a new password."""
    with opened_data():
        from webapp.actions import accounts
        from webapp.address import base_url

        click.echo(base_url() + accounts.reset_path(accounts.named(user)))
