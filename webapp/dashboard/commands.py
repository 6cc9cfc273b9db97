"""`tagvote status`."""

import click

from webapp.cli import json_option, print_columns, print_json, question_option, shown, tagvote
from webapp.quality.commands import echo_alpha, listed_counts, settled_project


@tagvote.command()
@click.argument("name")
@json_option
@question_option()
def status(name: str, as_json: bool) -> None:
    """Show how far labelling is and what awaits a coordinator."""
    with settled_project(name) as project:
        from webapp.dashboard import progress
        from webapp.drift import drift
        from webapp.goals import standing

        report = progress.status(project, wait=True)
        for warning in drift.warnings_in_words(project, every_question=True):
            click.echo(warning, err=True)
    if as_json:
        print_json(report)
        return
    settled = "{settled:,} of {items:,} items settled".format(**report)
    if report["goal"]["kind"] == "items":
        click.echo(f"{settled}; about {report['votes_left']:,} votes to go")
    else:
        click.echo(f"{settled}\n{' '.join(standing.in_words(report['goal']))}")
    click.echo("{votes:,} votes from {annotators:,} annotators, {excluded:,} discarded".format(**report))
    click.echo(f"Gold: {listed_counts(report['gold'])}\nTo review: {listed_counts(report['review'])}")
    echo_alpha(report["agreement"])
    if report["questions"]:
        rows = (
            [own["question"], f"{own['settled']:,}", f"{own['contested']:,}", shown(own["alpha"], ".2f")]
            for own in report["questions"]
        )
        click.echo()
        print_columns(["Question", "Settled", "Contested", "Alpha"], rows)
