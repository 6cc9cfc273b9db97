"""`tagvote estimate` and `steer`."""

import shlex
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from labeling.errors import InputError
from webapp.cli import (
    json_option,
    opened_project,
    print_columns,
    print_json,
    progress_bar,
    question_option,
    tagvote,
)

if TYPE_CHECKING:
    from training.estimates.results import Estimates
    from webapp.db.tables.projects import Project
    from webapp.estimates.estimates import Choices
    from webapp.estimates.printing import Text
    from webapp.estimates.stored_estimates import Asked

PERIOD_HELP = (
    "all, hour, day, week, half-month, month, own (the saved dates), or first days: 2017-09-01,2017-09-16."
)
_OFFER = "For intervals about the wider conversation that the posts come from, add --wider."
_NOT_SAVED = "Items are not drawn for this counting, so intervals are wider. To change that, add --save."
OUT = click.Path(dir_okay=False, path_type=Path)


@tagvote.command()
@click.argument("name")
@click.option("--period", default="all", show_default=True, help=PERIOD_HELP)
@click.option("--metric", "metrics", multiple=True, help="Only this metric, such as share; may be repeated.")
@click.option("--race", multiple=True, help="A candidate in the race; repeat it for each.")
@click.option("--every-post/--distinct-texts", default=None, help="Whether retweets and copies each count.")
@click.option("--per-author", is_flag=True, default=None, help="Give each author one voice.")
@click.option(
    "--by", metavar="COL", help="Add rows for each value of this column, or answer to this question."
)
@click.option("--where", multiple=True, metavar="COL=VALUE", help="Only these posts; may be repeated.")
@click.option(
    "--wider/--this-corpus", default=None, help="Whether the corpus is a sample of the wider conversation."
)
@click.option(
    "--regions/--no-regions", default=None, help="Rows by region; on for JSON and files, unless split."
)
@click.option("--leads", is_flag=True, help="Give the candidates' leads over each other instead.")
@click.option("--countings", is_flag=True, help="Give the figures by text, by post and by author instead.")
@click.option("--save", is_flag=True, help="Keep this race, counting, scope and own dates as the project's.")
@click.option("-o", "--output", "out", type=OUT, help="Write a .csv, .xlsx, .jsonl or .parquet table.")
@question_option(several=True)
@json_option
def estimate(
    name: str,
    period: str,
    metrics: Sequence[str],
    regions: bool | None,
    leads: bool,
    countings: bool,
    save: bool,
    out: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Estimate voting intention, labels' shares and the other metrics, with 95% intervals."""
    if (leads or countings) and out:
        raise InputError(
            f"{'Leads' if leads else 'Countings'} are printed, as text or with --json. Leave out -o."
        )
    if (leads or countings) and given["by"]:
        raise InputError("Leads and countings are not split. For one group, use --where.")
    if countings and (leads or period != "all"):
        raise InputError("Countings are compared over the whole time. Leave out --period and --leads.")
    if save and (given["by"] or given["where"]):
        raise InputError("--by and --where are not saved. To leave posts out for good, use tagvote exclude.")
    with opened_project(name, while_archived=not save) as project:
        from labeling import export
        from training.estimates.metrics import chosen
        from training.estimates.periods import PERIODS
        from webapp.drift import drift
        from webapp.estimates import by_answer, estimates, facts, missed_hours, printing, stored_estimates
        from webapp.estimates.wide_intervals import why_wide
        from webapp.projects import questions

        choices, (every, headlines) = estimates.choices_of(project, **given), estimates.metrics_for(project)
        for_a_program = as_json or out is not None
        usual = printing.usual_metrics(every, headlines, len(choices.race))
        metrics = chosen(metrics, every) or (every if for_a_program and not countings else usual)
        if save:
            dates = choices.own_dates if choices.period(period) in PERIODS else choices.period(period)
            race = [each.name for each in choices.race]
            estimates.save_choices(
                project, None, race, choices.every_post, dates, choices.wider, choices.per_author
            )
        if leads or countings:
            asked = stored_estimates.Asked(project, choices, compares=countings)
            _print_instead(asked, period, metrics if countings else None, as_json)
            print_what_is_covered(project, asked.choices, aside=as_json)
            return
        with progress_bar() as progress:
            asked = stored_estimates.Asked(project, choices, progress, compares=not for_a_program)
            table = asked.table(
                period, for_a_program and not choices.by if regions is None else regions, metrics
            )
        marked = partial(missed_hours.marked, project, choices.period(period))
        if out:
            export.save(estimates.as_batches(marked(table.rows(metrics))), out)
        if as_json:
            print_json(list(marked(table.rows(metrics))))
        if not for_a_program:
            _print_with_remarks(asked, table, metrics)
        print_what_is_covered(project, asked.choices, aside=for_a_program)
        covers = asked.choices.coverage(project)
        for part in [*questions.parts(project), *by_answer.parts(project, choices.by)]:
            model, own = facts.of_model(part, covers), "" if project.codebook.is_plain else part.variable.name
            if model["behind"] or (model["note"] and not (for_a_program or table.is_count)):
                advice = (
                    f" Run: tagvote train {name}{own and f' --question {shlex.quote(own)}'}" * model["behind"]
                )
                click.echo((own and f"{own}: ") + model["note"] + advice, err=for_a_program)
        print_notes([*why_wide(table), *drift.warnings_in_words(project)], aside=for_a_program)


def _print_instead(asked: "Asked", period: str, countings_of: Sequence[str] | None, as_json: bool) -> None:
    from webapp.estimates import printing, views

    if countings_of:
        tables = asked.countings(countings_of)
        if as_json:
            print_json(views.counted_rows(tables, countings_of))
        else:
            _print(printing.countings(tables, countings_of))
    elif as_json:
        print_json(asked.leads(period))
    elif leads := asked.leads(period):
        _print([printing.leads(leads)])
    else:
        click.echo("A lead needs two or more candidates, and a corrected estimate.")


def _print_with_remarks(asked: "Asked", table: "Estimates", metrics: Sequence[str]) -> None:
    from training.estimates.countings import disagreements
    from webapp.estimates import estimates, printing, views

    _print(printing.estimates(table, metrics))
    if asked.choices.per_author and not asked.choices.coverage(asked.project):
        click.echo(views.COUNTING_RULES["author"])
    if asked.choices.counting != estimates.choices_of(asked.project).counting and not table.is_count:
        click.echo(_NOT_SAVED)
    if scope := views.scope(table, asked.choices.wider):
        click.echo(f"{scope} {_OFFER}" if table.is_certain else scope)
    if table.has_trend:
        click.echo(views.TREND_PROMISE)
    tables = asked.countings(metrics)
    if notes := disagreements(tables, asked.choices.counting, metrics):
        print_notes(["", f"It matters what is counted. {' '.join(notes)}"])
        _print(printing.countings(tables, metrics))


def _print(texts: Iterable["Text"]) -> None:
    for place, (title, headings, lines) in enumerate(texts):
        if title:
            click.echo("\n" * bool(place) + title)
        print_columns(headings, lines)


def print_what_is_covered(project: "Project", choices: "Choices | None" = None, aside: bool = False) -> None:
    """In a project with an attached folder, or with gaps in collecting."""
    from webapp.attaching import attachments
    from webapp.corpus import gaps
    from webapp.estimates import estimates

    if covers := (choices or estimates.choices_of(project)).coverage(project):
        click.echo(covers.note, err=aside)
        if problem := attachments.problem(project):
            click.echo(f"The folder's last update failed. {problem}", err=True)
    if missed := gaps.spans(gaps.of(project)):
        click.echo(gaps.in_words(project, missed), err=aside)


def print_notes(notes: list[str], aside: bool = False) -> None:
    for note in notes:
        click.echo(note, err=aside)


@tagvote.command()
@click.argument("name")
@click.option("--sample-share", type=float, help="The plain random share of new items, from 0.05 to 1.")
@click.option("--purpose", help="What the study is for: estimate or classifier.")
@click.option("--toward", help="Sample the widest cells faster: region, or a period. `evenly` ends that.")
@question_option()
def steer(name: str, sample_share: float | None, purpose: str | None, toward: str | None) -> None:
    """Choose which items are likelier to be asked: by the study's purpose, or in the widest cells."""
    with opened_project(name) as project:
        from webapp.estimates import steering
        from webapp.runner import execution

        if arguments := steering.steer(project, None, sample_share, toward, purpose):
            cells = execution.run_now("steer", project, **arguments)["cells"]
            click.echo(f"Sampled {steering.BOOST:g} times as fast: {', '.join(cells)}.")
        click.echo(f"Purpose: {project.purpose}. {project.sample_share:.0%} of new items are plain random.")
