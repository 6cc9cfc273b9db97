"""`tagvote targets` and `suggest`."""

from datetime import datetime
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import click

from labeling.errors import InputError
from webapp.cli import json_option, opened_project, print_columns, print_json, progress_bar, tagvote

if TYPE_CHECKING:
    from webapp.db.tables.projects import Project


@tagvote.command("targets")
@click.argument("name")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="TARGET=ALIASES",
    help="As in “Ana Ruiz=ruiz,@anaruiz,#ruiz*”.",
)
@click.option("--remove", metavar="TARGET", help="Remove a target whose items have no votes or gold.")
@click.option("--preview", is_flag=True, help="Show what --set would match, and change nothing.")
@json_option
def edit_targets(
    name: str, settings: tuple[str, ...], remove: str | None, preview: bool, as_json: bool
) -> None:
    """List a project's targets, or set their aliases."""
    if preview and (remove or not settings):
        raise InputError("--preview shows what --set would match. Give it --set alone.")
    wanted = [
        (target, aliases if sign else None)
        for target, sign, aliases in (each.partition("=") for each in settings)
    ]
    with opened_project(name, while_archived=preview or not (wanted or remove)) as project:
        from webapp.targets import previews, targets

        if preview:
            result = [
                {"name": target, **previews.preview(project, target, aliases)} for target, aliases in wanted
            ]
        else:
            if wanted or remove:
                with progress_bar() as progress:
                    _print_changes(targets.change_now(project, wanted, remove, progress))
            result = targets.listed(project)
    if as_json:
        print_json(result)
        return
    for each in result:
        if preview:
            _print_preview(each)
        else:
            click.echo(f"{each['items']:>11,}  {each['name']}  {', '.join(each['aliases'])}".rstrip())


@tagvote.command()
@click.argument("name")
@click.option(
    "--accept", nargs=2, multiple=True, metavar="TARGET TERM", help="Add it to the aliases. Repeatable."
)
@click.option(
    "--dismiss", nargs=2, multiple=True, metavar="TARGET TERM", help="Never suggest it again. Repeatable."
)
@click.option("--preview", is_flag=True, help="Show what --accept would match, and change nothing.")
@json_option
def suggest(
    name: str,
    accept: tuple[tuple[str, str], ...],
    dismiss: tuple[tuple[str, str], ...],
    preview: bool,
    as_json: bool,
) -> None:
    """List hashtags, handles and nicknames that go with each target and are not among its aliases."""
    if preview and (dismiss or not accept):
        raise InputError("--preview shows what --accept would match. Give it --accept alone.")
    with opened_project(name, while_archived=preview or not (accept or dismiss)) as project:
        from webapp.corpus import corpus
        from webapp.targets import previews, suggestions

        if preview:
            wanted = suggestions.aliases_with(project, accept).items()
            matches = [{"name": own, **previews.preview(project, own, aliases)} for own, aliases in wanted]
            if as_json:
                print_json(matches)
            for each in [] if as_json else matches:
                _print_preview(each)
            return
        with progress_bar() as progress:
            if changes := suggestions.decide_now(project, accept, dismiss, progress):
                _print_changes(changes)
            found = suggestions.current(project, progress)
        if as_json:
            print_json(found)
        elif not corpus.targets(project):
            click.echo(
                f"There are no targets yet. Name them first: tagvote targets {name} --set NAME=ALIASES"
            )
        else:
            _print_suggestions(project, found)


def _print_suggestions(project: "Project", found: dict[str, Any]) -> None:
    rows = [
        [
            *(each[name] for name in ("target", "term", "trend")),
            *(each[name] and f"{each[name]:,}" for name in ("texts", "with_target", "authors", "adds")),
            each["since"] and datetime.fromtimestamp(each["since"], ZoneInfo(project.time_zone)).date(),
            (each["example"] or "")[:60],
        ]
        for each in found["suggestions"]
    ]
    if not rows:
        click.echo("There is nothing to suggest.")
        return
    headings = ["Target", "Term", "Trend", "Texts", "About it", "Authors", "Adds posts", "Since", "Example"]
    print_columns(headings, rows)
    if found["estimated"]:
        click.echo("Estimated from the newest texts and a random part of the rest.")


def _print_preview(found: dict[str, Any]) -> None:
    shift = f"{found['gained']['count']:,} new, {found['lost']['count']:,} lost"
    click.echo(f"{found['name']}: {found['matches']:,} of {found['texts']:,} texts ({shift})")
    for alias in found["aliases"]:
        click.echo(f"{alias['matches']:>11,}  {alias['alias']}")
    _warn_of_retiring(found["labelled_to_retire"])


def _print_changes(changes: dict[str, Any]) -> None:
    click.echo("Items added: {added:,}. Retired: {retired:,}.".format(**changes), err=True)
    _warn_of_retiring(changes["labelled"])


def _warn_of_retiring(labelled: int) -> None:
    if labelled:
        click.echo(
            f"Items with votes or gold that this retires: {labelled:,}. They stay in the gold and votes "
            "exports, but feed no model or estimate. Changing the aliases back restores them.",
            err=True,
        )
