"""`tagvote new` and `token`."""

import click

from webapp.commands.base import opened_data, opened_project, tagvote


@tagvote.command()
@click.argument("name")
@click.option(
    "--labels",
    default="election",
    show_default=True,
    help="A preset (election, political, sentiment, tass) or your own, as in a,b,c.",
)
@click.option("--language", default="en", show_default=True, help="The tweets' language, such as es.")
@click.option("--votes", default="2-5", show_default=True, help="Votes per item: a number or a range.")
@click.option("--title", default="", help="What annotators see; NAME unless given.")
def new(name: str, labels: str, language: str, votes: str, title: str) -> None:
    """Create a project."""
    with opened_data():
        from webapp.actions import new_project

        project = new_project.create(name, labels, language, votes, title)
        names = ", ".join(label.name for label in project.labels)
        click.echo(f"Created {project.name} with the labels {names}.")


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
        from webapp.actions import memberships

        click.echo(memberships.token_for(project, user, role))
