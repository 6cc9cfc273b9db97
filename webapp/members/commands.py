"""`tagvote invite` and `token`."""

import click

from webapp.cli import opened_project, tagvote


@tagvote.command()
@click.argument("name")
@click.option("--days", default=30, show_default=True, help="How long the link works.")
@click.option("--region", default="", help="The region of those who join with it.")
def invite(name: str, days: int, region: str) -> None:
    """Print a link by which annotators join."""
    with opened_project(name) as project:
        from webapp.accounts import secret_links
        from webapp.members import invitations

        click.echo(secret_links.url_of(invitations.create_join_link(project, None, days, region)))


@tagvote.command()
@click.argument("name")
@click.argument("user")
@click.option(
    "--role",
    type=click.Choice(["annotator", "researcher", "coordinator"]),
    help="A new member is an annotator, and an existing one keeps their role, unless this is given.",
)
def token(name: str, user: str, role: str | None) -> None:
    """Print an API token for a member, who is added if new."""
    with opened_project(name) as project:
        from webapp.members import members

        click.echo(members.token_for(project, user, role))
