"""`tagvote simulate`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from training.strategies import DEFAULT_PURPOSE, PURPOSES, strategy_name
from webapp.cli import json_option, print_columns, print_json, progress_bar, tagvote
from webapp.models.commands import EXISTING_FILE

if TYPE_CHECKING:
    import pandas as pd


@tagvote.command()
@click.argument("file", type=EXISTING_FILE)
@click.option("--text", metavar="COL")
@click.option("--label", metavar="COL", help="Found by itself where it is obvious.")
@click.option(
    "--question",
    metavar="NAME",
    help="In an export with several questions. Of several choices name one, as in topics:cost.",
)
@click.option("--target", metavar="COL")
@click.option("--context", metavar="COL", help="The column with quoted or parent text.")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--encoding", metavar="NAME", help="The encoding, such as windows-1250.")
@click.option("--language", help="Such as es. Unless given, it is guessed from the stop words.")
@click.option("--recipe", "recipes", multiple=True, default=["auto"], show_default=True, help="Repeatable.")
@click.option(
    "--strategy",
    "strategies",
    multiple=True,
    default=["mixed", "random"],
    show_default=True,
    help="Repeatable.",
)
@click.option(
    "--purpose",
    type=click.Choice(list(PURPOSES), case_sensitive=False),
    default=DEFAULT_PURPOSE,
    show_default=True,
    help="What the draw is tilted toward.",
)
@click.option("--seeds", type=click.IntRange(1, 100), default=3, show_default=True)
@click.option(
    "--budget", type=click.IntRange(20), default=800, show_default=True, help="The most labels to use."
)
@click.option(
    "--rounds", type=click.IntRange(2, 200), default=8, show_default=True, help="Retrainings a run."
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The chart, as .svg or .png; learning-curves.svg unless given.",
)
@json_option
def simulate(
    file: Path,
    question: str | None,
    language: str | None,
    recipes: tuple[str, ...],
    strategies: tuple[str, ...],
    purpose: str,
    seeds: int,
    budget: int,
    rounds: int,
    output: Path | None,
    as_json: bool,
    **columns: Any,
) -> None:
    """Replay a labelled file to see how macro-F1 and the estimate improve with more labels."""
    from training.recipes import recipe_name

    recipes = tuple(dict.fromkeys(map(recipe_name, ",".join(recipes).split(","))))
    strategies = tuple(dict.fromkeys(map(strategy_name, ",".join(strategies).split(","))))
    output = output or Path("learning-curves.svg")
    if output.suffix.lower() not in (".svg", ".png") or not output.parent.is_dir():
        raise click.ClickException(
            "The chart needs a name that ends in .svg or .png, in a folder that exists."
        )

    from labeling.corpus.options import Options
    from training.simulation import summarize
    from training.text.languages import guess_language
    from webapp.models import simulating

    rows, label = simulating.read_labelled(file, Options(**columns), partial(click.echo, err=True), question)
    language = language or guess_language(rows.text.tolist())
    found = f"{len(rows):,} distinct items, labels from the column {label}, language {language}."
    click.echo(f"{found} A quarter is held out to score.", err=True)
    with progress_bar() as progress:
        runs, estimated = simulating.simulate(
            rows, language, recipes, strategies, purpose, seeds, budget, rounds, progress
        )
    curves = summarize(runs)
    _plot(curves, estimated, output)
    if as_json:
        print_json(curves.round(4).assign(estimated=estimated).to_dict("records"))
    else:
        click.echo(f"In percent, as means over the seeds. Error, interval and coverage are of {estimated}.")
        _print_table(curves)
    click.echo(f"The chart is in {output}.", err=as_json)


def _print_table(curves: "pd.DataFrame") -> None:
    spellings = {
        "macro_f1": "{:.1f}",
        "estimate_error": "{:.2f}",
        "estimate_margin": "±{:.1f}",
        "coverage": "{:.0f}",
    }
    cells = [
        (100 * curves[name]).map(each.format, na_action="ignore").fillna("-")
        for name, each in spellings.items()
    ]
    headings = ("Recipe", "Strategy", "Labels", "Macro-F1", "Error", "Interval", "Coverage")
    print_columns(headings, zip(curves.recipe, curves.strategy, curves.labels, *cells, strict=True))


def _plot(curves: "pd.DataFrame", estimated: str, output: Path) -> None:
    from webapp.models import learning_curves
    from webapp.web import charts

    value, error = curves.macro_f1, curves.error
    points = curves.assign(value=value, low=value - error, high=value + error)
    groups = points.groupby(["recipe", "strategy"], sort=False)
    named = {", ".join(names): group.to_dict("records") for names, group in groups}
    figure = learning_curves.draw_with_estimates(named, estimated)
    output.write_bytes(charts.render(figure, output.suffix.lower()[1:], themed=False))
