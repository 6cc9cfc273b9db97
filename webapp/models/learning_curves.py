"""Charts of macro-F1 against the number of labels."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from webapp.web import charts

Points = Sequence[Mapping[str, float]]


def draw(curves: Mapping[str, Points], width: float = 7, height: float = 4) -> Figure:
    """Each point has `labels`, `value`, `low` and `high`."""
    figure, axes = charts.new_chart(width, height)
    for number, (name, points) in enumerate(curves.items()):
        labels, value, low, high = (
            [point[key] for point in points] for key in ("labels", "value", "low", "high")
        )
        axes.fill_between(labels, low, high, color=charts.colour(number), alpha=0.15, linewidth=0)
        axes.plot(labels, value, marker="o", markersize=4, color=charts.colour(number), label=name)
    sizes = sorted({int(point["labels"]) for points in curves.values() for point in points})
    sizes = sizes[:: 1 + len(sizes) // 11]
    axes.set(xscale="log", xlabel="Labels trained on", ylabel="Macro-F1")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if len(curves) > 1:
        axes.legend()
    return figure
