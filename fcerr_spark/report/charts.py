"""Charts as SVG images. They are given finite values only; the page explains the others."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from fcerr_spark.metrics.sums import Metric

# Okabe and Ito's colours, which people with colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GREY = "#9aa3ad"
_WIDTH, _HEIGHT, _ROW = 4.9, 2.8, 0.26
_STYLE: Any = {
    "font.size": 9.5,
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "svg.fonttype": "none",
    "svg.hashsalt": "fcerr",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ed",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": "#39424e",
    "ytick.labelcolor": "#39424e",
}


@contextmanager
def _drawing(height: float, into: list[str]) -> Iterator[Axes]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # glyphs that the measuring font lacks; the browser has its own
        figure, image = Figure(figsize=(_WIDTH, height), layout="constrained"), io.BytesIO()
        yield figure.subplots()
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    into.append("data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode())


def _value_axis(axes: Axes, name: str, metric: Metric) -> None:
    def tick(value: float, _: object) -> str:
        return {"percent": f"{value * 100:,.6g}%", "factor": f"×{value:,.6g}"}.get(metric.shown_as, f"{value:,.6g}")

    axis = axes.xaxis if name == "x" else axes.yaxis
    axis.set_major_formatter(FuncFormatter(tick))
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.grid(True)
    if metric.best:  # the ideal value is always in view
        ideal = metric.levels[1] - metric.levels[0] if metric.best == "nominal" else float(metric.shown_as == "factor")
        (axes.axvline if name == "x" else axes.axhline)(ideal, color=GREY, linewidth=1)


def _row_axis(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), [label if len(label) <= 24 else label[:23] + "…" for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def lines(points: Mapping[str, Sequence[tuple[Any, float | None]]], metric: Metric, x_label: str) -> str:
    """One line per colour; None leaves a gap."""
    image: list[str] = []
    with _drawing(_HEIGHT, image) as axes:
        for colour, line in points.items():
            xs: Any = [x.replace(tzinfo=None) if isinstance(x, datetime) else x for x, _ in line]
            ys = [float("nan") if y is None else y for _, y in line]
            axes.plot(xs, ys, color=colour, linewidth=1.6, marker="o", markersize=3 if len(line) <= 60 else 1)
        _value_axis(axes, "y", metric)
        if any(isinstance(x, date) for line in points.values() for x, _ in line):
            locator = AutoDateLocator(minticks=3, maxticks=7)
            axes.xaxis.set_major_locator(locator)
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        else:
            axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
            axes.set_xlabel(x_label)
    return image[0]


def dots(labels: Sequence[str], points: Sequence[tuple[int, float, str]], metric: Metric) -> str:
    """Each point is a label's position, a value and a colour."""
    image: list[str] = []
    with _drawing(0.6 + _ROW * max(len(labels), 3), image) as axes:
        axes.yaxis.grid(True)
        for row, value, colour in reversed(points):
            axes.plot(value, row, "o", color=colour, markersize=7, markeredgecolor="white", markeredgewidth=0.7)
        _value_axis(axes, "x", metric)
        _row_axis(axes, labels)
    return image[0]


def spreads(rows: Sequence[tuple[str, Sequence[float], str]], metric: Metric) -> str:
    """Each row is a label, the 5th, 25th, 50th, 75th and 95th percentiles, and a colour."""
    image: list[str] = []
    with _drawing(0.7 + 1.5 * _ROW * max(len(rows), 3), image) as axes:
        for position, (_, (low, lower, median, upper, high), colour) in enumerate(rows):
            axes.plot([low, high], [position] * 2, color=colour, linewidth=1.4)
            axes.plot([lower, upper], [position] * 2, color=colour, linewidth=9, solid_capstyle="butt")
            axes.plot(median, position, "o", color="white", markeredgecolor=colour, markersize=6)
        _value_axis(axes, "x", metric)
        _row_axis(axes, [label for label, _, _ in rows])
    return image[0]


def calibration(points: Mapping[str, Sequence[tuple[float, float]]]) -> str:
    """Nominal against actual coverage, one line per colour."""
    image: list[str] = []
    with _drawing(_HEIGHT + 0.4, image) as axes:
        low = max(min(min(point) for line in points.values() for point in line) - 0.08, 0)
        axes.plot([low, 1], [low, 1], color=GREY, linewidth=1, linestyle="--")
        for colour, line in points.items():
            axes.plot(*zip(*sorted(line), strict=True), color=colour, linewidth=1.6, marker="o", markersize=5)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.0%}"))
        axes.set(xlabel="promised", ylabel="held the actual")
        axes.grid(True)
    return image[0]
