"""`tagvote polls import`, `compare`, `correlate` and `remove`."""

from pathlib import Path
from typing import Any

import click

from webapp.cli import (
    json_option,
    opened_project,
    print_columns,
    print_json,
    progress_bar,
    question_option,
    shown,
    tagvote,
)
from webapp.estimates.commands import print_what_is_covered
from webapp.table_options import print_account, table_options, upload_of


@tagvote.group("polls")
def polls_group() -> None:
    """Import published polls and results, and hold the estimates against them."""


@polls_group.command("import")
@click.argument("name")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--kind", type=click.Choice(["intention", "rejection", "result"]), help="Unless a row says.")
@click.option("--date", help="The day (YYYY-MM-DD), for a table without dates.")
@click.option("--dates", type=click.Choice(["day-first", "month-first"]), help="How to read 01/02/2024.")
@click.option("--year", metavar="YYYY", help="The year, for dates without one.")
@click.option("--headings", metavar="A,B", help="Names for the columns of shares that have no heading.")
@table_options
@json_option
def import_(name: str, file: Path, as_json: bool, **options: Any) -> None:
    """Import a wide or long table of polls, or an election result."""
    with opened_project(name) as project:
        from webapp.polls import polls

        defaults = {key: options.pop(key) for key in polls.OPTIONS}
        imported = polls.import_file(project, None, upload_of(file, **options), defaults)
    if as_json:
        print_json(imported)
    else:
        print_account(imported["file"], options["preview"], polls.in_words(imported))


@polls_group.command()
@click.argument("name")
@click.argument("file")
def remove(name: str, file: str) -> None:
    """Remove the polls that were imported from a file of this name."""
    with opened_project(name) as project:
        from webapp.polls import polls

        click.echo(f"Removed {polls.remove(project, None, file_name=Path(file).name):,}.")


@polls_group.command()
@click.argument("name")
@click.option(
    "--period", help="all, day, week, half-month, month or own; chosen by the time span unless given."
)
@click.option("--start", help="The period's first day; the last one before the result unless given.")
@click.option("--rescale", flag_value="1", help="Rescale polls to the candidates in the race.")
@question_option()
@json_option
def compare(name: str, start: str | None, as_json: bool, **options: str) -> None:
    """Show estimate, polls and result side by side, with mean absolute errors."""
    with opened_project(name, while_archived=True) as project, progress_bar() as progress:
        from webapp.estimates import stored_estimates
        from webapp.estimates.views import View
        from webapp.polls.comparisons import Published

        view = View.of(project, stored_estimates.current(project, progress), options)
        found = Published.of(project, view.results).comparison(view.period, start, view.rescale)
        print_what_is_covered(project, aside=True)
    if as_json:
        print_json(found)
        return
    targets = [name for name in view.results.summary["targets"] if name]
    ours = {
        "pollster": "Estimate" if found["reading"] == "estimate" else "Counted",
        "end": found["period"] and f"from {found['period']}",
        "shares": found["estimate"],
        "from_estimate": None,
        "from_result": found["estimate_error"],
    }
    rows = []
    for row in (ours, *found["sources"]):
        shares = [shown(row["shares"].get(target)) for target in targets]
        errors = [row["from_estimate"], row["from_result"]]
        points = [None if error is None else f"{100 * error:.1f}" for error in errors]
        rows.append([row["pollster"], row["end"], *shares, *points])
    print_columns(("Source", "Date", *targets, "Off the estimate", "Off the result"), rows)
    if not found["sources"]:
        click.echo("No national poll about these candidates closed near this period.")
    elif found["other_candidates"] and not view.rescale:
        click.echo(f"The polls also cover {', '.join(found['other_candidates'])}. --rescale leaves them out.")


@polls_group.command()
@click.argument("name")
@click.option("--reading", type=click.Choice(["counted", "estimate"]), default="counted", show_default=True)
@question_option()
@json_option
def correlate(name: str, reading: str, as_json: bool) -> None:
    """Correlate each daily metric with vote intention and rejection."""
    with opened_project(name, while_archived=True) as project, progress_bar() as progress:
        from webapp.estimates import stored_estimates
        from webapp.polls.comparisons import Published

        rows = Published.of(project, stored_estimates.current(project, progress)).correlation_rows(reading)
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("A correlation needs posts with dates, and national polls about the project's targets.")
    else:
        keys = ("measure", "target", "metric", "polls", "days")
        print_columns(
            ("Against", "Target", "Metric", "Real polls", "Days", "r", "Note"),
            ([*(row[key] for key in keys), shown(row["r"], "+.2f"), row["reason"]] for row in rows),
        )
