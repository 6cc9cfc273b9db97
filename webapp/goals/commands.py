"""`tagvote goal` and `plan`."""

from typing import Any

import click

from labeling.errors import InputError
from webapp.cli import json_option, opened_project, print_columns, print_json, question_option, tagvote
from webapp.estimates.commands import PERIOD_HELP, print_notes, print_what_is_covered


@tagvote.command()
@click.argument("name")
@click.option("--points", type=float, help="Aim for intervals of ± this many points.")
@click.option("--period", help=f"The points hold in each period: {PERIOD_HELP}")
@click.option("--regions", is_flag=True, default=None, help="The points hold in each region.")
@click.option("--question", metavar="NAME", help="The points hold for this question, and not the main one.")
@click.option("--clicks", type=int, help="Aim to spend this many clicks in all.")
@click.option("--every-item", is_flag=True, default=None, help="Aim to label everything.")
@click.option(
    "--stop/--no-stop", default=None, help="Whether a worker pauses labelling once the goal is met."
)
@click.option("--clear", is_flag=True, help="Remove the goal.")
@click.option("--pause/--resume", default=None, help="Pause labelling now, or resume it.")
@json_option
def goal(name: str, stop: bool | None, clear: bool, pause: bool | None, as_json: bool, **aim: Any) -> None:
    """Set the study's goal, or show how far off it is in clicks and hours."""
    aim = {option: value for option, value in aim.items() if value is not None}
    if clear and (aim or stop is not None):
        raise InputError("Either set a goal or remove it (--clear).")
    only_looks = not aim and not clear and stop is None and pause is None
    with opened_project(name, while_archived=only_looks) as project:
        from webapp.goals import goals, standing

        if aim:
            goals.set_goal(project, None, **aim, stop=bool(stop))
        elif stop is not None:
            goals.set_stop(project, None, stop)
        elif clear:
            goals.clear(project, None)
        if pause is not None:
            goals.set_paused(project, None, pause)
        found = standing.current(project)
        paused, toward = project.status == "paused", (goals.of(project) or goals.Goal()).toward
    if as_json:
        print_json(found)
        return
    print_notes(standing.in_words(found) + found["notes"])
    if paused:
        click.echo(f"Labelling is paused. To go on: tagvote goal {name} --resume")
    elif found["met"] and found["kind"] != "items":
        click.echo(f"To stop here: tagvote goal {name} --pause")
    elif toward and found["cells"] > 1 and found["more_clicks"]:
        click.echo(f"To get there sooner: tagvote steer {name} --toward {toward}")


@tagvote.command()
@click.argument("name")
@click.option("--points", default=2.0, show_default=True, help="The goal: intervals of ± this many points.")
@click.option("--period", default="all", show_default=True, help=PERIOD_HELP)
@click.option("--regions", is_flag=True, help="Plan for each region too.")
@question_option(several=True)
@json_option
def plan(name: str, points: float, period: str, regions: bool, as_json: bool) -> None:
    """Say about how many more labels, clicks and hours a narrower interval takes."""
    with opened_project(name, while_archived=True) as project:
        from training.estimates.planner import in_points
        from webapp.estimates import estimates, stored_estimates
        from webapp.estimates.wide_intervals import why_wide
        from webapp.goals import planning, standing

        choices = estimates.choices_of(project)
        table = stored_estimates.table(project, period, choices, regions)
        rows = planning.plan(project, table, choices, points)
        print_what_is_covered(project, choices.for_period(choices.period(period)), aside=True)
    if as_json:
        print_json(rows)
    elif len(rows) == 1 and (rows[0]["problem"] or not rows[0]["more_labels"]):
        click.echo(rows[0]["problem"] or f"The intervals are within {in_points(points)}.")
    elif len(rows) == 1:
        click.echo(f"About {rows[0]['more_labels']:,} more sample labels for {in_points(points)}.")
        click.echo(f"That is {standing.work_in_words(rows[0]['more_clicks'], rows[0]['work_hours'])}.")
    else:
        headings = ("Period", "Region", "Items", "Sample", f"More for {in_points(points)}", "Clicks", "Hours")
        print_columns(headings, map(_plan_line, rows))
        click.echo("Clicks and hours are the whole study's, until that row has its labels.")
    if not as_json and any(table.targets) and any(row["more_labels"] and not row["problem"] for row in rows):
        click.echo("The clicks include those on any items about nobody in the race.")
    print_notes(why_wide(table), aside=as_json)


def _plan_line(row: dict[str, Any]) -> list[Any]:
    work = [row["more_labels"], row["more_clicks"], f"{row['work_hours']:.1f}"]
    if row["problem"] and row["items"]:
        work = ["out of reach", "-", "-"]
    return [row["period"], row["region"], row["items"], row["sample"], *work]
