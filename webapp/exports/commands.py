"""`tagvote export`."""

from pathlib import Path

import click

from labeling.errors import InputError
from webapp.cli import opened_project, progress_bar, question_option, tagvote
from webapp.estimates.commands import print_what_is_covered


@tagvote.command("export")
@click.argument("name")
@click.argument(
    "kind", type=click.Choice(["gold", "votes", "predictions", "counts", "analysis", "bundle", "chile"])
)
@click.option(
    "-o",
    "--output",
    "out",
    required=True,
    metavar="OUT",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Its ending picks the format: .csv, .xlsx, .jsonl or .parquet; .zip for bundle and chile.",
)
@click.option("--all", "everything", is_flag=True, help="Gold: also write items that are not settled.")
@click.option(
    "--view",
    type=click.Choice(["all", "political", "polarity", "tass"]),
    default="all",
    help="Merge or narrow the labels.",
)
@click.option("--period", help="Counts and chile: all, day, week, half-month or month.")
@click.option(
    "--ids-only",
    is_flag=True,
    help="Leave out the texts, and from analysis the authors. Ids stay, and may name them.",
)
@click.option("--where", multiple=True, metavar="COL=VALUE", help="Only these posts; may be repeated.")
@click.option("--by", metavar="COL", help="Split the rows by this column of the posts, into `group`.")
@click.option(
    "--format",
    "inner",
    type=click.Choice(["csv", "xlsx", "jsonl", "parquet"]),
    default="csv",
    help="Of the tables in a zip.",
)
@question_option(several=True, unless_given="Every question, with a column each,")
def export_file(
    name: str,
    kind: str,
    out: Path,
    everything: bool,
    view: str,
    period: str | None,
    ids_only: bool,
    where: tuple[str, ...],
    by: str | None,
    inner: str,
) -> None:
    """Write labels to a file."""
    with opened_project(name, while_archived=True) as project, progress_bar() as progress:
        from labeling import export
        from webapp.exports import exporting

        if kind in exporting.ARCHIVES and out.suffix.lower() != ".zip":
            raise InputError(f"The {kind} export is several files in one. Give OUT the ending .zip.")
        format = inner if kind in exporting.ARCHIVES else export.format_of(out)
        request = exporting.Request(kind, format, view, everything, period, ids_only, where, by)
        export.save_bytes(exporting.content(project, request, progress=progress), out)
        if kind == "counts":
            from webapp.estimates import estimates

            print_what_is_covered(
                project, estimates.choices_for_counts(project, period or "all", where, by), True
            )
    click.echo(f"Wrote {out} ({out.stat().st_size:,} bytes).", err=True)
