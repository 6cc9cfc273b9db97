"""`tagvote exclude`."""

from typing import TYPE_CHECKING, Any

import click

from labeling.errors import InputError
from webapp.cli import json_option, opened_project, print_columns, print_json, progress_bar, tagvote

if TYPE_CHECKING:
    from webapp.db.tables.projects import Project


@tagvote.command("exclude")
@click.argument("name")
@click.option(
    "--author", "authors", multiple=True, metavar="A", help="A name, or id:ID. Repeat it for several."
)
@click.option("--import", "import_id", type=int, metavar="N", help="The posts that only import N has.")
@click.option("--where", multiple=True, metavar="COL=VALUE", help="By a column of the file; also COL!=VALUE.")
@click.option("--search", metavar="WORDS", help="The posts that contain all these words.")
@click.option("--from", "first_day", metavar="DAY", help="The posts of this day and later.")
@click.option("--to", "last_day", metavar="DAY", help="The posts of this day and earlier.")
@click.option("--reason", help="A note to keep with it.")
@click.option("--preview", is_flag=True, help="Show what would happen, and change nothing.")
@click.option("--undo", is_flag=True, help="Undo the exclusion that had these options, or else the last one.")
@click.option("--number", type=int, metavar="N", help="With --undo: the exclusion's number in the list.")
@json_option
def exclude(name: str, preview: bool, undo: bool, as_json: bool, **given: Any) -> None:
    """Leave posts out of labelling, gold, models and estimates. Without options, list the exclusions."""
    names = {"import_id": "import", "first_day": "from", "last_day": "to"}
    typed = {names.get(key, key): value for key, value in given.items() if value not in (None, ())}
    if "number" in typed and not (undo and len(typed) == 1):
        raise InputError("--number goes with --undo, in place of the other options.")
    listing = not (typed or undo or preview)
    with opened_project(name, while_archived=preview or listing) as project:
        from webapp.exclusions import exclusions

        if listing:
            result: Any = exclusions.listed(project)[::-1]
        else:
            with progress_bar() as progress:
                result = (exclusions.preview if preview else exclusions.change_now)(
                    project, typed, progress, undo
                )
        print_whose_posts(project)
    if as_json:
        print_json(result)
    elif listing and result:
        rows = ([row[key] for key in ("number", "status", "posts", "rule", "reason")] for row in result)
        print_columns(["Number", "Status", "Posts", "Which", "Reason"], rows)
    elif listing:
        click.echo("No post is excluded.")
    else:
        verb = ("Excluded", "Would exclude", "Brought back", "Would bring back")[2 * undo + preview]
        print_effect(verb, result, preview)
        if result["covered_by_others"]:
            click.echo(f"Posts that another exclusion covers: {result['covered_by_others']:,}.")


def print_whose_posts(project: "Project") -> None:
    from webapp.corpus import working_part

    if note := working_part.note(project):
        click.echo(note, err=True)


def print_effect(verb: str, effect: dict[str, Any], with_examples: bool) -> None:
    share = f" ({effect['share']:.1%})" if "share" in effect else ""
    posts = "1 post" if effect["posts"] == 1 else f"{effect['posts']:,} posts"
    click.echo(f"{verb} {posts}{share}. Their authors: {effect['authors']:,}.")
    click.echo(
        f"Items that have no other post: {effect['items']:,}. With votes or gold, which stay stored: "
        f"{effect['labelled']:,}."
    )
    if with_examples and effect["examples"]:
        print_columns(
            ["Author", "For example"], ([each["author"], each["text"][:100]] for each in effect["examples"])
        )
