"""The charts of a view of the estimates, as SVG or PNG. Matplotlib is loaded by the first one drawn."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from labeling.errors import InputError
from training.estimates.periods import last_days
from training.polls.poll import KINDS
from webapp.corpus import corpus, gaps
from webapp.estimates.views import View
from webapp.maps import maps
from webapp.polls.comparisons import Published

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from webapp.reports.figures import Look

NAMES = ("targets", "time", "trend", "regions", "map", "correlation")
# Each looks only at its own table, which may have yet to be worked out.
_HAS_FIGURES: dict[str, Callable[[View], object]] = {
    "targets": lambda view: len(view.whole.period),
    "time": lambda view: view.period != "all" and view.series and len(view.series.period),
    "trend": lambda view: view.period != "all" and view.series and view.series.has_trend,
    "regions": lambda view: view.regions,
    "map": maps.can_draw,
}


def available(view: View) -> list[str]:
    """Those that there are figures for, apart from the correlation."""
    names = [name for name, has_figures in _HAS_FIGURES.items() if has_figures(view)]
    # One period would only repeat the whole time.
    return [name for name in names if name != "time" or len(view.series.period) > 1]  # type: ignore[union-attr]


def draw(view: View, name: str, ending: str, options: Mapping[str, str]) -> bytes:
    """`options` may hold `narrow`, for the map `start`, and for a correlation `measure` and `reading`."""
    from webapp.reports import figures
    from webapp.web import charts

    if name == "map":
        return maps.Map.of(view, options.get("start")).draw(ending, bool(options.get("narrow")))
    if name != "correlation" and not _HAS_FIGURES[name](view):
        if name == "trend" and _HAS_FIGURES["time"](view):
            raise InputError("A trend needs two or more periods, a random sample, and items without a label.")
        raise InputError("That chart needs posts with dates, a period other than all, or regions.")
    polls = Published.of(view.project, view.results)
    colours = {target.name: place for place, target in enumerate(corpus.targets(view.project))}
    width = figures.NARROW if options.get("narrow") else figures.WIDE
    missed = [
        (gaps.on_clock(view.project, start), gaps.on_clock(view.project, end)) for start, end in view.gaps
    ]
    look = figures.Look(width, colours, view.region, view.rescale, missed)
    asked = options.get("measure", "intention"), options.get("reading", "counted")
    source = (
        view.results.summary["folder"],
        view.results.stamp,
        polls.everything,
        sorted(polls.matches.items()),
    )
    return charts.remembered(
        repr((source, view.options, name, ending, look, asked)),
        lambda: charts.render(_figure(view, polls, name, look, *asked), ending, themed=False),
    )


def _figure(view: View, polls: Published, name: str, look: "Look", measure: str, reading: str) -> "Figure":
    from webapp.reports import figures

    results, metric = view.results, view.metric
    if name == "targets":
        return figures.by_target(view.whole, metric, look)
    if name in ("time", "trend") and view.series:
        end = np.datetime64(results.summary["last_day"])
        lasts = last_days(view.series.period, results.periods[view.period], end)
        marks = polls.matched(view.region, view.rescale) if metric.name == "voting_intention" else []
        return figures.over_time(view.series, metric, lasts, marks, look, trend=name == "trend")
    if name == "regions" and view.regions:
        return figures.by_region(view.regions, metric, view.regions.targets.index(view.target), look)
    if not (found := polls.correlations(reading).get((measure, str(view.target), metric.name))):
        raise InputError("That chart needs dated posts, and polls of that kind about that target.")
    return figures.correlation(found, metric, str(view.target), KINDS[measure], look)
