"""`tagvote estimate` and `steer`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from labeling.errors import InputError
from webapp.cli import json_option, opened_project, print_columns, print_json, progress_bar, shown, tagvote

if TYPE_CHECKING:
    from training.estimates.metrics import Metric
    from training.estimates.results import Estimates

PERIOD_HELP = (
    "all, day, week, half-month, month, own (the saved dates), or first days: 2017-09-01,2017-09-16."
)
_OFFER = "For intervals about the wider conversation that the posts come from, add --wider."
OUT = click.Path(dir_okay=False, path_type=Path)


@tagvote.command()
@click.argument("name")
@click.option("--period", default="all", show_default=True, help=PERIOD_HELP)
@click.option("--metric", "metrics", multiple=True, help="Only this metric; may be repeated.")
@click.option("--race", multiple=True, help="A candidate in the race; repeat it for each.")
@click.option("--every-post/--distinct-texts", default=None, help="Whether retweets and copies each count.")
@click.option(
    "--wider/--this-corpus", default=None, help="Whether the corpus is a sample of the wider conversation."
)
@click.option("--regions/--no-regions", default=None, help="Rows by region; on for JSON and files.")
@click.option("--leads", is_flag=True, help="Give the candidates' leads over each other instead.")
@click.option("--save", is_flag=True, help="Keep this race, counting, scope and own dates as the project's.")
@click.option("-o", "--output", "out", type=OUT, help="Write a .csv, .xlsx, .jsonl or .parquet table.")
@json_option
def estimate(
    name: str,
    period: str,
    metrics: tuple[str, ...],
    race: tuple[str, ...],
    every_post: bool | None,
    wider: bool | None,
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
        from webapp.estimates import estimates, stored_estimates, views
        from webapp.estimates.wide_intervals import why_wide

        metrics = tuple(metric_named(metric).name for metric in dict.fromkeys(metrics))
        choices = estimates.choices_of(project, race, every_post, wider)
        if save:
            dates = choices.own_dates if choices.period(period) in PERIODS else choices.period(period)
            estimates.save_choices(
                project, None, [each.name for each in choices.race], choices.every_post, dates, choices.wider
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
            _print_estimates(table, METRICS[metric])
        if not for_a_program:
            if scope := views.scope(table, choices.wider):
                click.echo(f"{scope} {_OFFER}" if table.is_certain else scope)
            if table.has_trend:
                click.echo(views.TREND_PROMISE)
        print_notes(why_wide(table), aside=for_a_program)


def print_notes(notes: list[str], aside: bool = False) -> None:
    for note in notes:
        click.echo(note, err=aside)


def _print_estimates(table: "Estimates", metric: "Metric") -> None:
    spelling = ".2f" if metric.odds else ".1%"
    figures = {"Count" if table.is_certain else "Estimate": "estimate", "Low": "low", "High": "high"}
    figures |= {"Trend": "trend", "From": "trend_low", "To": "trend_high"} if table.has_trend else {}
    figures |= {} if table.is_certain else {"Counted": "counted"}
    figures = {"Count": "estimate"} if table.is_census else figures

    def line(row: dict) -> list:
        note = row["reason"]
        if _is_certain(row) and "Low" in figures:
            row, note = row | dict.fromkeys(("low", "high", "trend_low", "trend_high")), "An exact count."
        values = [shown(row[key], spelling) for key in figures.values()]
        return [row["period"], row["region"], row["target"], *values, row["items"], row["sample"], note]

    print_columns(
        ("Period", "Region", "Target", *figures, "Items", "Sample", "Note"),
        map(line, table.rows([metric.name])),
    )


def _is_certain(row: dict) -> bool:
    return row["low"] is not None and row["low"] == row["high"]


def _print_leads(rows: list[dict], as_json: bool) -> None:
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("A lead needs two or more candidates, and a corrected estimate.")
    else:
        ends = () if all(map(_is_certain, rows)) else ("low", "high")
        print_columns(
            ("Period", "Candidate", "Over", "Points", *map(str.capitalize, ends)),
            (
                [row["period"], row["target"], row["over"], f"{100 * row['lead']:+.1f}"]
                + ["exact" if _is_certain(row) else f"{100 * row[end]:+.1f}" for end in ends]
                for row in rows
            ),
        )


@tagvote.command()
@click.argument("name")
@click.option("--sample-share", type=float, help="The plain random share of new items, from 0.05 to 1.")
@click.option("--purpose", help="What the study is for: estimate or classifier.")
@click.option("--toward", help="Sample the widest cells faster: region, or a period. `evenly` ends that.")
def steer(name: str, sample_share: float | None, purpose: str | None, toward: str | None) -> None:
    """Choose which items are likelier to be asked: by the study's purpose, or in the widest cells."""
    with opened_project(name) as project:
        from webapp.estimates import steering
        from webapp.runner import execution

        if arguments := steering.steer(project, None, sample_share, toward, purpose):
            cells = execution.run_now("steer", project, **arguments)["cells"]
            click.echo(f"Sampled {steering.BOOST:g} times as fast: {', '.join(cells)}.")
        click.echo(f"Purpose: {project.purpose}. {project.sample_share:.0%} of new items are plain random.")
