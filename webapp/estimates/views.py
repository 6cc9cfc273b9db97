"""One way of looking at the stored estimates, shared by the page, the charts and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from labeling.errors import InputError
from labeling.names import Spellings
from training.estimates import countings
from training.estimates.cells import Counting
from training.estimates.metrics import SHARE, Metric, chosen, metric_named
from training.estimates.results import Estimates
from webapp.corpus import corpus, gaps
from webapp.db.tables.projects import Project
from webapp.estimates import estimates
from webapp.estimates.stored_estimates import Results

PERIOD_TITLES = {
    "all": "Whole time",
    "hour": "Hour",
    "day": "Day",
    "week": "Week",
    "half-month": "Half-month",
    "month": "Month",
    "own": "Own dates",
}
OPTIONS = {
    "metric": "A metric, or share:LABEL; the project's headline unless given.",
    "period": "all, hour, day, week, half-month, month, or own for the saved dates.",
    "region": "One region; all unless given.",
    "target": "Whose regions or correlation to show; the leader's unless given.",
    "rescale": "1 rescales polls to the candidates in the race.",
}

_CENSUS = "Every item that matters is labelled, so these are exact counts of this corpus."
_NEARLY = (
    "Nearly every item is labelled. These are counts, with the range that any labels on the rest would give."
)
_WIDER = "Intervals treat the corpus as a random sample of the wider conversation."
COUNTING_RULES: dict[Counting, str] = {
    "text": "A distinct text counts once in each period and region where it appears.",
    "post": "Every post counts, copies included.",
    "author": "Each author has one voice in a period and region, shared evenly among their posts there.",
}
TREND_PROMISE = (
    "The estimate rests on a period's or region's own labels, and its interval holds for each one. "
    "The trend also borrows from the others: it is usually nearer, but can miss a sudden swing, "
    "and its band holds only on average."
)


def scope(table: Estimates, wider: bool) -> str:
    """What the figures are, if they are not estimates of this corpus."""
    return _WIDER if wider else _CENSUS if table.is_census else _NEARLY if table.is_certain else ""


def counted_rows(tables: Mapping[Counting, Estimates], metrics: Sequence[str]) -> list[dict[str, Any]]:
    return [{"counting": each} | row for each, table in tables.items() for row in table.rows(metrics)]


@dataclass(frozen=True)
class View:
    project: Project
    results: Results
    metric: Metric
    period: str
    region: str | None
    chosen_target: str | None
    rescale: bool

    @classmethod
    def of(cls, project: Project, results: Results, options: Mapping[str, str]) -> "View":
        summary = results.summary
        metric = metric_named(
            chosen([options.get("metric") or summary["headlines"][0]], summary["metrics"])[0]
        )
        results = results.showing(SHARE if metric.label else metric.name)
        given = {name: options.get(name) or None for name in ("period", "region", "target")}
        if region := given["region"]:
            given["region"] = (
                region if region in summary["regions"] else Spellings(summary["regions"]).of(region)
            )
        if (target := given["target"]) and target not in summary["targets"]:
            given["target"] = estimates.targets_named(corpus.targets(project), [target])[0].name
        for name, value in given.items():
            if value and value not in summary[f"{name}s"]:
                known = ", ".join(filter(None, list(summary[f"{name}s"])[:12])) or "none"
                raise InputError(f"There are no figures for the {name} “{value}”. The project has: {known}.")
        period, rescale = (
            given["period"] or results.usual_period,
            str(options.get("rescale")).lower() in ("1", "true", "yes"),
        )
        return cls(project, results, metric, period, given["region"], given["target"], rescale)

    @property
    def options(self) -> dict[str, str]:
        given = {"metric": self.metric.name, "period": self.period, "region": self.region}
        given |= {"target": self.chosen_target, "rescale": "1" if self.rescale else None}
        return {name: value for name, value in given.items() if value}

    @property
    def period_titles(self) -> dict[str, str]:
        return {name: PERIOD_TITLES[name] for name in self.results.periods}

    @property
    def metric_titles(self) -> dict[str, str]:
        """Of those that can have figures, and of the one that is shown."""
        summary = self.results.summary
        return {
            metric.name: metric.title
            for metric in map(metric_named, summary["metrics"])
            if metric == self.metric
            or (
                (summary["polar"] or not metric.takes_sides)
                and (len(summary["targets"]) > 1 or not metric.compares)
            )
        }

    @cached_property
    def whole(self) -> Estimates:
        return self.results.within("all", self.region)

    @cached_property
    def series(self) -> Estimates | None:
        """None if the regions by this period were too many to store."""
        stored = self.results.has(self.period, self.region is not None)
        return self.results.within(self.period, self.region) if stored else None

    @cached_property
    def regions(self) -> Estimates | None:
        return self.results.table(by_region=True) if self.results.has("all", by_region=True) else None

    @cached_property
    def standings(self) -> list[dict[str, Any]]:
        """A row per target over the whole time, best first, with the annotators' range if there is one."""
        rows = list(self.whole.rows([self.metric.name]))
        ranges = None if self.region else self.results.summary["annotators"].get(self.metric.name)
        # With one vote an item, no redraw can move a figure. That says nothing about other annotators.
        ranges = ranges if ranges and any(low != high for low, high in ranges) else None
        for place, row in enumerate(rows):
            known = ranges and row["estimate"] is not None and None not in ranges[place]
            row["annotators"] = ranges[place] if ranges and known else None
        return sorted(rows, key=lambda row: (-(row["estimate"] or 0), -(row["counted"] or 0)))

    @property
    def shares(self) -> dict[str, list[dict[str, Any]]]:
        """For a label's share: every label's rows, a row for each target."""
        names = chosen([SHARE], self.whole.metrics) if self.metric.label and len(self.whole.period) else []
        return {str(metric_named(name).label): list(self.whole.rows([name])) for name in names}

    @cached_property
    def _countings(self) -> dict[Counting, Estimates]:
        return {} if self.region else self.results.countings()

    @property
    def countings(self) -> dict[str, list[dict[str, Any]]]:
        """By each way of counting, a row for each target. Nothing if there is only one way, or no figure."""
        found = {
            countings.TITLES[each]: list(table.rows([self.metric.name]))
            for each, table in self._countings.items()
        }
        return found if len(found) > 1 and not all(row["reason"] for row in self.standings) else {}

    @property
    def disagreements(self) -> list[str]:
        return countings.disagreements(self._countings, self.results.summary["counting"], [self.metric.name])

    @property
    def counting_rule(self) -> str:
        summary = self.results.summary
        # An attached folder has its own rule for authors, which is said with what the figures cover.
        return (
            ""
            if summary["covers"] and summary["counting"] == "author"
            else COUNTING_RULES[summary["counting"]]
        )

    @property
    def scope(self) -> str:
        return scope(self.whole, self.results.summary["wider"])

    @cached_property
    def gaps(self) -> list[tuple[int, int]]:
        return gaps.spans(gaps.of(self.project))

    @property
    def gap_note(self) -> str:
        return gaps.in_words(self.project, self.gaps)

    @property
    def trend_promise(self) -> str:
        return TREND_PROMISE

    @property
    def target(self) -> str | None:
        return self.chosen_target or (
            self.standings[0]["target"] if self.standings else self.whole.targets[0]
        )

    @property
    def leads(self) -> list[dict[str, Any]]:
        """The leader's over everybody else, then each candidate's over the next."""
        leads = self.results.leads
        order = list(dict.fromkeys(name for lead in leads for name in (lead["target"], lead["over"])))
        return [
            lead
            for lead in leads
            if lead["target"] == order[0] or order.index(lead["over"]) == order.index(lead["target"]) + 1
        ]
