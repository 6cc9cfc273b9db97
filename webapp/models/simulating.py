"""Simulates labelling a file that is labelled already. It needs no project and stores nothing."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import pandas as pd

from labeling.corpus.answers.cells import parts_of
from labeling.corpus.columns.checks import check_columns
from labeling.corpus.columns.finding import find_columns
from labeling.corpus.columns.usual_names import plain_heading
from labeling.corpus.copies import text_hashes, with_context
from labeling.corpus.label_names import LabelNames
from labeling.corpus.options import Options
from labeling.corpus.tables import all_rows, open_table, sources_of
from labeling.corpus.targets import means_no_target
from labeling.errors import InputError
from labeling.labels import MAX_LABELS
from labeling.names import comparable
from training.recipes import make_recipe
from training.simulation import Figures, hold_out_quarter, label_budgets, replay
from training.text.tweets import Tweets
from webapp.runner.registry import Progress

_LABEL_COLUMNS = ("label", "gold", "sentiment", "polarity", "class", "category", "etiqueta", "sentimiento")
# More rows than this would slow every round and hardly change the curves.
_MOST_ROWS = 50_000


def read_labelled(
    path: Path, options: Options, tell: Callable[[str], None] = lambda note: None, question: str | None = None
) -> tuple[pd.DataFrame, str]:
    """The file's distinct labelled items, and the label column. Of copies, the commonest label stands."""
    column, _, choice = (question or "").partition(":")
    if column and options.label:
        raise InputError("Name either the question (--question) or the labels' column (--label).")
    options = replace(options, label=column or options.label)
    with sources_of([path], options) as sources:
        table = open_table(sources[0])
        columns = find_columns(table, options)
        check_columns(table, columns, options)
        read = all_rows(map(open_table, sources), path.name, math.inf, keep_going=True)
    if read.rejected:
        row, reason, _ = read.rejected[0]
        tell(f"Rows left out: {len(read.rejected):,}. The first is row {row}. {reason}")
    cells = pd.DataFrame(read.cells, index=read.numbers, dtype="str")
    label = columns.get("label") or _label_column(cells.drop(columns=[*columns.roles.values()]))
    if label is None or not columns.get("text"):
        listing = ", ".join(cells.columns[:40])
        raise InputError(f"Name the text and label columns (--text, --label). {path.name} has: {listing}.")
    if choice:
        cells[label] = _ticked(read.cells[label], choice)
    target = cells[name].mask(cells[name].map(means_no_target), "") if (name := columns.get("target")) else ""
    rows = pd.DataFrame(
        {"text": cells[columns.get("text")], "target": target, "label": cells[label].map(comparable)}
    )
    rows["context"] = cells[name] if (name := columns.get("context")) else ""
    # With no labels to match, every name is unknown, apart from what an import takes for "no label".
    names = LabelNames((), {})
    names.places(cells[label].tolist())
    rows = rows[(rows.text != "") & rows.label.isin(set(map(comparable, names.unknown)))]
    if rows.label.nunique() > MAX_LABELS:
        raise InputError(
            f"The column {label} has over {MAX_LABELS} different values. Name the labels' (--label)."
        )
    rows = rows.assign(fingerprint=with_context(text_hashes(rows.text.tolist()), rows.context.tolist()))
    rows = rows.assign(votes=rows.groupby(["fingerprint", "target", "label"]).text.transform("size"))
    commonest_first = rows.sort_values("votes", ascending=False, kind="stable")
    rows = commonest_first.drop_duplicates(["fingerprint", "target"]).sort_index()
    return (rows.sample(_MOST_ROWS, random_state=0) if len(rows) > _MOST_ROWS else rows), label


def _ticked(cells: Sequence[str], choice: str) -> list[str]:
    """Yes or no for one label of a question with several choices. An empty cell is no answer."""
    wanted = comparable(choice)
    answers = [
        "" if parts is None else "yes" if wanted in map(comparable, parts) else "no"
        for parts in map(parts_of, cells)
    ]
    if "yes" not in answers:
        raise InputError(f"No row has the label “{choice}” for that question.")
    return answers


def _label_column(cells: pd.DataFrame) -> str | None:
    """One with a usual name; else the only one with few values, or the only such that ends in that name."""
    names = {plain_heading(name): name for name in cells.columns}
    if named := [names[name] for name in _LABEL_COLUMNS if name in names]:
        return named[0]
    few = [name for name, column in cells.items() if 1 < column[column != ""].nunique() <= MAX_LABELS]
    likely = [name for name in few if plain_heading(name).endswith(_LABEL_COLUMNS)] or few
    return likely[0] if len(likely) == 1 else None


def simulate(
    rows: pd.DataFrame,
    language: str,
    recipes: Sequence[str],
    strategies: Sequence[str],
    purpose: str,
    seeds: int,
    most_labels: int,
    rounds: int,
    progress: Progress,
) -> tuple[pd.DataFrame, str]:
    """A row for each recipe, strategy, seed and number of labels, and the name of what is estimated."""
    corpus, test = hold_out_quarter(Tweets.of(rows), rows.label.to_numpy(str), seed=0)
    sizes = label_budgets(len(corpus[1]), most_labels, rounds)
    runs = list(product(recipes, strategies, range(seeds)))
    points: list[dict[str, object]] = []
    for recipe, strategy, seed in runs:
        message = f"Replaying {recipe} with {strategy}, seed {seed}"
        progress(len(points) / len(runs) / len(sizes), message)
        model = make_recipe(recipe, language=language)
        for point in replay(model, strategy, corpus, test, sizes, seed, purpose):
            points.append({"recipe": recipe, "strategy": strategy, "seed": seed, **point})
            progress(len(points) / len(runs) / len(sizes), message)
    return pd.DataFrame(points), Figures(*corpus).title
