"""Estimates from the project as it stands now, and the choices that shape them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from labeling.corpus.targets import which_target
from labeling.errors import InputError
from labeling.export.batches import Column, Columns, Kind, from_rows
from training.estimates.estimator import Estimator
from training.estimates.periods import PERIODS, parse_period
from training.estimates.population import NEGATIVE, POSITIVE, UNKNOWN, Population
from training.estimates.results import COLUMNS
from webapp.corpus import corpus
from webapp.db.database import db, writing
from webapp.db.tables.corpus import Target
from webapp.db.tables.people import Member
from webapp.db.tables.polls import EstimateSettings
from webapp.db.tables.projects import Project
from webapp.estimates.queries import loading
from webapp.models import models, training
from webapp.projects import audit, projects
from webapp.quality import settling
from webapp.runner import execution, memory
from webapp.runner.registry import Progress
from webapp.sampling import stream

_BATCH = 50_000


@dataclass(frozen=True)
class Choices:
    race: Sequence[Target]  # empty in a project without targets
    every_post: bool
    own_dates: str | None
    wider: bool = False  # intervals are about the wider conversation, of which the corpus is a sample

    def estimator(self, population: Population) -> Estimator:
        return Estimator(population, every_post=self.every_post, wider=self.wider)

    def period(self, name: str) -> str:
        """The period to compute for a name that a user gave; "own" stands for the saved dates."""
        if name != "own":
            return parse_period(name)
        if not self.own_dates:
            raise InputError("This project has no dates of its own. Give them, as in 2017-09-01,2017-09-16.")
        return self.own_dates


def choices_of(
    project: Project, race: Sequence[str] = (), every_post: bool | None = None, wider: bool | None = None
) -> Choices:
    """The project's saved choices, but for those given."""
    saved = db.session.get(EstimateSettings, project.id, populate_existing=True)
    saved = saved or EstimateSettings(out_of_race=[], every_post=False, own_dates=None, wider=False)
    targets = corpus.targets(project)
    running = [target for target in targets if target.id not in saved.out_of_race] or targets
    every_post = saved.every_post if every_post is None else every_post
    wider = saved.wider if wider is None else wider
    return Choices(targets_named(targets, race) or running, every_post, saved.own_dates, wider)


def save_choices(
    project: Project,
    actor: Member | None,
    race: Sequence[str],
    every_post: bool,
    own_dates: str | None,
    wider: bool = False,
) -> None:
    targets = corpus.targets(project)
    running = targets_named(targets, race)
    if targets and not running:
        raise InputError("Keep at least one candidate in the race.")
    own_dates = parse_period(own_dates) if own_dates and own_dates.strip() else None
    if own_dates in PERIODS:
        raise InputError("Own dates are the first days of your periods, as in 2017-09-01,2017-09-16.")
    out = [target.id for target in targets if target not in running]
    with writing():
        projects.touch(project)
        db.session.merge(
            EstimateSettings(
                project_id=project.id,
                out_of_race=out,
                every_post=every_post,
                own_dates=own_dates,
                wider=wider,
            )
        )
        counting = "every post" if every_post else "distinct texts"
        counting += ", as a sample of the wider conversation" if wider else ""
        audit.record(project, actor, "settings", f"Estimates count {counting}; {len(out)} out of the race.")
    stream.follow_choices(project)


def catch_up(project: Project, progress: Progress | None = None) -> None:
    """Take every vote and import so far into account."""
    settling.settle(project, progress)
    training.bring_up_to_date(project, progress)


def estimator_for(project: Project, choices: Choices) -> Estimator:
    return choices.estimator(loading.load(project, choices.race).population)


def current_estimator(project: Project, choices: Choices, progress: Progress | None = None) -> Estimator:
    """With every vote so far, though in a request to a large project perhaps with the last weights."""
    settling.settle_for_reading(project, progress)
    # Reading the predictions only to see whether they are damaged would take a tenth of the time.
    estimator = None if training.lags_corpus(project) else _held_estimator(project, choices)
    if estimator is None or (models.active(project) and (estimator.population.items.guess == UNKNOWN).all()):
        training.bring_up_to_date(project, progress)
        estimator = _held_estimator(project, choices)
    return estimator


def _held_estimator(project: Project, choices: Choices) -> Estimator:
    if execution.would_slow_clicks(project):
        return memory.for_this_request(lambda: estimator_for(project, choices))
    return estimator_for(project, choices)


def counts(project: Project, period: str = "all") -> Columns:
    """Positive and negative items per target and period: by gold or else the model, by gold, by the model."""
    catch_up(project)
    saved = choices_of(project)
    estimator = estimator_for(project, Choices(corpus.targets(project), saved.every_post, None))
    cells, targets = estimator.cells(saved.period(period)), estimator.population.targets
    if not len(cells.period):
        raise InputError("No post has a date in these periods, so they can only be counted as a whole.")
    days = [None if np.isnat(day) else str(day) for day in cells.period]
    sums = {"items": cells.total(cells.weight)}
    for prefix, found in zip(("", "gold_", "model_"), estimator.counts(cells), strict=True):
        sums |= {f"{prefix}positive": found[..., POSITIVE], f"{prefix}negative": found[..., NEGATIVE]}
    return {
        "target": Column("text", [name for name in targets for _ in days]),
        "period": Column("text", days * len(targets)),
        **{name: Column("integer", values.T.ravel().astype(int).tolist()) for name, values in sums.items()},
    }


def as_batches(rows: Iterator[dict[str, Any]]) -> Iterator[Columns]:
    """Rows of estimates, ready for `labeling.export`."""
    kinds: dict[str, Kind] = dict.fromkeys(COLUMNS, "number")
    kinds |= dict.fromkeys(("metric", "period", "region", "target", "reason"), "text")
    kinds |= dict.fromkeys(("items", "sample"), "integer")
    yield from_rows(kinds, [])
    while batch := [tuple(row.values()) for row in islice(rows, _BATCH)]:
        yield from_rows(kinds, batch)


def targets_named(targets: Sequence[Target], names: Sequence[str]) -> list[Target]:
    places = [which_target(name, corpus.as_aliases(targets)) for name in names]
    if None in places:
        listed = ", ".join(target.name for target in targets[:30]) or "none"
        raise InputError(
            f"There is no target called “{names[places.index(None)]}”. The project has: {listed}."
        )
    return [target for place, target in enumerate(targets) if place in places]
