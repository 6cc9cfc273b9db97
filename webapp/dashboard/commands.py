"""`tagvote status`."""

import click

from webapp.cli import json_option, print_json, tagvote
from webapp.quality.commands import echo_alpha, listed_counts, settled_project


@tagvote.command()
@click.argument("name")
@json_option
def status(name: str, as_json: bool) -> None:
    """Show how far labelling is and what awaits a coordinator."""
    with settled_project(name) as project:
        from webapp.dashboard import progress

        report = progress.status(project)
    if as_json:
        print_json(report)
        return
    click.echo("{settled:,} of {items:,} items settled; about {votes_left:,} votes to go".format(**report))
    click.echo("{votes:,} votes from {annotators:,} annotators, {excluded:,} discarded".format(**report))
    click.echo(f"Gold: {listed_counts(report['gold'])}\nTo review: {listed_counts(report['review'])}")
    echo_alpha(report["agreement"])
