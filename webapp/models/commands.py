"""`tagvote train`, `models`, `lexicon` and `classify`."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from labeling.errors import InputError
from webapp.cli import json_option, opened_project, print_json, progress_bar, question_option, tagvote
from webapp.table_options import print_account, table_options, upload_of

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_BASES = {
    "sample": "items of the random sample",
    "imported": "labels, imported ones among them, that are not a known random sample",
    "gold": "settled items, because the random sample is still too small",
}
_SECONDS_A_LINE = 5
_TROUBLES_SHOWN = 10


@tagvote.command()
@click.argument("name")
@click.option("--recipe", default="auto", show_default=True, help="`tagvote models NAME` lists the recipes.")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True)
@click.option("--compare-only", is_flag=True, help="Score the model, but keep the present one in use.")
@click.option("--no-encoder", is_flag=True, help="Train auto without the sentence encoder this time.")
@question_option(several=True)
@json_option
def train(name: str, recipe: str, seed: int, compare_only: bool, no_encoder: bool, as_json: bool) -> None:
    """Train a model on the gold, score it, and rank the open items."""
    with opened_project(name) as project, progress_bar() as progress:
        from webapp.models import training
        from webapp.projects import questions

        parts, results = questions.parts(project), {}
        for part in parts:
            try:
                results[part.variable.name] = training.train_now(
                    part, recipe, seed, not compare_only, progress, not no_encoder
                )
            except InputError as error:
                # One label that nobody has ticked yet must not stop the others.
                if not parts[1:] or (part is parts[-1] and not results):
                    raise
                click.echo(f"{part.variable.name} has no new model. {error}", err=True)
    if as_json:
        print_json(results if parts[1:] else next(iter(results.values())))
    else:
        click.echo("\n".join(f"{own}: " * (len(parts) > 1) + _summary(each) for own, each in results.items()))


@tagvote.command()
@click.argument("name")
@click.option(
    "--restore", type=click.IntRange(1, 10**9), metavar="MODEL", help="Put an earlier model in use."
)
@click.option("--remove-source", metavar="SOURCE", help="Delete a source of machine labels.")
@click.option("--sources", "only_sources", is_flag=True, help="List only the sources, also with --json.")
@question_option(several=True)
@json_option
def models(
    name: str, restore: int | None, remove_source: str | None, only_sources: bool, as_json: bool
) -> None:
    """List a project's models, its sources of machine labels and the recipes, or restore a model."""
    with opened_project(name, while_archived=not (restore or remove_source)) as project:
        from training.recipes import summaries
        from webapp.models import sources, training
        from webapp.projects import questions

        parts, listed = questions.parts(project), {}
        if parts[1:] and (restore or remove_source):
            raise InputError(f"Name one of the question's labels, as in --question {project.variable.name}.")
        with progress_bar() as progress:
            if remove_source:
                sources.remove(project, None, remove_source)
            if restore:
                training.restore_now(project, restore, progress)
            for part in parts:
                scored = sources.scored(part, progress) if only_sources or not as_json else {}
                listed[part.variable.name] = training.listed(part), scored
    if as_json:
        shown = {own: scored or found for own, (found, scored) in listed.items()}
        print_json(shown if parts[1:] else next(iter(shown.values())))
        return
    for own, (found, scored) in listed.items():
        if parts[1:]:
            click.echo(f"\n{own}")
        if only_sources:
            click.echo("\n".join(_source_lines(scored)) or "There are no machine labels.")
            continue
        click.echo("\n".join(map(_summary, found)) or "There is no model yet.")
        if scored["sources"]:
            click.echo("\nMachine labels:\n" + "\n".join(_source_lines(scored)))
    if only_sources:
        return
    click.echo("\nRecipes:\n" + "\n".join(f"  {recipe:12} {text}" for recipe, text in summaries().items()))


@tagvote.command()
@click.argument("name")
@click.argument("file", type=EXISTING_FILE, required=False)
@click.option("--replace", is_flag=True, help="Drop the project's present entries first.")
@click.option("--remove", metavar="ENTRY", multiple=True, help="Remove an entry. Repeatable.")
@click.option("--neutral", type=float, help="The middle of a rating scale, which is taken off each score.")
@table_options
@json_option
def lexicon(
    name: str,
    file: Path | None,
    replace: bool,
    remove: tuple[str, ...],
    neutral: float | None,
    as_json: bool,
    **options: Any,
) -> None:
    """List a project's lexicon, or add FILE to it: a table of words and scores, or a published lexicon."""
    if ((replace or options["preview"]) and not file) or (remove and file):
        raise click.UsageError("--replace and --preview need a FILE, and --remove takes none.")
    with opened_project(name, while_archived=not (file or remove)) as project:
        from webapp.models import lexicons, models

        read = {}
        if file:
            read["file"] = lexicons.import_file(project, None, upload_of(file, **options), replace, neutral)[
                "file"
            ]
        elif remove:
            lexicons.edit(project, None, dict.fromkeys(remove))
        entries = models.lexicon_of(project)
    saved = f"Entries in the lexicon: {len(entries):,}. Models use it from their next training."
    if as_json:
        print_json({"entries": entries, **read})
    elif file:
        print_account(read["file"], options["preview"], saved)
    elif remove:
        click.echo(saved)
    else:
        lines = (f"{word}\t{score:g}" for word, score in entries.items())
        click.echo("\n".join(lines) or "The lexicon has no entries of its own.")


@tagvote.command()
@click.argument("name")
@click.argument("file", type=click.Path(exists=True, path_type=Path), metavar="FILE_OR_FOLDER")
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, metavar="OUT")
@click.option("--model", "number", type=click.IntRange(1, 10**9), help="The model in use unless given.")
@click.option(
    "--encoder/--no-encoder",
    default=None,
    help="Whether auto uses the sentence encoder. Unless given, it does if it was trained with it.",
)
@click.option("--text", metavar="COL")
@click.option("--id", metavar="COL")
@click.option("--time", metavar="COL")
@click.option("--region", metavar="COL")
@click.option("--target", metavar="COL")
@click.option("--context", metavar="COL", help="The column with quoted or parent text.")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--encoding", metavar="NAME", help="The encoding, such as windows-1250.")
@click.option("--time-zone", metavar="ZONE", help="The zone of times that name no known one.")
@click.option("--dates", type=click.Choice(["day-first", "month-first"]), help="How to read 01/02/2024.")
@click.option("--scheduler", metavar="ADDRESS", help="Join this Dask cluster, as in tcp://host:8786.")
@click.option("--workers", type=click.IntRange(1, 1024), help="Local processes. One a core unless given.")
@question_option(several=True)
def classify(
    name: str,
    file: Path,
    output: Path,
    number: int | None,
    encoder: bool | None,
    scheduler: str | None,
    workers: int | None,
    **columns: Any,
) -> None:
    """Label a file of any size, or a folder of Parquet files, with a project's model.

    For a file, OUT ends in .csv, .xlsx, .jsonl or .parquet. For a folder, OUT is a folder, and only new or
    changed files are done again.
    """
    from labeling import export
    from labeling.corpus.options import Options

    if not file.is_dir():
        if output.is_dir():
            raise InputError(f"{output} is a folder. The results of one file go into a file (-o).")
        export.format_of(output)
    elif output.suffix.lower() in (".csv", ".xlsx", ".jsonl"):
        raise InputError("The results of a folder go into a folder of Parquet files. Name a folder (-o).")
    tell = partial(click.echo, err=True)
    total = 0

    def counted(tables: Iterator[Any]) -> Iterator[Any]:
        nonlocal total
        told = time.monotonic()
        for table in tables:
            yield table
            total += len(table["id"].values)
            if time.monotonic() > told + _SECONDS_A_LINE:
                tell(f"{total:,} rows")
                told = time.monotonic()

    with opened_project(name, while_archived=True) as project:
        from training.streaming import Cluster
        from webapp.models import classifying, classifying_folders, training

        options, cluster = Options(**columns), Cluster(scheduler, workers)
        if not project.variables[1:]:
            model = training.numbered_or_in_use(project, number)
            tell(f"Classifying with model {model.number} ({model.recipe})")
            labeller = classifying.labeller_of(project, model, encoder, tell)
        elif number:
            raise InputError(f"A model is for one label. Name it, as in --question {project.variable.name}.")
        else:
            labeller = classifying.labeller_by_choice(project, encoder, tell)
        if not file.is_dir():
            with closing(classifying.classified(project, labeller, file, options, cluster, tell)) as tables:
                export.save(counted(tables), output)
            click.echo(f"Wrote {total:,} rows to {output}.")
            return
        with progress_bar() as progress:
            done = classifying_folders.classify_folder(
                project, labeller, file, output, options, cluster, tell, progress
            )
    click.echo(
        f"Wrote {done.rows:,} rows to {output}. Files: {done.written:,} written, "
        f"{done.unchanged:,} up to date, {done.removed:,} removed."
    )
    if troubles := done.troubles:
        opening = f"Files that could not be read, and keep any earlier results: {len(troubles):,}."
        raise InputError("\n".join([opening, *troubles[:_TROUBLES_SHOWN]]))


def _summary(model: dict[str, Any]) -> str:
    recipe = model["recipe"] + (" with the encoder" if model["encoder"] and model["recipe"] == "auto" else "")
    recipe += "".join(f" + {source}" for source in model["sources"])
    opening = f"Model {model['model']} ({recipe}, {model['gold']:,} labels{', in use' * model['active']})"
    if not model["scored"]:
        return f"{opening}: no gold to score it on."
    basis = _BASES[model["basis"]] + ", each weighted by 1 / its chance" * model["weighted"]
    return f"{opening}: {_scores(model)}, on {model['scored']:,} {basis}."


def _scores(scored: dict[str, Any]) -> str:
    return ", ".join(
        "{} {value:.1%} ({low:.1%} to {high:.1%})".format(title, **scored[key])
        for title, key in (("macro-F1", "macro_f1"), ("accuracy", "accuracy"))
    )


def _source_lines(scored: dict[str, Any]) -> Iterator[str]:
    for source in scored["sources"]:
        yield "{name}: {items:,} items ({coverage:.0%})".format(**source) + ", in use" * source["used"]
        if not source["used"]:
            why = source["left_out"]
            yield (
                f"  Left out of the model. {why}"
                if why
                else "  The next model of the recipe auto will use it."
            )
        if source["scored"]:
            yield f"  {_scores(source)}, on {source['scored']:,} {_BASES[source['basis']]}."
        yield from (f"  About {target['name']}: {_scores(target)}." for target in source["targets"])
        for row in source["counting"]:
            off = "{:+.1f} points ({:+.1f} to {:+.1f})".format(*(100 * end for end in row["error"].values()))
            yield f"  {row['figure']}: counting gives {row['counted']:.1%}, off by {off}."
        if source["worth"]:
            yield f"  With it, a label is worth {source['worth']:.1f} plain random ones."
    if scored["sources"] and (people := scored["annotators"]):
        yield "Two annotators agree {raw_agreement:.0%} of the time (alpha {alpha:.2f}).".format(**people)
