"""`tagvote drift`."""

from datetime import datetime
from zoneinfo import ZoneInfo

import click

from webapp.cli import (
    json_option,
    opened_project,
    print_columns,
    print_json,
    progress_bar,
    question_option,
    tagvote,
)


@tagvote.command("drift")
@click.argument("name")
@question_option()
@json_option
def check_drift(name: str, as_json: bool) -> None:
    """Check whether the model errs more on the newest posts than on earlier ones."""
    with opened_project(name, while_archived=True) as project, progress_bar() as progress:
        from webapp.drift import drift

        found, zone = drift.current(project, progress), ZoneInfo(project.time_zone)
    if as_json:
        print_json(found)
        return
    click.echo(" ".join(filter(None, (found["finding"], found["advice"]))))
    rows = [
        [
            *(f"{datetime.fromtimestamp(each[end], zone):%Y-%m-%d %H:%M}" for end in ("first", "last")),
            f"{each['labels']:,}",
            "{error:.0%} ({low:.0%} to {high:.0%})".format(**each),
        ]
        for each in found["course"]
    ]
    if rows:
        click.echo()
        print_columns(["Posts from", "Until", "Labels", "Wrong"], rows)
