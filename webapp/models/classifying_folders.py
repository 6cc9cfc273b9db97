"""Classifies a folder of Parquet files into a folder of results, doing only what has changed."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pyarrow as pa
from xxhash import xxh3_128

from labeling.corpus.columns.roles import Columns
from labeling.corpus.options import Options
from labeling.corpus.post_batch import Posts
from labeling.corpus.posts import as_frame
from labeling.corpus.rows import Rows
from labeling.errors import InputError
from labeling.export.batches import as_arrow
from training.cluster.files import parquet_files
from training.cluster.results import Results, held
from training.storage import dump_model
from training.streaming import Cluster, PartResult, classify_files
from webapp.db.tables.projects import Project
from webapp.models.classifying import HURRY, Labeller, Tell, choices_for, tell_columns
from webapp.runner.registry import Progress


@dataclass
class Outcome:
    """`troubles` has a message for each file that could not be read."""

    rows: int = 0
    written: int = 0
    unchanged: int = 0
    removed: int = 0
    troubles: list[str] = field(default_factory=list)


class _Unreadable(Exception):
    pass


def classify_folder(
    project: Project,
    labeller: Labeller,
    folder: Path,
    output: Path,
    options: Options,
    cluster: Cluster,
    tell: Tell,
    progress: Progress,
) -> Outcome:
    # An empty folder may be a disk that is not mounted, which must not cost the results.
    if not (files := parquet_files(folder)):
        raise InputError(f"{folder} holds no Parquet files.")
    classifier, choices = labeller.classifier, choices_for(project, labeller.classifier, options)
    nothing = as_frame(Posts(Rows([], {}), Columns({}, []), [], [], [], []))
    schema = as_arrow(labeller.output(*classifier(nothing))).schema
    stamp = xxh3_128(repr((version("tagvote"), choices, schema.names)).encode())
    for model in classifier.models:
        stamp.update(dump_model(model))
    told: set[tuple[str, str]] = set()

    def tables(parts: Iterable[PartResult], rows: list[int]) -> Iterator[pa.Table]:
        for part in parts:
            if part.trouble:
                raise _Unreadable(part.trouble)
            tell_columns(dict(sorted(part.found.items() - told)), tell)
            told.update(part.found.items())
            if part.tables:
                table = pa.concat_tables(as_arrow(labeller.output(*each)) for each in part.tables)
                rows.append(len(table))
                yield table

    with held(output, folder):
        results = Results(output, folder, stamp.hexdigest(), schema)
        wanting = results.wanting(files)
        outcome = Outcome(unchanged=len(files) - len(wanting), removed=results.keep_only(files))
        if labeller.could_hurry and wanting:
            tell(HURRY)
        doing = f"Classifying {len(wanting):,} of {len(files):,} files"
        stream = classify_files(
            classifier, wanting, choices, cluster, folder, lambda done: progress(done, doing)
        )
        with closing(stream):
            for file, parts in groupby(stream, itemgetter(0)):
                rows: list[int] = []
                try:
                    results.write(file, tables(map(itemgetter(1), parts), rows))
                except _Unreadable as error:
                    outcome.troubles.append(str(error))
                else:
                    outcome.rows, outcome.written = outcome.rows + sum(rows), outcome.written + 1
    return outcome
