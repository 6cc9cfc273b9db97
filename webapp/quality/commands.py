"""`tagvote agreement` and `discard`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from webapp.cli import json_option, opened_project, print_json, progress_bar, tagvote

if TYPE_CHECKING:
    from webapp.db.tables.projects import Project


@contextmanager
def settled_project(name: str, while_archived: bool = True) -> Iterator["Project"]:
    with opened_project(name, while_archived=while_archived) as project:
        from webapp.quality import settling

        with progress_bar() as progress:
            settling.settle(project, progress)
        yield project


def _figure(value: float | None, style: str = ".2f") -> str:
    return "-" if value is None else format(value, style)


def printable(text: str) -> str:
    """Tweets and names must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def listed_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count) or "none"


def echo_alpha(figures: dict[str, Any]) -> None:
    if figures["alpha"] is not None:
        click.echo(
            "Krippendorff's alpha {alpha:.3f} (95%: {alpha_low:.2f} to {alpha_high:.2f}), "
            "raw agreement {raw_agreement:.0%}".format(**figures)
        )
    click.echo(figures["meaning"])


@tagvote.command()
@click.argument("name")
@json_option
def agreement(name: str, as_json: bool) -> None:
    """Show how well annotators agree, and who is discarded."""
    with settled_project(name) as project:
        from webapp.quality import crowd_reports

        figures, people = crowd_reports.agreement(project), crowd_reports.annotators(project)
    if as_json:
        print_json(figures | {"annotators": people})
        return
    echo_alpha(figures)
    click.echo(
        f"Ordinal alpha {_figure(figures['ordinal_alpha'])}, "
        f"Fleiss' kappa {_figure(figures['fleiss_kappa'])}, on {figures['items']:,} items\n"
    )
    width = max([9, *(len(person["name"]) for person in people)])
    click.echo(f"{'Annotator':{width}}    Votes  Others  Kappa   Self  Checks")
    for person in people:
        note = f"Discarded: {person['reason']}" if person["excluded"] else person["evidence"] or ""
        line = (
            f"{person['name']:{width}} {person['votes']:8,} {_figure(person['agreement'], '.0%'):>7} "
            f"{_figure(person['kappa']):>6} {_figure(person['self_agreement'], '.0%'):>6} "
            f"{_figure(person['check_accuracy'], '.0%'):>7}  {note}"
        )
        click.echo(printable(line).rstrip())


@tagvote.command()
@click.argument("name")
@click.argument("user")
@click.option("--keep", is_flag=True, help="Count their votes, whatever the evidence.")
@click.option("--automatic", is_flag=True, help="Leave it to the evidence again.")
@click.option("--preview", is_flag=True, help="Only show what the change would do to the gold.")
def discard(name: str, user: str, keep: bool, automatic: bool, preview: bool) -> None:
    """Stop counting an annotator's votes. They stay stored."""
    if keep and automatic:
        raise click.UsageError("Give --keep or --automatic, not both.")
    with settled_project(name, while_archived=preview) as project:
        from webapp.quality import overruling, queries, settling

        member = queries.member(project, user)
        if preview:
            click.echo(
                "To {ruling} them would take the gold from {gold_before:,} to {gold_after:,} items: "
                "{unsettled:,} reopen, {settled:,} settle and {relabelled:,} change label.".format(
                    **overruling.preview(project, member)
                )
            )
            return
        overruling.rule(project, None, member, "keep" if keep else "automatic" if automatic else "discard")
        settling.settle(project)
        click.echo("Their votes no longer count." if member.excluded else "Their votes count.")
