"""`tagvote new`."""

import click

from webapp.cli import opened_data, tagvote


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
@click.option("--purpose", default="estimate", show_default=True, help="Or classifier. It tilts the draw.")
def new(name: str, labels: str, language: str, votes: str, title: str, purpose: str) -> None:
    """Create a project."""
    with opened_data():
        from webapp.projects import creation

        project = creation.create(name, labels, language, votes, title, purpose=purpose)
        names = ", ".join(label.name for label in project.labels)
        click.echo(f"Created {project.name} with the labels {names}.")
