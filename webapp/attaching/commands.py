"""`tagvote attach`."""

from collections.abc import Iterator
from typing import Any

import click

from labeling.errors import InputError
from webapp.cli import json_option, opened_project, print_json, progress_bar, tagvote


def _column(name: str, description: str) -> Any:
    return click.option(f"--{name}", metavar="COL", help=description)


@tagvote.command()
@click.argument("name")
@click.argument("folder", required=False)
@click.option("--scheduler", metavar="ADDRESS", help="Join this Dask cluster, as in tcp://host:8786.")
@click.option(
    "--workers", type=click.IntRange(1, 256), help="Processes on this machine; one a core unless given."
)
@click.option("--size", type=int, help="About how many texts to draw for labelling; 100,000 unless given.")
@_column("text", "The text's column, if it is not obvious.")
@_column("id", "The id's column, if it is not obvious.")
@_column("time", "The time's column, if it is not obvious. Two are DATE+CLOCK.")
@_column("region", "The region's column.")
@_column("target", "The column that names the candidate or party.")
@_column("author", "The author's column.")
@_column("context", "The column with quoted or parent text.")
@click.option("--map", "mapped", multiple=True, metavar="OLD=NEW", help="Rename a target. OLD= drops it.")
@click.option(
    "--decode/--no-decode", default=None, help="Decode escapes such as &amp; everywhere, or nowhere."
)
@click.option("--time-zone", metavar="ZONE", help="The zone of times that name no known one, or its column.")
@click.option("--dates", type=click.Choice(["day-first", "month-first"]), help="How to read 01/02/2024.")
@click.option("--drop-replies/--keep-replies", default=None, help="Leave replies out, or keep them again.")
@click.option("--min-words", type=int, help="Leave shorter texts out.")
@click.option("--language", help="Keep one language, such as es.")
@click.option("--keywords", metavar="WORDS", help="Keep texts with one of these: vote,elecci*.")
@click.option(
    "--targets-only/--all-texts", default=None, help="Keep only texts about a target, or all again."
)
@click.option("--rescore", is_flag=True, help="Score every file with the model in use, if an older one did.")
@click.option("--status", is_flag=True, help="Only say where the folder stands.")
@click.option("--detach", is_flag=True, help="Forget the folder. The working part and its labels stay.")
@json_option
def attach(
    name: str,
    folder: str | None,
    scheduler: str | None,
    workers: int | None,
    size: int | None,
    mapped: tuple[str, ...],
    rescore: bool,
    status: bool,
    detach: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Estimate over a folder of Parquet files, which stays where it is. Run it again to take in changes."""
    from labeling.corpus.options import Options, parse_map

    given = {option: value for option, value in given.items() if value is not None}
    given |= {"map": parse_map(mapped)} if mapped else {}
    if "keywords" in given:
        given["keywords"] = [part.strip() for part in given["keywords"].split(",") if part.strip()]
    given |= {option: None for option in ("language", "time_zone") if given.get(option) == ""}
    changes = scheduler is not None or size is not None or given
    if (status or detach) and (folder or changes or rescore or workers or status == detach):
        raise InputError("--status and --detach go with the project's name alone.")
    with opened_project(name, while_archived=status) as project:
        from webapp.attaching import attachments, describing
        from webapp.corpus import working_part
        from webapp.runner import execution

        if detach:
            attachments.detach(project, None)
            click.echo("Detached. Estimates now describe only the posts in the project.", err=as_json)
            return
        before = working_part.attachment(project) if folder is not None else attachments.get(project)
        if before and folder is None and changes:
            folder, scheduler = before.folder, before.scheduler if scheduler is None else scheduler
        if folder is not None:
            options = Options.from_json((before.options if before else {}) | given)
            attachments.attach(project, None, True, folder, scheduler, options, size)
        done = {}
        if not status:
            with progress_bar() as progress:
                done = execution.run_now(
                    attachments.KIND, project.whole, progress, rescore=rescore, workers=workers
                )
        facts = describing.describe(project, is_administrator=True) | done
    if as_json:
        print_json(facts)
        return
    click.echo("\n".join(_in_words(name, facts)))
    for line in _remarks(facts) if facts.get("read") or status else ():
        click.echo(line, err=True)


def _in_words(name: str, facts: dict[str, Any]) -> Iterator[str]:
    part, read = facts["working_part"], f" (read now: {facts['read']:,})" if "read" in facts else ""
    lines = [
        (facts["files"], f"files{read}"),
        (facts["rows"], "rows"),
        (facts["posts"], f"  posts (distinct texts: {facts['texts']:,})"),
        (facts["repeated"], "  rows about a post that was there already"),
        *((count, f"  filtered: {reason}") for reason, count in facts["filters"].items()),
        (facts["notices"], "  deletion and limit notices"),
        (facts["rejected"], "  rejected"),
    ]
    if part:
        lines.append(
            (part["texts"], f"texts in the working part ({part['chance']:.2%}), with {part['posts']:,} posts")
        )
    yield facts["folder"] + (f", on the cluster at {facts['scheduler']}" if facts["scheduler"] else "")
    yield from (f"{count:>13,}  {text}" for count, text in lines if count)
    yield from filter(None, (facts["covers"], facts["problem"]))
    if not facts["confirmed"]:
        yield f"This is from a backup. To have the folder read again, name it: tagvote attach {name} FOLDER"
    elif facts["newer_model"]:
        yield f"To score the folder with model {facts['newer_model']}: tagvote attach {name} --rescore"


def _remarks(facts: dict[str, Any]) -> Iterator[str]:
    for layout in facts["layouts"]:
        columns = (role if role == own else f'{role} from "{own}"' for role, own in layout["columns"].items())
        yield f"Read {layout['name']} and files like it as Parquet: {', '.join(columns)}."
        yield from (f"  {sentence}" for sentence in layout["assumed"])
    yield from (f"Note: {note}" for note in facts["notes"])
    yield from (f"Rejected ({count:,}): {reason}" for reason, count in facts["reasons"].items())
