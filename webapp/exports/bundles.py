"""Exports of several files: the gold-standard bundle, and the Chile paper's file per candidate and period."""

import hmac
import pickle
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain, compress
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from labeling import export
from labeling.corpus.copies import text_hashes
from labeling.export import data_card, splits
from labeling.export.archive import file_names, zipped
from labeling.export.batches import Column, Columns, from_rows, take, without
from labeling.export.views import view_of
from training.estimates.periods import first_days, local_hours
from webapp.authors.publishing import Anonymiser
from webapp.corpus import import_records
from webapp.db import summaries
from webapp.db.database import snapshot
from webapp.db.tables.corpus import Import
from webapp.errors import Conflict
from webapp.exclusions import exclusions
from webapp.exports import queries
from webapp.exports.layouts import Layout
from webapp.exports.tables import Tables
from webapp.projects import guidelines, questions
from webapp.sampling import samples


def chile(layout: Layout, period: str, format: str) -> Iterator[bytes]:
    """Settled items, as text and 1 for positive or 0 for negative."""
    project = layout.project
    view = view_of("polarity", project.labels)
    files: dict[tuple[str, str], list[tuple[str, int]]] = defaultdict(list)
    for columns in map(Anonymiser(project).columns, queries.gold(layout)):
        days = first_days(local_hours(np.array(columns["time"].values, float), project.time_zone), period)
        columns |= {"label": Column("text", view.name_all(columns[queries.key(project.variable)].values))}
        cells = (columns[name].values for name in ("label", "text", "target"))
        for side, text, target, day in zip(*cells, days.astype(str).tolist(), strict=True):
            if side:
                when = "all" if period == "all" else day.replace("NaT", "undated")
                files[target or "no target", when].append((text, int(side == "positive")))
    if not files:
        raise Conflict("No item is settled as positive or negative yet.")
    stems = file_names(sorted({target for target, _ in files}))
    return zipped(
        (
            f"{stems[target]}_{when}.{format}",
            export.stream([from_rows({"text": "text", "label": "integer"}, rows)], format),
        )
        for (target, when), rows in sorted(files.items())
    )


def bundle(layout: Layout, format: str, ids_only: bool) -> Iterator[bytes]:
    anonymiser = Anonymiser(layout.project)
    with TemporaryFile() as kept:
        # The sample, the gold and the last vote are of one moment. That read ends before the download starts.
        with snapshot():
            made = _Bundle(layout, format, ids_only, anonymiser, kept)
        yield from zipped(made.files())


class _Bundle:
    def __init__(
        self, layout: Layout, format: str, ids_only: bool, anonymiser: Anonymiser, kept: IO[bytes]
    ) -> None:
        """The gold is read once into `kept`, so that the parts agree although people go on voting."""
        project, view = layout.project, layout.answers[0].view
        self._project, self._layout, self._format, self._ids_only = project, layout, format, ids_only
        self._tables, self._anonymiser = Tables(layout, ids_only), anonymiser
        self._design = design = self._tables.sample
        self._kept, self._batches = kept, 0
        settled, shown, hashes = [], [], []
        for in_view in map(self._anonymised, queries.gold(layout)):
            settled.append(np.array(in_view["item"].values, np.int64))
            if None in view.names:
                names = view.name_all(in_view[queries.key(project.variable)].values)
                in_view = take(in_view, [place for place, name in enumerate(names) if name])
            shown.append(np.searchsorted(design.item_ids, in_view["item"].values))
            hashes.append(text_hashes(in_view["text"].values))
            pickle.dump(in_view, kept)
            self._batches += 1
        if not len(places := np.concatenate(shown)):
            raise Conflict("No item is settled yet, so there is no gold to bundle.")
        is_settled = np.isin(design.item_ids, np.concatenate(settled))
        if not layout.is_plain:
            is_settled = layout.settled(design.item_ids)
        census = splits.nearly_census(design.stratum, is_settled)
        sample = design.in_sample | census
        self._unsettled_sample = int((sample & ~is_settled).sum())
        self._is_sampled = bool(sample[places].any())
        self._parts = splits.split(np.concatenate(hashes), sample[places] | (not self._is_sampled))
        chance = np.where(census | (not self._is_sampled), 1, samples.chance_of_gold(project, design))
        self._weights = 1 / chance[places[self._parts == splits.TEST]]

        self._moment = queries.now(project)
        # A pseudonym must not tell who joined when. The seed is published, but the microsecond is not.
        secret = f"{project.salt} {project.created_at!r}".encode()
        order = sorted(
            self._moment.voters, key=lambda voter: hmac.digest(secret, str(voter.id).encode(), "sha256")
        )
        self._pseudonyms = {voter.id: f"annotator-{place:03}" for place, voter in enumerate(order, 1)}
        self._labels = [{part: Counter[str]() for part in splits.PARTS} for _ in layout.answers]
        self._sizes: Counter[str] = Counter()
        self._sources: Counter[str] = Counter()
        self._targets: Counter[str] = Counter()
        self._votes = 0

    def files(self) -> Iterator[tuple[str, Iterator[bytes] | list[bytes]]]:
        for number, part in enumerate(splits.PARTS):
            yield f"{part}.{self._format}", export.stream(self._part(number), self._format)
        yield f"votes.{self._format}", export.stream(self._pseudonymous_votes(), self._format)
        yield "guidelines.md", [self._anonymiser.text(self._guidelines()).encode()]
        # Last, because it reports what was counted while the others were written.
        yield "README.md", [data_card.write(self._facts()).encode()]

    def _anonymised(self, columns: Columns) -> Columns:
        """Without texts, the ids have to stay whole: they are the only way to the posts."""
        return columns if self._ids_only else self._anonymiser.columns(columns)

    def _part(self, number: int) -> Iterator[Columns]:
        self._kept.seek(0)
        wanted, weights = iter((self._parts == number).tolist()), iter(self._weights.round(4).tolist())
        for _ in range(self._batches):
            batch = pickle.load(self._kept)
            columns = self._tables.gold(take(batch, list(compress(range(len(batch["item"].values)), wanted))))
            rows, part = columns["id"].values, splits.PARTS[number]
            self._sizes[part] += len(rows)
            for answers, counts in zip(self._layout.answers, self._labels, strict=True):
                labels, sources = (columns[answers.heading(name)].values for name in ("label", "source"))
                counts[part].update(chain(*filter(None, labels)) if answers.several else filter(None, labels))
                self._sources.update(compress(sources, (label is not None for label in labels)))
                del columns[answers.heading("best")]
            self._targets.update(filter(None, columns["target"].values))
            if number == splits.TEST:
                own = [next(weights) if self._is_sampled else None for _ in rows]
                columns["weight"] = Column("number", own)
            yield without(columns, "retired", "sampled", "item_number")

    def _pseudonymous_votes(self) -> Iterator[Columns]:
        for columns in self._tables.votes(self._moment, self._pseudonyms):
            self._votes += len(columns["id"].values)
            # Who worked at which hour could give a name away.
            yield without(self._anonymised(columns), "time")

    def _guidelines(self) -> str:
        """With every question, since annotators saw them all."""
        codebook = self._project.codebook
        sections = ["# Guidelines", guidelines.source(self._project)[0] or "No guidelines were written."]
        for question in codebook.questions:
            about = f"{question.title} ({'; '.join(codebook.traits(question))})".strip()
            sections += ["## Labels"] if codebook.is_plain else [f"## Question `{question.name}`", about]
            examples = guidelines.source(questions.about(self._project, *question.numbers))[1]
            for label, texts in zip(question.choices, examples, strict=True):
                own = [] if self._ids_only else [f"  - {' '.join(text.split())}" for text in texts]
                sections.append("\n".join([f"- `{label.name}`: {label.title}", *own]))
        return "\n\n".join(sections) + "\n"

    def _facts(self) -> data_card.Facts:
        project, layout = self._project, self._layout
        agreement = {own.variable.name: summaries.get(own, "agreement") for own in layout.parts()}
        left_out = exclusions.left_out(project)
        return data_card.Facts(
            title=project.title,
            language=project.language,
            made_on=datetime.now(UTC).date(),
            ending=self._format,
            ids_only=self._ids_only,
            rule=project.rule,
            codebook=project.codebook,
            labels=list(zip(layout.answers, self._labels, strict=True)),
            sizes=self._sizes,
            sources=self._sources,
            targets=self._targets,
            items=len(self._design.item_ids),
            left_out=int((self._parts == splits.LEFT_OUT).sum()),
            test_is_sampled=self._is_sampled,
            unsettled_sample=self._unsettled_sample,
            declared_sample=any(
                options.get("random_sample")
                for options, _ in import_records.values_of(project, Import.options, status="done")
            ),
            posts_left_out=left_out["posts"] + left_out["erased"],
            votes=self._votes,
            annotators=len(self._moment.voters),
            # A coordinator's own words could name the person.
            exclusions={
                self._pseudonyms[voter.id]: "A coordinator's decision."
                if voter.overruled
                else voter.exclusion_reason
                for voter in self._moment.voters
                if voter.excluded
            },
            agreement={name: stored.data if stored else {} for name, stored in agreement.items()},
        )
