"""`tagvote plan`."""

import click

from webapp.cli import json_option, opened_project, print_columns, print_json, tagvote
from webapp.estimates.commands import PERIOD_HELP, print_notes


@tagvote.command()
@click.argument("name")
@click.option("--points", default=2.0, show_default=True, help="The goal: intervals of ± this many points.")
@click.option("--period", default="all", show_default=True, help=PERIOD_HELP)
@click.option("--regions", is_flag=True, help="Plan for each region too.")
@json_option
def plan(name: str, points: float, period: str, regions: bool, as_json: bool) -> None:
    """Say about how many more sample labels a narrower interval takes."""
    with opened_project(name, while_archived=True) as project:
        from webapp.estimates import estimates, stored_estimates
        from webapp.estimates.wide_intervals import why_wide
        from webapp.goals import planning

        table = stored_estimates.table(project, period, estimates.choices_of(project), regions)
        rows = planning.plan(table, points)
    if as_json:
        print_json(rows)
    elif len(rows) == 1:
        click.echo(f"About {rows[0]['more_labels']:,} more sample labels for ±{points:g} points.")
    else:
        keys = ("period", "region", "items", "sample", "more_labels")
        headings = ("Period", "Region", "Items", "Sample", f"More for ±{points:g} points")
        print_columns(headings, ([row[key] for key in keys] for row in rows))
    if not as_json and any(table.targets) and any(row["more_labels"] for row in rows):
        click.echo("The sample also draws any items about nobody in the race. Labels on those come on top.")
    print_notes(why_wide(table), aside=as_json)
