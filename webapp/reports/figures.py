"""The charts of estimates and polls. Importing this loads matplotlib."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from training.estimates.metrics import SHARE, Metric, chosen, metric_named
from training.estimates.results import TREND, Estimates
from training.polls.correlation import Correlation
from training.polls.poll import Poll
from webapp.web.charts import INK, MUTED, colour, new_chart, shade_gaps

MOST_LINES = 8
MOST_RANKED = 40
# More polls than this are averaged over as many stretches of time, or they would bury the lines.
MOST_POLLS = 12
WIDE, NARROW = 10.0, 4.2
# By the ticks' spacing: years, months, days, hours, and the finer ones, which never occur.
_TICKS = ["%Y", "%b %Y", "%d %b", *["%H:%M"] * 3]
_ZERO_TICKS, _OFFSETS = [*_TICKS[:3], *["%d %b"] * 3], ["", "", "%Y", *["%d %b %Y"] * 3]
_DAY, _HOUR = np.timedelta64(24 * 60, "m"), np.timedelta64(60, "m")
_POLL_MARKS: dict[str, dict] = {
    "intention": {"marker": "D", "ms": 4, "markerfacecolor": "none", "alpha": 0.75, "zorder": 1.5},
    "result": {"marker": "*", "ms": 12},
}


class Look(NamedTuple):
    width: float
    colours: Mapping[str, int]  # each target's place in the project, whoever is in the race
    region: str | None
    rescaled: bool
    gaps: Sequence[tuple[datetime, datetime]] = ()  # in collecting, by the project's clocks

    def paint(self, target: str | None) -> str:
        return colour(self.colours.get(target or "", 0))

    def title(self, metric: Metric, reading: str) -> str:
        where = f" in {_short_name(self.region)}" if self.region else ""
        return (
            metric.title + where + {"estimate": "", "trend": ", trend", "counted": ", counted only"}[reading]
        )


class _Series(NamedTuple):
    """What a chart tells apart: the targets or, where there is only one, the labels."""

    table: Estimates
    metric: Metric
    metrics: list[str]
    names: list[str]
    paints: list[str]

    @classmethod
    def of(cls, table: Estimates, metric: Metric, look: Look) -> "_Series":
        if metric.label and len(table.targets) == 1:
            shares = chosen([SHARE], table.metrics)
            names = [_short_name(metric_named(name).label) for name in shares]
            title = replace(metric, title="Each label's share")
            return cls(table, title, shares, names, [*map(colour, range(len(shares)))])
        names = [*map(_short_name, table.targets)]
        return cls(table, metric, [metric.name], names, [*map(look.paint, table.targets)])

    def read(self, reading: str) -> np.ndarray:
        """(cell, series)."""
        return np.hstack([self.table.read(name, reading) for name in self.metrics])

    @property
    def sizes(self) -> np.ndarray:
        """Where there are too many, the largest are drawn. The label that was asked for comes first."""
        if len(self.metrics) == 1:
            return self.table.items.sum(0)
        return np.where(
            np.array(self.metrics) == self.metric.name, np.inf, np.nansum(self.read("counted"), 0)
        )


def _short_name(target: str | None) -> str:
    name = target or "All items"
    return name if len(name) <= 26 else f"{name[:25]}…"


def over_time(
    table: Estimates, metric: Metric, lasts: np.ndarray, polls: Sequence[Poll], look: Look, trend: bool
) -> Figure:
    """A line and a band per target, drawn mid-period. `lasts` are the periods' last days or hours."""
    figure, axes = new_chart(look.width, 4.2)
    middle = table.period + (lasts - table.period).astype("timedelta64[m]") / 2
    reading, *ends = TREND if trend else (_best_reading(table, metric), "low", "high")
    series = _Series.of(table, metric, look)
    value, low, high = map(series.read, (reading, *ends))
    if np.isnan(value).all():
        return _message_only(figure, axes, "No figures yet")
    handles, drawn = [], np.sort(np.argsort(-series.sizes, kind="stable")[:MOST_LINES])
    for target in drawn:
        name, paint = series.names[target], series.paints[target]
        marker = "o" if len(middle) <= 60 and not trend else None
        style = "--" if reading == "counted" else "-"
        handles += axes.plot(middle, value[:, target], style, marker=marker, ms=4, color=paint, label=name)
        axes.fill_between(middle, low[:, target], high[:, target], color=paint, alpha=0.14, linewidth=0)
        # A band needs two neighbours, so a period that stands alone gets a bar.
        known = np.pad(~np.isnan(value[:, target]), 1)
        alone = known[1:-1] & ~known[:-2] & ~known[2:]
        axes.vlines(
            middle[alone], low[alone, target], high[alone, target], color=paint, alpha=0.3, linewidth=7
        )
        axes.plot(middle[alone], value[alone, target], "o", ms=4, color=paint)
    step = _HOUR if np.datetime_data(table.period.dtype)[0] == "h" else _DAY
    names = [table.targets[target] for target in drawn if polls]
    handles += _lay_polls(axes, _nearby(polls, table.period.min(), lasts.max(), step), names, look)
    if metric.odds:
        # One thin period's upper limit must not flatten all the lines.
        axes.set_ylim(0, min(axes.get_ylim()[1], max(2.5 * np.nanmax(value), 1)))
    else:
        axes.set_ylim(max(axes.get_ylim()[0], 0), min(axes.get_ylim()[1], 1.02))
        axes.yaxis.set_major_formatter(_percent)
    _date_axis(axes, look.width, step, *([table.period[0], lasts[0]] if len(middle) == 1 else []))
    handles += _lay_gaps(axes, look.gaps, table.period.min(), lasts.max(), step)
    _finish(figure, look.title(series.metric, reading), handles, look.width)
    return figure


def _lay_gaps(
    axes: Axes,
    gaps: Sequence[tuple[datetime, datetime]],
    first: np.datetime64,
    last: np.datetime64,
    step: np.timedelta64,
) -> list[Any]:
    """A day's figure is drawn at its first moment, so here its hours lie on both sides of that."""
    days, edges = date2num(np.array(gaps, "datetime64[s]").reshape(-1, 2) - step / 2), axes.get_xlim()
    days = days.clip(date2num(first - step / 2), date2num(last + step / 2))
    if not len(days := days[days[:, 0] < days[:, 1]]):
        return []
    axes.set_xlim(min(edges[0], days.min()), max(edges[1], days.max()))
    return [shade_gaps(axes, days.tolist())]


def _nearby(
    polls: Sequence[Poll], first: np.datetime64, last: np.datetime64, step: np.timedelta64
) -> list[Poll]:
    """Those that can be drawn without squeezing the lines. A result may lie further off than a poll."""
    span = last - first + step
    reach = {"intention": max(span / 4, 2 * step), "result": max(span, 2 * step)}
    return [
        poll
        for poll in polls
        if poll.kind in reach
        and max(first - np.datetime64(poll.end), np.datetime64(poll.end) - last)
        <= min(reach[poll.kind], 30 * _DAY)
    ]


def _lay_polls(axes: Axes, polls: Sequence[Poll], targets: Sequence[str | None], look: Look) -> list[Line2D]:
    """Returns their entries in the legend."""
    handles = []
    for kind, marks in _POLL_MARKS.items():
        if not (own := [poll for poll in polls if poll.kind == kind and poll.shares.keys() & set(targets)]):
            continue
        days, stretch = date2num([poll.end for poll in own]), np.arange(len(own))
        if averaged := kind == "intention" and len(own) > MOST_POLLS:
            stretch = ((days - days.min()) * MOST_POLLS / (np.ptp(days) + 1)).astype(int)
        for target in filter(None, targets):
            asked = np.array([target in poll.shares for poll in own])
            shares = np.array([poll.shares.get(target, 0) for poll in own])
            count, *sums = (np.bincount(stretch, asked * each) for each in (1.0, days, shares))
            means = (each[count > 0] / count[count > 0] for each in sums)
            axes.plot(*means, linestyle="", color=look.paint(target), **marks)
        name = "Result" if kind == "result" else "Polls' mean" if averaged else "Poll"
        label = f"{name}, {'rescaled' if look.rescaled else 'as published'}"
        handles.append(Line2D([], [], linestyle="", color=MUTED, label=label, **marks))
    return handles


def by_target(table: Estimates, metric: Metric, look: Look) -> Figure:
    """The targets or the labels of a table's one cell, ranked."""
    reading, series = _best_reading(table, metric), _Series.of(table, metric, look)
    figures, title = _to_rank(table, series.read, reading)[:, 0], look.title(series.metric, reading)
    return _ranked(series.names, figures, series.sizes, series.paints, metric, title, _key(table), look.width)


def by_region(table: Estimates, metric: Metric, target: int, look: Look) -> Figure:
    reading = _best_reading(table, metric)
    figures = _to_rank(table, partial(table.read, metric.name), reading)[:, :, target]
    names = [_short_name(region) for _, region in table.places()]
    title = f"{_short_name(table.targets[target])}: {look._replace(region=None).title(metric, reading)}"
    paints = [look.paint(table.targets[target])] * len(names)
    return _ranked(names, figures, table.items.sum(1), paints, metric, title, _key(table), look.width)


def correlation(found: Correlation, metric: Metric, target: str, measure: str, look: Look) -> Figure:
    figure, axes = new_chart(look.width, 3.4)
    if found.r is None:
        return _message_only(figure, axes, found.reason or "")
    handles = axes.plot(found.days, found.metric_scores, color=look.paint(target), label=metric.title)
    label = f"{measure}, polls"
    handles += axes.plot(found.days, found.poll_scores, "--", color=INK, linewidth=1.5, label=label)
    axes.set_ylabel("z-score")
    _date_axis(axes, look.width, _DAY)
    _finish(figure, f"{_short_name(target)}: r = {found.r:.2f}, {found.polls} polls", handles, look.width)
    return figure


def _best_reading(table: Estimates, metric: Metric) -> str:
    return "counted" if np.isnan(table.read(metric.name)).all() else "estimate"


def _key(table: Estimates) -> str:
    if table.is_count and not table.is_certain:
        return "Count, 95% interval"
    return "Count, possible range" if table.is_certain else "Corrected, 95% interval"


def _to_rank(table: Estimates, read: Callable[[str], np.ndarray], reading: str) -> np.ndarray:
    """The readings that `_ranked` draws. Those that would only repeat the first are NaN."""
    figures = np.array([read(name) for name in (reading, "low", "high", "counted", *TREND)])
    if table.is_census:
        figures[1:] = np.nan
    if table.is_count:
        figures[3] = np.nan
    if not table.has_trend:
        figures[-len(TREND) :] = np.nan
    return figures


def _ranked(
    names: list[str],
    figures: np.ndarray,
    sizes: np.ndarray,
    paints: list[str],
    metric: Metric,
    title: str,
    key: str,
    width: float,
) -> Figure:
    value, low, high, counted, trend, trend_low, trend_high = figures
    rank, with_trend = np.where(np.isnan(value), trend, value), not np.isnan(trend).all()
    largest = np.argsort(-sizes, kind="stable")
    shown = largest[~np.isnan(rank[largest])][:MOST_RANKED]
    shown = shown[np.argsort(rank[shown], kind="stable")]
    figure, axes = new_chart(width, 1.3 + (0.42 if with_trend else 0.32) * max(len(shown), 1))
    if not len(shown):
        return _message_only(figure, axes, "No figures yet")
    rows, colours = np.arange(len(shown)), [paints[row] for row in shown]
    axes.hlines(rows, low[shown], high[shown], colours, alpha=0.35, linewidth=9)
    axes.scatter(value[shown], rows, 42, colours, zorder=3, clip_on=False)
    handles = []
    if not np.isnan(low).all():
        handles = [Line2D([], [], color=MUTED, marker="o", linewidth=1, label=key)]
    if not np.isnan(low).all() and not np.isnan(counted).all():
        handles += axes.plot(counted[shown], rows, "|", ms=11, mew=1.5, color=INK, label="Counted", zorder=4)
    if with_trend:
        axes.hlines(rows - 0.3, trend_low[shown], trend_high[shown], MUTED, linewidth=1)
        handles += axes.plot(trend[shown], rows - 0.3, "D", ms=4, color=MUTED, label="Trend, its band")
    axes.set_yticks(rows, [names[row] for row in shown], color=INK)
    axes.set_ylim(-0.6, len(shown) - 0.4)
    ceiling = max(2.5 * np.nanmax(rank), 1) if metric.odds else 1
    start, end = axes.get_xlim()
    axes.set_xlim(max(start - 0.02, 0), min(end + 0.02, ceiling))
    axes.xaxis.set_major_locator(MaxNLocator(int(width), steps=[1, 2, 5, 10]))
    if not metric.odds:
        axes.xaxis.set_major_formatter(_percent)
    axes.grid(axis="x", visible=True)
    axes.grid(axis="y", visible=False)
    _finish(figure, title, handles, width)
    return figure


def _percent(share: float, position: float) -> str:
    return f"{round(100 * share, 2):zg}%"


def _date_axis(axes: Axes, width: float, step: np.timedelta64, *also: np.datetime64) -> None:
    """It fits what is drawn, where matplotlib would give a single date four years."""
    days = [*axes.dataLim.intervalx, *map(date2num, also)]
    start, end, unit = min(days), max(days), step / _DAY
    # Wide enough for the ticks to be no finer than the periods.
    slack = max((3 * unit - (end - start)) / 2, 0.04 * (end - start))
    axes.set_xlim(start - slack, end + slack)
    ticks = AutoDateLocator(minticks=2, maxticks=9 if width > NARROW else 5)
    axes.xaxis.set_major_locator(ticks)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(ticks, None, _TICKS, _OFFSETS, _ZERO_TICKS))


def _finish(figure: Figure, title: str, handles: list[Line2D], width: float) -> None:
    figure.suptitle(textwrap.fill(title, int(11 * width)), x=0.01, ha="left", fontsize=11)
    if handles:
        names = [str(handle.get_label()) for handle in handles]
        columns = 2 if width == NARROW else 6 if sum(sorted(map(len, names))[-6:]) <= 84 else 4
        figure.legend(handles, names, loc="outside lower center", ncols=columns)


def _message_only(figure: Figure, axes: Axes, text: str) -> Figure:
    figure.set_figheight(1)
    axes.set_axis_off()
    axes.text(0.5, 0.5, text, color=MUTED, ha="center", va="center", wrap=True)
    return figure
