"""The house style of every chart. Importing this loads matplotlib, so import it where it is needed.

Figures are made without pyplot, whose global state is unsafe in a threaded server.
"""

import hashlib
import io
import re
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch

MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}

PAPER = "#ffffff"
INK = "#1d2327"
MUTED = "#585f64"
GRID = "#e0dcd1"
# The site's colours, which show on either theme.
COLOURS = (
    "#1f8a90", "#d9833b", "#7a6fbe", "#c95d7c", "#7ea04d", "#4a86c5",
    "#b99b2e", "#8b918e", "#a4664a", "#5fb8d6",
    "#d1495b", "#3aa981", "#b565c9", "#6b7fd7", "#e09f9f", "#77772f", "#e3b505", "#5d7a8c",
)  # fmt: skip
_IN_THE_DARK = {PAPER: "#1e2226", INK: "#e9e7e1", MUTED: "#a9b0b5", GRID: "#333a40"}
# Neither matplotlib nor the filter on warnings is safe across threads.
_ONE_AT_A_TIME = threading.Lock()
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MOST_REMEMBERED = 50
_remembered: dict[bytes, bytes] = {}

matplotlib.rcParams.update(
    {
        "axes.axisbelow": True,
        "axes.edgecolor": GRID,
        "axes.facecolor": "none",
        "axes.grid": True,
        "axes.grid.axis": "y",
        "axes.labelcolor": MUTED,
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.left": False,
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlelocation": "left",
        "axes.titlesize": 11,
        "date.converter": "concise",
        "figure.facecolor": PAPER,
        "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
        "font.size": 10,
        "grid.color": GRID,
        "legend.frameon": False,
        "lines.linewidth": 2,
        "svg.fonttype": "none",
        "svg.hashsalt": "tagvote",
        "text.color": INK,
        "text.parse_math": False,  # a name with dollar signs in it is not a formula
        "xtick.color": GRID,
        "xtick.labelcolor": MUTED,
        "ytick.labelcolor": MUTED,
        "ytick.left": False,
    }
)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def new_figure(width: float = 8, height: float = 4) -> Figure:
    """An empty figure, sized in inches."""
    return Figure(figsize=(width, height), dpi=72)


def new_chart(width: float = 8, height: float = 4) -> tuple[Figure, Axes]:
    figure = new_figure(width, height)
    return figure, figure.add_subplot()


def shade_gaps(axes: Axes, gaps: Sequence[tuple[float, float]]) -> Patch:
    """Hatches the stretches of a time axis whose posts are missing. Returns the legend's entry."""
    # The outline keeps a gap of minutes visible in a chart of months.
    look: dict[str, Any] = {"facecolor": "none", "edgecolor": MUTED, "hatch": "///", "alpha": 0.45}
    for start, end in gaps:
        axes.axvspan(start, end, linewidth=0.8, zorder=1, **look)
    return Patch(label="Gap in collecting", **look)


def render(figure: Figure, ending: str, *, themed: bool = True) -> bytes:
    """The figure as "svg" or "png". A themed SVG turns dark with the page; a download should not."""
    out = io.BytesIO()
    with _ONE_AT_A_TIME, warnings.catch_warnings():
        # An SVG's text is drawn by the reader's own fonts, which know more scripts than ours.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        # Given the engine itself, the figure would be drawn twice.
        ConstrainedLayoutEngine().execute(figure)
        figure.savefig(out, format=ending, dpi=200, metadata={"Date": None} if ending == "svg" else None)
    if ending != "svg":
        return out.getvalue()
    svg = _NOT_IN_XML.sub("", out.getvalue().decode()).encode()
    return with_dark_theme(svg) if themed else svg


def remembered(description: str, draw: Callable[[], bytes]) -> bytes:
    """Drawing takes a tenth of a second from the clicks in this process. `description` tells charts apart."""
    key = hashlib.sha256(description.encode()).digest()
    if (drawn := _remembered.get(key)) is None:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        drawn = _remembered[key] = draw()
    return drawn


def with_dark_theme(svg: bytes) -> bytes:
    rules = "".join(
        f'[style*="{paint}: {light}"]{{{paint}:{dark}!important}}'
        for light, dark in _IN_THE_DARK.items()
        for paint in ("fill", "stroke")
    )
    dark_theme = f"@media (prefers-color-scheme: dark){{{rules}}}</style>"
    return svg.replace(b"</style>", dark_theme.encode(), 1)
