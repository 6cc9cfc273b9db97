"""`tagvote estimate`, `plan` and `steer`."""

from collections.abc import Iterable
from pathlib import Path

import click

from labeling.errors import InputError
from webapp.cli import json_option, opened_project, print_columns, print_json, progress_bar, shown, tagvote

_PERIODS = "all, day, week, half-month, month, own (the saved dates), or first days: 2017-09-01,2017-09-16."
OUT = click.Path(dir_okay=False, path_type=Path)


@tagvote.command()
@click.argument("name")
@click.option("--period", default="all", show_default=True, help=_PERIODS)
@click.option("--metric", "metrics", multiple=True, help="Only this metric; may be repeated.")
@click.option("--race", multiple=True, help="A candidate in the race; repeat it for each.")
@click.option("--every-post/--distinct-texts", default=None, help="Whether retweets and copies each count.")
@click.option("--regions/--no-regions", default=None, help="Rows by region; on for JSON and files.")
@click.option("--leads", is_flag=True, help="Give the candidates' leads over each other instead.")
@click.option("--save", is_flag=True, help="Keep this race, counting and own dates as the project's.")
@click.option("-o", "--output", "out", type=OUT, help="Write a .csv, .xlsx, .jsonl or .parquet table.")
@json_option
def estimate(
    name: str,
    period: str,
    metrics: tuple[str, ...],
    race: tuple[str, ...],
    every_post: bool | None,
    regions: bool | None,
    leads: bool,
    save: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    """Estimate voting intention and the other metrics, with 95% intervals."""
    if leads and out:
        raise InputError("Leads are printed, as text or with --json. Leave out -o.")
    with opened_project(name, while_archived=not save) as project:
        from labeling import export
        from training.estimates.metrics import METRICS, headline, metric_named
        from training.estimates.periods import PERIODS
        from webapp.estimates import estimates, steering, stored_estimates

        metrics = tuple(metric_named(metric).name for metric in dict.fromkeys(metrics))
        choices = estimates.choices_of(project, race, every_post)
        if save:
            dates = choices.own_dates if choices.period(period) in PERIODS else choices.period(period)
            estimates.save_choices(
                project, None, [each.name for each in choices.race], choices.every_post, dates
            )
        if leads:
            _print_leads(stored_estimates.leads(project, period, choices), as_json)
            return
        for_a_program = as_json or out is not None
        with progress_bar() as progress:
            by_region = for_a_program if regions is None else regions
            table = stored_estimates.table(project, period, choices, by_region, progress)
        metrics = metrics or (tuple(METRICS) if for_a_program else (headline(len(table.targets)).name,))
        if out:
            export.save(estimates.as_batches(table.rows(metrics)), out)
        if as_json:
            print_json(list(table.rows(metrics)))
        for metric in () if for_a_program else metrics:
            click.echo(METRICS[metric].title)
            _print_estimates(table.rows([metric]), ".2f" if METRICS[metric].odds else ".1%")
        _print_notes(steering.why_wide(table), aside=for_a_program)


def _print_notes(notes: list[str], aside: bool = False) -> None:
    for note in notes:
        click.echo(note, err=aside)


def _print_estimates(rows: Iterable[dict], spelling: str) -> None:
    print_columns(
        ("Period", "Region", "Target", "Estimate", "Low", "High", "Counted", "Items", "Sample", "Note"),
        (
            [row["period"], row["region"], row["target"]]
            + [shown(row[key], spelling) for key in ("estimate", "low", "high", "counted")]
            + [row["items"], row["sample"], row["reason"]]
            for row in rows
        ),
    )


def _print_leads(rows: list[dict], as_json: bool) -> None:
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("A lead needs two or more candidates, and a corrected estimate.")
    else:
        print_columns(
            ("Period", "Candidate", "Over", "Points", "Low", "High"),
            (
                [row["period"], row["target"], row["over"]]
                + [f"{100 * row[key]:+.1f}" for key in ("lead", "low", "high")]
                for row in rows
            ),
        )


@tagvote.command()
@click.argument("name")
@click.option("--points", default=2.0, show_default=True, help="The goal: intervals of ± this many points.")
@click.option("--period", default="all", show_default=True, help=_PERIODS)
@click.option("--regions", is_flag=True, help="Plan for each region too.")
@json_option
def plan(name: str, points: float, period: str, regions: bool, as_json: bool) -> None:
    """Say about how many more sample labels a narrower interval takes."""
    with opened_project(name, while_archived=True) as project:
        from webapp.estimates import estimates, steering, stored_estimates

        table = stored_estimates.table(project, period, estimates.choices_of(project), regions)
        rows = steering.plan(table, points)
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
    _print_notes(steering.why_wide(table), aside=as_json)


@tagvote.command()
@click.argument("name")
@click.option("--sample-share", type=float, help="The random sample's share of new items, from 0.05 to 1.")
@click.option("--toward", help="Sample the widest cells faster: region, or a period. `evenly` ends that.")
def steer(name: str, sample_share: float | None, toward: str | None) -> None:
    """Turn annotators toward the random sample, or toward its widest cells."""
    with opened_project(name) as project:
        from webapp.estimates import steering
        from webapp.runner import execution

        if arguments := steering.steer(project, None, sample_share, toward):
            cells = execution.run_now("steer", project, **arguments)["cells"]
            click.echo(f"Sampled {steering.BOOST:g} times as fast: {', '.join(cells)}.")
        click.echo(f"The random sample gets {project.sample_share:.0%} of new items.")
