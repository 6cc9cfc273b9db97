"""Estimates from the project as it stands now, and the choices that shape them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np

from labeling.corpus.targets import which_target
from labeling.errors import InputError
from labeling.export.batches import Column, Columns, Kind, from_rows
from training.estimates.cells import Counting, counting_of
from training.estimates.estimator import Estimator
from training.estimates.metrics import SHARE, headlines, metrics_of
from training.estimates.periods import PERIODS, parse_period, period_name
from training.estimates.population import NEGATIVE, POSITIVE, UNKNOWN, Population
from training.estimates.results import COLUMNS
from webapp.attaching import attachments, coverage
from webapp.corpus import authorship, columns, corpus
from webapp.db.database import db, writing
from webapp.db.tables.corpus import Target
from webapp.db.tables.people import Member
from webapp.db.tables.polls import EstimateSettings
from webapp.db.tables.projects import Project
from webapp.estimates import by_answer
from webapp.estimates.queries import attached, loading
from webapp.models import models, training
from webapp.projects import audit, projects
from webapp.quality import settling
from webapp.runner import execution, memory
from webapp.runner.registry import Progress
from webapp.sampling import stream, weights

MAX_GROUPS = 200
NO_VALUE, OTHER_VALUES = "(empty)", "(all others)"
COUNTED: dict[Counting, str] = {"text": "distinct texts", "post": "every post", "author": "each author once"}
_NO_AUTHORS = "No post has an author, so authors cannot be counted. Import a file with an author column."
_BATCH = 50_000


@dataclass(frozen=True)
class Choices:
    race: Sequence[Target]  # empty in a project without targets
    every_post: bool
    own_dates: str | None
    wider: bool = False  # intervals are about the wider conversation, of which the corpus is a sample
    per_author: bool = False

    # These are never saved.
    by: str | None = None
    where: Sequence[columns.Condition] = ()
    needs_posts: bool = False  # one by one, which the sums of an attached folder are not
    dates: str | None = None  # the period that figures will be asked for, if not a usual or the saved one

    @property
    def counting(self) -> Counting:
        return counting_of(self.every_post, self.per_author)

    def estimator(self, population: Population) -> Estimator:
        return Estimator(population, self.counting, wider=self.wider)

    def for_period(self, period: str) -> "Choices":
        return replace(self, dates=None if period in (*PERIODS, self.own_dates) else period)

    def coverage(self, project: Project) -> coverage.Coverage | None:
        """What the figures cover of an attached folder."""
        return coverage.of(
            project,
            self.per_author,
            bool(self.by or self.where or self.needs_posts),
            self.dates or self.own_dates or "all",
        )

    def period(self, name: str) -> str:
        """The period to compute for a name that a user gave; "own" stands for the saved dates."""
        if name != "own":
            return parse_period(name)
        if not self.own_dates:
            raise InputError("This project has no dates of its own. Give them, as in 2017-09-01,2017-09-16.")
        return self.own_dates


def choices_of(
    project: Project,
    race: Sequence[str] = (),
    every_post: bool | None = None,
    wider: bool | None = None,
    per_author: bool | None = None,
    by: str | None = None,
    where: Sequence[str] = (),
) -> Choices:
    """The project's saved choices, but for those given. One way of counting replaces the other."""
    running, saved = weights.saved(project)
    if per_author is None:
        per_author = saved.per_author and every_post is None
    if every_post is None:
        every_post = saved.every_post and not per_author
    running = targets_named(corpus.targets(project), race) if race else running
    wider = saved.wider if wider is None else wider
    split = (by or "").strip() or None, tuple(columns.parse(where))
    return Choices(running, every_post, saved.own_dates, wider, per_author, *split)


def save_choices(
    project: Project,
    actor: Member | None,
    race: Sequence[str],
    every_post: bool,
    own_dates: str | None,
    wider: bool = False,
    per_author: bool = False,
) -> None:
    counted = COUNTED[counting_of(every_post, per_author)]
    if per_author and corpus.live_items(project) and not authorship.read(project).names:
        raise InputError(_NO_AUTHORS)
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
                per_author=per_author,
            )
        )
        counted += ", as a sample of the wider conversation" if wider else ""
        audit.record(project, actor, "settings", f"Estimates count {counted}; {len(out)} out of the race.")
    stream.follow_choices(project)


def metrics_for(project: Project) -> tuple[list[str], list[str]]:
    """The question's metrics, and its headlines. One with several choices has only each choice's share."""
    if len(project.variables) > 1:
        shares = [f"{SHARE}:{label.name}" for label in project.variable.question.choices]
        return shares, shares
    labels = list(loading.labels_of(project).values())
    return metrics_of(labels), headlines(labels, len(weights.saved(project)[0]))


def catch_up(project: Project, progress: Progress | None = None) -> None:
    """Take every vote and import so far into account."""
    settling.settle(project, progress)
    training.bring_up_to_date(project, progress)


def load(project: Project, choices: Choices, with_authors: bool = False) -> loading.Loaded:
    """The items, and the posts that these choices are about."""
    loaded = loading.load(project, choices.race)
    if (covers := choices.coverage(project)) and covers.is_whole:
        return attached.with_sums(project, covers.attachment, choices.race, loaded)
    if covers:
        # Until the folder is added up, only its authors' voices are unknown.
        with_authors = choices.per_author or (with_authors and bool(covers.attachment.sums))
        loaded = attached.scaled(project, covers.attachment, choices.race, loaded, with_authors)
    population, numbers = loaded.population, loaded.post_numbers
    if with_authors or choices.per_author:
        authors = authorship.read(project).of(numbers)
        # A saved choice outlives the import that had the authors. Each post then has a voice of its own.
        if choices.per_author and (authors < 0).all() and not weights.saved(project)[1].per_author:
            raise InputError(_NO_AUTHORS)
        population = replace(population, posts=replace(population.posts, author=authors))
    if asked := [each.column for each in choices.where if by_answer.is_question(project, each.column)]:
        raise InputError(f"“{asked[0]}” is a question. Split by it (--by), and read that answer's rows.")
    if choices.where:
        meets = np.append(columns.matching(project, choices.where), False).take(numbers, mode="clip")
        population, numbers = population.with_posts(meets), numbers[meets]
    if choices.by and not by_answer.is_question(project, choices.by):
        group, names = _groups(columns.read(project, choices.by), numbers)
        population = replace(population, posts=replace(population.posts, group=group), groups=names)
    return loaded._replace(population=population, post_numbers=numbers)


def _groups(column: columns.Column, post_numbers: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Each post's group, and the groups' names: the commonest values first."""
    code = column.of(post_numbers) + 1
    posts = np.bincount(code, minlength=len(column.values) + 1)[1:]
    kept = np.argsort(-posts, kind="stable")[:MAX_GROUPS]
    group = np.full(len(posts) + 1, len(kept))
    group[kept + 1], group[0] = np.arange(len(kept)), len(kept) + 1
    return group[code], [*(column.values[place] for place in kept), OTHER_VALUES, NO_VALUE]


def estimator_for(project: Project, choices: Choices, with_authors: bool = False) -> Estimator:
    return choices.estimator(load(project, choices, with_authors).population)


def current_estimator(
    project: Project, choices: Choices, progress: Progress | None = None, with_authors: bool = False
) -> Estimator:
    """With every vote so far, though in a request to a large project perhaps with the last weights."""

    def held() -> Estimator:
        if execution.would_slow_clicks(project):
            return memory.for_this_request(lambda: estimator_for(project, choices, with_authors))
        return estimator_for(project, choices, with_authors)

    settling.settle_for_reading(project, progress)
    # Reading the predictions only to see whether they are damaged would take a tenth of the time.
    estimator = None if training.lags_corpus(project) else held()
    if estimator is None or (models.active(project) and (estimator.population.items.guess == UNKNOWN).all()):
        training.bring_up_to_date(project, progress)
        estimator = held()
    return estimator


def choices_for_counts(project: Project, period: str, where: Sequence[str], by: str | None) -> Choices:
    saved = choices_of(project, by=by, where=where)
    return replace(saved.for_period(saved.period(period)), race=corpus.targets(project), per_author=False)


def counts(
    project: Project, period: str = "all", where: Sequence[str] = (), by: str | None = None
) -> Columns:
    """Positive and negative items per target and period: by gold or else the model, by gold, by the model."""
    catch_up(project)
    attachments.catch_up(project)
    saved = choices_for_counts(project, period, where, by)
    estimator = estimator_for(project, saved)
    cells, targets = (
        estimator.cells(saved.period(period), by_group=bool(saved.by)),
        estimator.population.targets,
    )
    if not len(cells.period):
        raise InputError("No post has a date in these periods, so they can only be counted as a whole.")
    days, domains = [*map(period_name, cells.period)], estimator.domains(cells)
    sums, counted = {"items": domains.size}, domains.counts(estimator.population.sides)
    for prefix, found in zip(("", "gold_", "model_"), counted, strict=True):
        sums |= {f"{prefix}positive": found[..., POSITIVE], f"{prefix}negative": found[..., NEGATIVE]}
    groups = [estimator.population.groups[group] for group in cells.group] if saved.by else []
    return {
        "target": Column("text", [name for name in targets for _ in days]),
        "period": Column("text", days * len(targets)),
        **({"group": Column("text", groups * len(targets))} if groups else {}),
        **{
            name: Column("integer", values.T.ravel().round().astype(int).tolist())
            for name, values in sums.items()
        },
    }


def as_batches(rows: Iterator[dict[str, Any]]) -> Iterator[Columns]:
    """Rows of estimates, ready for `labeling.export`."""
    kinds: dict[str, Kind] = dict.fromkeys(COLUMNS, "number")
    kinds |= dict.fromkeys(("metric", "period", "region", "target", "reason", "label", "group"), "text")
    kinds |= dict.fromkeys(("items", "sample"), "integer")
    first = list(islice(rows, 1))
    kinds |= {name: "number" for row in first for name in row if name not in kinds}
    rows = chain(first, rows)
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
