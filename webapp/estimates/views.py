"""One way of looking at the stored estimates, shared by the page, the charts and the report."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from labeling.errors import InputError
from training.estimates.metrics import Metric, headline, metric_named
from training.estimates.periods import last_days
from training.estimates.results import Estimates
from training.polls.poll import KINDS
from webapp.db.tables.projects import Project
from webapp.estimates.stored_estimates import Results
from webapp.polls.comparisons import Published

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CHARTS = ("targets", "time", "regions", "correlation")
PERIOD_TITLES = {
    "all": "Whole time",
    "day": "Day",
    "week": "Week",
    "half-month": "Half-month",
    "month": "Month",
    "own": "Own dates",
}
OPTIONS = {
    "metric": "One of the six metrics; voting_intention unless given.",
    "period": "all, day, week, half-month, month, or own for the saved dates.",
    "region": "One region; all unless given.",
    "target": "Whose regions or correlation to show; the leader's unless given.",
    "rescale": "1 rescales polls to the candidates in the race.",
}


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
        metric = metric_named(options.get("metric") or headline(len(summary["targets"])).name)
        given = {name: options.get(name) or None for name in ("period", "region", "target")}
        for name, value in given.items():
            if value and value not in summary[f"{name}s"]:
                known = ", ".join(filter(None, list(summary[f"{name}s"])[:12])) or "none"
                raise InputError(f"There are no figures for the {name} “{value}”. The project has: {known}.")
        period, rescale = given["period"] or results.usual_period, options.get("rescale") == "1"
        return cls(project, results, metric, period, given["region"], given["target"], rescale)

    @property
    def options(self) -> dict[str, str]:
        given = {"metric": self.metric.name, "period": self.period, "region": self.region}
        given |= {"target": self.chosen_target, "rescale": "1" if self.rescale else None}
        return {name: value for name, value in given.items() if value}

    @cached_property
    def whole(self) -> Estimates:
        return self.results.within("all", self.region)

    @cached_property
    def series(self) -> Estimates | None:
        """None if the regions by this period were too many to store."""
        stored = self.results.has(self.period, self.region is not None)
        return self.results.within(self.period, self.region) if stored else None

    @cached_property
    def published(self) -> Published:
        return Published.of(self.project, self.results)

    @cached_property
    def standings(self) -> list[dict[str, Any]]:
        """A row per target over the whole time, best first, with the annotators' range if there is one."""
        rows = list(self.whole.rows([self.metric.name]))
        ranges = None if self.region else self.results.summary["annotators"].get(self.metric.name)
        for place, row in enumerate(rows):
            known = ranges and row["estimate"] is not None and None not in ranges[place]
            row["annotators"] = ranges[place] if ranges and known else None
        return sorted(rows, key=lambda row: (-(row["estimate"] or 0), -(row["counted"] or 0)))

    @property
    def target(self) -> str | None:
        return self.chosen_target or (
            self.standings[0]["target"] if self.standings else self.whole.targets[0]
        )

    @property
    def leads(self) -> list[dict[str, Any]]:
        """The leader's over everybody else, then each candidate's over the next."""
        leads = self.results.summary["leads"]
        order = list(dict.fromkeys(name for lead in leads for name in (lead["target"], lead["over"])))
        return [
            lead
            for lead in leads
            if lead["target"] == order[0] or order.index(lead["over"]) == order.index(lead["target"]) + 1
        ]

    @property
    def charts(self) -> list[str]:
        """Those that there are figures for, apart from the correlation."""
        drawable = {
            "targets": len(self.whole.period),
            "time": self.period != "all" and self.series and len(self.series.period),
            "regions": self.results.has("all", by_region=True),
        }
        return [name for name in drawable if drawable[name]]

    def chart(self, name: str, ending: str, options: Mapping[str, str]) -> bytes:
        """`options` may hold `narrow`, and for a correlation `measure` and `reading`."""
        from webapp.web import charts

        if name not in (*self.charts, "correlation"):
            raise InputError("That chart needs posts with dates, a period other than all, or regions.")
        narrow, measure = bool(options.get("narrow")), options.get("measure", "intention")
        reading, polls = options.get("reading", "counted"), self.published
        source = (self.results.summary["folder"], polls.everything, sorted(polls.matches.items()))
        shown = repr((source, self.options, name, ending, narrow, measure, reading))
        return charts.remembered(
            shown, lambda: charts.render(self._figure(name, narrow, measure, reading), ending, themed=False)
        )

    def _figure(self, name: str, narrow: bool, measure: str, reading: str) -> "Figure":
        from webapp.reports import estimate_charts

        width = estimate_charts.NARROW if narrow else estimate_charts.WIDE
        if name == "targets":
            return estimate_charts.by_target(self.whole, self.metric, width)
        if name == "time" and self.series:
            end = np.datetime64(self.results.summary["last_day"])
            lasts = last_days(self.series.period, self.results.periods[self.period], end)
            comparable = self.metric.name == "voting_intention"
            polls = self.published.matched(self.region, self.rescale) if comparable else []
            return estimate_charts.over_time(self.series, self.metric, lasts, polls, width)
        if name == "regions":
            table = self.results.table(by_region=True)
            return estimate_charts.by_region(table, self.metric, table.targets.index(self.target), width)
        target = str(self.target)
        if not (found := self.published.correlations(reading).get((measure, target, self.metric.name))):
            raise InputError("That chart needs dated posts, and polls of that kind about that target.")
        return estimate_charts.correlation(found, self.metric, target, KINDS[measure], width)
