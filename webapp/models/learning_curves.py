"""Charts of macro-F1, and of an estimate's error, against the number of labels."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from webapp.web import charts

Points = Sequence[Mapping[str, float]]


def draw(curves: Mapping[str, Points], width: float = 7, height: float = 4) -> Figure:
    """Each point has `labels`, `value`, `low` and `high`."""
    figure, axes = charts.new_chart(width, height)
    _draw_scores(axes, curves)
    return figure


def draw_with_estimates(curves: Mapping[str, Points], estimated: str) -> Figure:
    """Each point also has `estimate_error` and `coverage`."""
    figure = charts.new_figure(7, 8.5)
    scores, errors, coverage = figure.subplots(3, height_ratios=(3, 3, 1.6))
    _draw_scores(scores, curves)
    scores.set_title("Mean over seeds, ± one standard error")
    for axes, key, scale in ((errors, "estimate_error", 100), (coverage, "coverage", 1)):
        for number, points in enumerate(curves.values()):
            values = [scale * point[key] for point in points]
            axes.plot([point["labels"] for point in points], values, **_line(number), clip_on=False)
        _mark_sizes(axes, curves)
    errors.set(title=f"The estimate of {estimated}", ylabel="Error, in points", ylim=(0, None))
    coverage.axhline(0.95, color=charts.MUTED, linewidth=1, linestyle=":")
    coverage.set(title="95% intervals that hold the true value", ylim=(min(coverage.get_ylim()[0], 0.8), 1))
    coverage.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def _draw_scores(axes: Axes, curves: Mapping[str, Points]) -> None:
    for number, (name, points) in enumerate(curves.items()):
        labels, value, low, high = (
            [point[key] for point in points] for key in ("labels", "value", "low", "high")
        )
        axes.fill_between(labels, low, high, color=charts.colour(number), alpha=0.15, linewidth=0)
        axes.plot(labels, value, **_line(number), label=name)
    _mark_sizes(axes, curves)
    axes.set_ylabel("Macro-F1")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if len(curves) > 1:
        axes.legend()


def _line(number: int) -> dict[str, Any]:
    return {"marker": "o", "markersize": 4, "color": charts.colour(number)}


def _mark_sizes(axes: Axes, curves: Mapping[str, Points]) -> None:
    sizes = sorted({int(point["labels"]) for points in curves.values() for point in points})
    sizes = sizes[:: 1 + len(sizes) // 11]
    axes.set(xscale="log", xlabel="Labels trained on")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.xaxis.set_minor_locator(NullLocator())
