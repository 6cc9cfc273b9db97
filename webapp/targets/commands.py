"""`tagvote targets`."""

import click

from labeling.errors import InputError
from webapp.cli import json_option, opened_project, print_json, progress_bar, tagvote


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
                    changes = targets.change_now(project, wanted, remove, progress)
                click.echo("Items added: {added:,}. Retired: {retired:,}.".format(**changes), err=True)
                _warn_of_retiring(changes["labelled"])
            result = targets.listed(project)
    if as_json:
        print_json(result)
        return
    for each in result:
        if preview:
            shift = f"{each['gained']['count']:,} new, {each['lost']['count']:,} lost"
            click.echo(f"{each['name']}: {each['matches']:,} of {each['texts']:,} texts ({shift})")
            for alias in each["aliases"]:
                click.echo(f"{alias['matches']:>11,}  {alias['alias']}")
            _warn_of_retiring(each["labelled_to_retire"])
        else:
            click.echo(f"{each['items']:>11,}  {each['name']}  {', '.join(each['aliases'])}".rstrip())


def _warn_of_retiring(labelled: int) -> None:
    if labelled:
        click.echo(
            f"Items with votes or gold that this retires: {labelled:,}. They stay in the gold and votes "
            "exports, but feed no model or estimate. Changing the aliases back restores them.",
            err=True,
        )
