"""The interval's width against clicks. Importing this loads matplotlib."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from webapp.web import charts


def draw(standing: dict[str, Any], narrow: bool) -> bytes:
    shown = [standing[name] for name in ("past", "ahead", "points", "clicks")]
    return charts.remembered(repr((shown, narrow)), lambda: charts.render(_figure(standing, narrow), "svg"))


def _figure(standing: dict[str, Any], narrow: bool) -> Figure:
    figure, axes = charts.new_chart(*((4.4, 2.6) if narrow else (7.5, 2.7)))
    # Before its first labels an interval is as wide as can be, which would flatten the rest.
    past, ahead = (
        [(point["clicks"], point["margin"]) for point in standing[name] if point["margin"] < 50]
        for name in ("past", "ahead")
    )
    colour = charts.colour(0)
    if past:
        axes.plot(*zip(*past, strict=True), color=colour, marker="o", markersize=4, label="So far")
    if ahead:
        axes.plot(*zip(*ahead, strict=True), color=colour, linestyle=(0, (2, 2)), label="Forecast")
    look: dict[str, Any] = {"color": charts.colour(1), "linewidth": 1.5, "label": "Goal"}
    if standing["points"]:
        axes.axhline(standing["points"], **look)
    elif standing["clicks"] <= (standing["past"] + standing["ahead"])[-1]["clicks"]:
        axes.axvline(standing["clicks"], **look)
    lowest = max(min((margin for _, margin in past + ahead), default=50), standing["points"] or 0)
    highest = max((margin for _, margin in past + ahead), default=50)
    top = max(min(highest, 3 * past[-1][1] if past else 5 * lowest), lowest, 0.5)
    axes.set(xlabel="Clicks", ylabel="Points", ylim=(0, 1.15 * top))
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(4 if narrow else 7, steps=[1, 2, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(StrMethodFormatter("±{x:g}"))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, borderaxespad=0)
    return figure
