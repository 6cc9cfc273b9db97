"""`tagvote authors` and `tagvote erase`."""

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
from webapp.exclusions.commands import print_effect, print_whose_posts

_SHOWN = 20


@tagvote.command("authors")
@click.argument("name")
@click.option(
    "--top",
    type=click.IntRange(1),
    metavar="N",
    help=f"List N authors: {_SHOWN} unless given, or all as JSON.",
)
@click.option("--search", default="", metavar="NAME", help="Only those whose name contains this.")
@click.option("--groups", is_flag=True, help="List only the accounts that post together, with the evidence.")
@question_option()
@json_option
def list_authors(name: str, top: int | None, search: str, groups: bool, as_json: bool) -> None:
    """List the busiest authors, and those who post the same texts at the same moments."""
    with opened_project(name, while_archived=True) as project, progress_bar() as progress:
        from webapp.authors import authors

        listing = authors.current(project, progress)
        rows = [] if groups else listing.rows(listing.places(search)[: top or (None if as_json else _SHOWN)])
        print_whose_posts(project)
    summary = listing.summary
    if as_json:
        print_json(summary["groups"] if groups else rows)
    elif not summary["authors"]:
        click.echo("No post has an author. Import the file again with its author column (--author).")
    else:
        if not groups:
            click.echo(
                "Authors: {authors:,}. Posts that have one: {with_author:,} of {posts:,}.".format(**summary)
            )
            headings = [
                "Author",
                "Posts",
                "Share",
                "A day",
                "Busiest hour",
                "Copies",
                "Lean",
                "Group",
                "Without them",
            ]
            print_columns(headings, map(_cells, rows))
        for group in summary["groups"][: None if groups else 3]:
            _print_group(group)
        if groups and not summary["groups"]:
            click.echo("No accounts keep posting the same texts at the same moments.")


def _cells(row: dict[str, Any]) -> list[Any]:
    lean = None if row["lean"] is None else f"{row['lean']:+.0%} {row['lean_target'] or ''}"
    pace = row["pace"] and f"{row['pace']:,.1f}"
    figures = [
        f"{row['posts']:,}",
        shown(row["share"]),
        pace,
        row["busiest_hour"],
        shown(row["copies"], ".0%"),
    ]
    return [row["author"][:40], *figures, lean, row["group"], _largest_move(row["without"])]


def _largest_move(without: list[dict[str, Any]] | None) -> str | None:
    if not without:
        return None
    if abs((most := without[0])["estimate"] - most["now"]) < 0.0005:
        return "no change"
    about = " ".join(filter(None, (most["target"], most["label"]))) or most["metric"].replace("_", " ")
    return f"{about} {most['now']:.1%} to {most['estimate']:.1%}"


def _print_group(group: dict[str, Any]) -> None:
    names = ", ".join(group["authors"][:10]) + (", …" if len(group["authors"]) > 10 else "")
    click.echo(f"\nGroup {group['group']}, {len(group['authors']):,} accounts: {names}")
    click.echo(
        "  They posted one text within a minute {moments:,} times. Different texts: {texts:,}. "
        "That is {together:,} of their {posts:,} posts.".format(**group)
    )
    if move := _largest_move(group["without"]):
        click.echo(f"  Without them: {move}.")
    for each in group["examples"]:
        click.echo(
            f"  {each['accounts']} accounts in {each['seconds']:.0f} s: {' '.join(each['text'].split())[:90]}"
        )


@tagvote.command("erase")
@click.argument("name")
@click.option("--author", "authors", multiple=True, required=True, metavar="A", help="A name, or id:ID.")
@click.option("--preview", is_flag=True, help="Show what would be erased, and change nothing.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@json_option
def erase(name: str, authors: tuple[str, ...], preview: bool, yes: bool, as_json: bool) -> None:
    """Erase an author's posts for good, with their retweets and quotes of them."""
    with opened_project(name, while_archived=preview) as project:
        from webapp.authors import erasure

        print_whose_posts(project)
        if preview or not yes:
            effect = erasure.preview(project, authors)
            if not as_json:
                _print_erasure("Would erase", effect)
        if not preview:
            if not yes:
                click.confirm("This cannot be undone. Erase them?", abort=True, err=True)
            with progress_bar() as progress:
                effect = erasure.erase_now(project, authors, progress)
    if as_json:
        print_json(effect)
    elif not preview:
        _print_erasure("Erased", effect)
        click.echo(
            "Earlier backups and exports, and the files that were imported, still hold the posts.", err=True
        )


def _print_erasure(verb: str, effect: dict[str, Any]) -> None:
    print_effect(verb, effect, with_examples=True)
    click.echo(
        "Retweets by others among those posts: {retweets:,}. Posts that lose a quote: {quotes:,}. "
        "Items that stay, as others posted them too: {shared:,}.".format(**effect)
    )
