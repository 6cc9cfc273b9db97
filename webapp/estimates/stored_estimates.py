"""Estimates for every kind of period, worked out by a job so that pages only have to slice them.

A summary holds the small results and names the blobs with the large ones. Scripts get the stored figures
while those are current. Otherwise only the tables that they ask for are worked out.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flask import has_request_context

from training.estimates import answer_groups, countings
from training.estimates.cells import Counting
from training.estimates.estimator import Estimator
from training.estimates.metrics import METRICS, chosen
from training.estimates.periods import PERIODS
from training.estimates.results import Estimates, headlines_of, joined
from webapp.attaching import attachments
from webapp.db import blobs, summaries
from webapp.db.tables.projects import Project
from webapp.errors import NotFound
from webapp.estimates import by_answer, estimates, facts
from webapp.estimates.estimates import Choices
from webapp.models import training
from webapp.projects import questions, stamps
from webapp.quality import settling
from webapp.runner import execution, job_queue
from webapp.runner.registry import Progress

KIND = "estimates"
# Opening the page asks for an update as well, so the unasked one can be leisurely.
REST_PER_SECOND_OF_WORK = 20
LEAST_REST_SECONDS = 120
# Raise it when what is stored changes. Results in another format are worked out again.
FORMAT = 6
IN_FULL = "-in-full"


@dataclass(frozen=True)
class Results(summaries.Result):
    # Beyond those that every table has. See `showing`.
    metrics: Sequence[str] = field(default=(), kw_only=True)

    def showing(self, *metrics: str) -> "Results":
        """The same, with these metrics in its tables too."""
        usual = (*METRICS, *self.summary["headlines"])
        more = [name for name in chosen(metrics, self.summary["metrics"]) if name not in usual]
        return replace(self, metrics=more) if more else self

    @property
    def periods(self) -> dict[str, str]:
        """The kinds of period that have figures: the name for users, and what was computed."""
        return self.summary["periods"]

    @property
    def usual_period(self) -> str:
        """The finest that does not make a chart a blur."""
        days = days_spanned(self.summary)
        suited = "day" if days <= 21 else "week" if days <= 200 else "month"
        suited = "hour" if days < 2 and "hour" in self.periods else suited
        return next(name for name in ("own", suited, "all") if name in self.periods)

    @cached_property
    def leads(self) -> list[dict[str, Any]]:
        return self.summary["leads"]

    def annotator_ranges(self) -> list[dict[str, Any]]:
        return [
            {"metric": metric, "target": target, "low": low, "high": high}
            for metric, ranges in self.summary["annotators"].items()
            for target, (low, high) in zip(self.summary["targets"], ranges, strict=True)
        ]

    def has(self, period: str, by_region: bool = False) -> bool:
        return part_name(period, by_region) in self.summary["parts"]

    def table(self, period: str = "all", by_region: bool = False) -> Estimates:
        return self._read(part_name(period, by_region) + IN_FULL * bool(self.metrics))

    def countings(self) -> dict[Counting, Estimates]:
        """The whole corpus's figures by each way of counting."""
        own = self.summary["counting"]
        return {each: self.table() if each == own else self._read(each) for each in self.summary["countings"]}

    def _read(self, part: str) -> Estimates:
        data = blobs.get(self.project_id, self.summary["folder"] + part)
        if data is None:
            raise NotFound("There are no figures for that choice. Open the estimates page again.")
        return Estimates.from_bytes(data)

    def within(self, period: str, region: str | None) -> Estimates:
        if region is None:
            return self.table(period)
        table = self.table(period, by_region=True)
        return table.only(table.region == table.regions.index(region))


@dataclass(frozen=True)
class _BroughtForward(Results):
    """Stored results with the clicks since. Only the tables that somebody reads are worked out again."""

    estimator: Estimator
    compares: bool  # whether the other ways of counting are worked out again too
    tables: dict[str, Estimates] = field(default_factory=dict, init=False)

    @cached_property
    def leads(self) -> list[dict[str, Any]]:
        return self.estimator.leads()

    def countings(self) -> dict[Counting, Estimates]:
        if not self.compares:
            return super().countings()
        return countings.side_by_side(self.estimator, self.metrics)

    def table(self, period: str = "all", by_region: bool = False) -> Estimates:
        if not self.has(period, by_region):
            return super().table(period, by_region)
        if (part := part_name(period, by_region)) not in self.tables:
            cells = self.estimator.cells(self.periods[period], by_region=by_region)
            self.tables[part] = self.estimator.estimate(cells, self.metrics)
        return self.tables[part]


class Shown(NamedTuple):
    """What a page can show at once."""

    results: Results | None
    job: int | None = None  # set if the settings, the corpus or the model changed: then it is worth waiting
    behind: bool = False


def stamp(project: Project) -> str:
    return stamps.of(project, "changes", "votes", "model")


def latest(project: Project) -> Results | None:
    """What was last stored, however old."""
    stored = summaries.get(project, KIND)
    return Results(project.id, *stored) if stored and stored.data.get("format") == FORMAT else None


def current(project: Project, progress: Progress | None = None) -> Results:
    """With every vote so far. Where only clicks are new, a request seldom waits for all the tables."""
    attachments.catch_up(project, progress)
    settling.settle_for_reading(project, progress)
    results, now = latest(project), stamp(project)
    clicks = clicks_since(project, results.stamp if results else None)
    is_large = execution.would_slow_clicks(project)
    if results and clicks and (is_large or (has_request_context() and settling.are_few(project, clicks))):
        choices = estimates.choices_of(project)
        estimator = estimates.current_estimator(project, choices, with_authors=not is_large)
        # Unless another change came in between, which the stored summary would not describe.
        if clicks_since(project, results.stamp) is not None:
            summary = results.summary | facts.of_labelling(estimator)
            return _BroughtForward(project.id, summary, now, time.time(), estimator, not is_large)
    return results if results and clicks == 0 else _stored_anew(project, progress)


def annotator_ranges(project: Project) -> list[dict[str, Any]]:
    """A few clicks barely move these, so they may lag as far as the weights may."""
    results = latest(project)
    if not (results and settling.may_lag(project, clicks_since(project, results.stamp))):
        results = _stored_anew(project)
    return results.annotator_ranges()


def _stored_anew(project: Project, progress: Progress | None = None) -> Results:
    estimates.catch_up(project, progress)
    execution.run_now(KIND, project, progress)
    results = latest(project)
    assert results
    return results


def for_page(project: Project) -> Shown:
    """The stored results. If they are behind, a job is asked to update them."""
    if project.last_item_id <= project.id_base:
        return Shown(None)
    results = latest(project)
    if results and results.stamp == stamp(project):
        return Shown(results)
    running = job_queue.active(project.id, KIND, project.variable.number)
    job_id = running[0].id if running else execution.request(KIND, project)
    only_votes = results and results.summary["basis"] == stamps.of(project, "changes", "model")
    return Shown(results, None if only_votes else job_id, behind=True)


def is_due(project: Project) -> bool:
    """Whether to update them unasked. Nobody needs them before a model or a first look."""
    stored = summaries.stamp_of(project, KIND)
    if stored == stamp(project) or (stored is None and not stamps.of(project, "model")):
        return False
    own = project.variable.number
    return not job_queue.rests(project.id, KIND, REST_PER_SECOND_OF_WORK, LEAST_REST_SECONDS, variable=own)


@dataclass
class Asked:
    """Current figures for some choices: the stored ones if those will do, and else all from one estimator."""

    project: Project
    choices: Choices
    progress: Progress | None = None
    compares: bool = False  # whether `countings` will be called

    def __post_init__(self) -> None:
        attachments.catch_up(self.project, self.progress)

    def table(self, period: str, regions: bool = True, metrics: Sequence[str] = ()) -> Estimates:
        """Each period, over all regions and then in each. It has the usual metrics, and these."""
        computed = self._computed(period)
        if self._parts:
            return headlines_of(*(part.table(period, regions) for part in self._parts))
        if others := by_answer.parts(self.project, self.choices.by):
            answers = by_answer.answers(others, self.choices.race, self._estimator.population)
            return answer_groups.table(self._estimator, answers, computed, regions, metrics)
        name = "own" if computed == self.choices.own_dates else computed
        if name in (*PERIODS, "own") and (results := self._stored):
            parts = (False, True) if regions and results.summary["regions"] else (False,)
            if all(results.has(name, by_region) for by_region in parts):
                return joined(*(results.showing(*metrics).table(name, by_region) for by_region in parts))
        return self._estimator.table(computed, regions=regions, metrics=metrics)

    def leads(self, period: str) -> list[dict[str, Any]]:
        computed = self._computed(period)
        return self._stored.leads if computed == "all" and self._stored else self._estimator.leads(computed)

    def countings(self, metrics: Sequence[str] = ()) -> dict[Counting, Estimates]:
        if each := [part.countings() for part in self._parts]:
            return {counting: headlines_of(*(tables[counting] for tables in each)) for counting in each[0]}
        if self._stored:
            return self._stored.showing(*metrics).countings()
        return countings.side_by_side(self._estimator, metrics)

    def _computed(self, period: str) -> str:
        """An attached folder may lack sums for these dates, so they are known before anything is loaded."""
        computed = self.choices.period(period)
        self.choices = self.choices.for_period(computed)
        return computed

    @cached_property
    def _parts(self) -> list["Asked"]:
        """For a question with several choices, one for each."""
        parts = questions.parts(self.project)
        return [replace(self, project=part) for part in parts] if len(parts) > 1 else []

    @cached_property
    def _estimator(self) -> Estimator:
        return estimates.current_estimator(self.project, self.choices, self.progress, self.compares)

    @cached_property
    def _stored(self) -> Results | None:
        if self.choices != estimates.choices_of(self.project):
            return None
        settling.settle_for_reading(self.project, self.progress)
        results = latest(self.project)
        return results if results and clicks_since(self.project, results.stamp) == 0 else None


def table(
    project: Project, period: str, choices: Choices, regions: bool = True, metrics: Sequence[str] = ()
) -> Estimates:
    return Asked(project, choices).table(period, regions, metrics)


def clicks_since(project: Project, earlier: str | None) -> int | None:
    """Since a `stamp`. None if anything else has changed."""
    # The stamp alone would miss an import that ended while the job was catching up.
    if earlier is None or training.lags_corpus(project):
        return None
    return stamps.clicks_between(earlier, stamp(project))


def part_name(period: str, by_region: bool) -> str:
    return f"{period}-regions" if by_region else period


def days_spanned(summary: dict[str, Any]) -> int:
    first, last = summary["first_day"], summary["last_day"]
    return int((np.datetime64(last) - np.datetime64(first)).astype(int)) if first else 0
