"""The charts of estimates and polls. Importing this loads matplotlib."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from training.estimates.metrics import Metric
from training.estimates.results import TREND, Estimates
from training.polls.correlation import Correlation
from training.polls.poll import Poll
from webapp.web.charts import INK, MUTED, PAPER, colour, new_chart

MOST_LINES = 8
MOST_RANKED = 40
WIDE, NARROW = 10.0, 4.2
# By the ticks' spacing: years, months, days, and the finer ones, which never occur.
_TICKS, _OFFSETS = ["%Y", "%b %Y", *["%d %b"] * 4], ["", "", *["%Y"] * 4]
_NEARBY = np.timedelta64(30, "D")
_POLL_MARKS: dict[str, dict] = {
    "intention": {"marker": "D", "ms": 4.5, "markerfacecolor": PAPER, "label": "Poll"},
    "result": {"marker": "*", "ms": 12, "label": "Result"},
}


def _short_name(target: str | None) -> str:
    name = target or "All items"
    return name if len(name) <= 26 else f"{name[:25]}…"


def over_time(
    table: Estimates, metric: Metric, lasts: np.ndarray, polls: Sequence[Poll], width: float, trend: bool
) -> Figure:
    """A line and a band per target, drawn at the middle of each period. `lasts` are their last days."""
    figure, axes = new_chart(width, 4.2)
    middle = table.period + (lasts - table.period).astype("timedelta64[h]") / 2
    reading, *ends = TREND if trend else (_best_reading(table, metric), "low", "high")
    value, low, high = (table.read(metric.name, name) for name in (reading, *ends))
    if np.isnan(value).all():
        return _message_only(figure, axes, "No figures yet")
    first, last = table.period.min() - _NEARBY, lasts.max() + _NEARBY
    nearby = [poll for poll in polls if first <= np.datetime64(poll.end) <= last]
    handles = []
    for target in np.sort(np.argsort(-table.items.sum(0), kind="stable")[:MOST_LINES]):
        name, paint = table.targets[target], colour(target)
        marker = "o" if len(middle) <= 60 and not trend else None
        style = "--" if reading == "counted" else "-"
        handles += axes.plot(
            middle, value[:, target], style, marker=marker, ms=4, color=paint, label=_short_name(name)
        )
        axes.fill_between(middle, low[:, target], high[:, target], color=paint, alpha=0.14, linewidth=0)
        # A band needs two neighbours, so a period that stands alone gets a bar.
        known = np.pad(~np.isnan(value[:, target]), 1)
        alone = known[1:-1] & ~known[:-2] & ~known[2:]
        axes.vlines(
            middle[alone], low[alone, target], high[alone, target], color=paint, alpha=0.3, linewidth=7
        )
        axes.plot(middle[alone], value[alone, target], "o", ms=4, color=paint)
        for kind, look in _POLL_MARKS.items():
            marks = [
                (poll.end, poll.shares[name]) for poll in nearby if poll.kind == kind and name in poll.shares
            ]
            if marks:
                axes.plot(*zip(*marks, strict=True), linestyle="", color=paint, **look)
    handles += [
        Line2D([], [], linestyle="", color=MUTED, **look)
        for kind, look in _POLL_MARKS.items()
        if any(poll.kind == kind for poll in nearby)
    ]
    if metric.odds:
        # One thin period's upper limit must not flatten all the lines.
        axes.set_ylim(0, min(axes.get_ylim()[1], max(2.5 * np.nanmax(value), 1)))
    else:
        axes.set_ylim(max(axes.get_ylim()[0], 0), min(axes.get_ylim()[1], 1.02))
        axes.yaxis.set_major_formatter(_percent)
    if len(middle) == 1 and not nearby:
        # Matplotlib would give a single date four years.
        axes.set_xlim(table.period[0] - 1, lasts[0] + 1)
    _date_axis(axes, width)
    _finish(figure, _title(metric, reading), handles, width)
    return figure


def by_target(table: Estimates, metric: Metric, width: float) -> Figure:
    """The targets of a table's one cell, ranked."""
    reading = _best_reading(table, metric)
    figures = _to_rank(table, metric, reading)[:, 0]
    paints = [colour(target) for target in range(len(table.targets))]
    names = [_short_name(target) for target in table.targets]
    return _ranked(
        names, figures, table.items[0], paints, metric, _title(metric, reading), _key(table), width
    )


def by_region(table: Estimates, metric: Metric, target: int, width: float) -> Figure:
    reading = _best_reading(table, metric)
    figures = _to_rank(table, metric, reading)[:, :, target]
    names = [_short_name(region) for _, region in table.places()]
    title = f"{_short_name(table.targets[target])}: {_title(metric, reading).lower()}"
    return _ranked(
        names, figures, table.items.sum(1), [colour(target)] * len(names), metric, title, _key(table), width
    )


def correlation(found: Correlation, metric: Metric, target: str, measure: str, width: float) -> Figure:
    figure, axes = new_chart(width, 3.4)
    if found.r is None:
        return _message_only(figure, axes, found.reason or "")
    handles = axes.plot(found.days, found.metric_scores, color=colour(0), label=metric.title)
    label = f"{measure}, polls"
    handles += axes.plot(found.days, found.poll_scores, "--", color=INK, linewidth=1.5, label=label)
    axes.set_ylabel("z-score")
    _date_axis(axes, width)
    _finish(figure, f"{_short_name(target)}: r = {found.r:.2f}, {found.polls} polls", handles, width)
    return figure


def _best_reading(table: Estimates, metric: Metric) -> str:
    return "counted" if np.isnan(table.read(metric.name)).all() else "estimate"


def _key(table: Estimates) -> str:
    return "Count, possible range" if table.is_certain else "Corrected, 95% interval"


def _to_rank(table: Estimates, metric: Metric, reading: str) -> np.ndarray:
    """The readings that `_ranked` draws. Those that would only repeat the first are NaN."""
    figures = np.array(
        [table.read(metric.name, name) for name in (reading, "low", "high", "counted", *TREND)]
    )
    if table.is_census:
        figures[1:] = np.nan
    if table.is_certain:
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


def _title(metric: Metric, reading: str) -> str:
    return metric.title + {"estimate": "", "trend": ", trend", "counted": ", counted only"}[reading]


def _date_axis(axes: Axes, width: float) -> None:
    start, end = axes.get_xlim()
    # Wide enough for the ticks to be days, never hours.
    slack = max(3 - (end - start), 0) / 2
    axes.set_xlim(start - slack, end + slack)
    days = AutoDateLocator(minticks=2, maxticks=9 if width > NARROW else 5)
    axes.xaxis.set_major_locator(days)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(days, None, _TICKS, _OFFSETS, _TICKS))


def _finish(figure: Figure, title: str, handles: list[Line2D], width: float) -> None:
    figure.suptitle(title, x=0.01, ha="left", fontsize=11)
    if handles:
        names = [str(handle.get_label()) for handle in handles]
        columns = 2 if width == NARROW else 6 if max(map(len, names)) <= 14 else 4
        figure.legend(handles, names, loc="outside lower center", ncols=columns)


def _message_only(figure: Figure, axes: Axes, text: str) -> Figure:
    figure.set_figheight(1)
    axes.set_axis_off()
    axes.text(0.5, 0.5, text, color=MUTED, ha="center", va="center", wrap=True)
    return figure
