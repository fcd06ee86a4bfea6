"""Values as people read them."""

import math
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from fcerr_spark.exceptions import ConfigError
from fcerr_spark.metrics.catalogue import find_metric
from fcerr_spark.metrics.sums import Metric

UNDEFINED = "–"


def metric_named(column: str) -> Metric | None:
    try:
        return find_metric(column.removesuffix("_previous"))
    except ConfigError:
        return None


def number(value: float) -> str:
    size = abs(value)
    if size >= 1e12 or 0 < size < 1e-4:
        return f"{value:.3g}"
    return f"{value:,.0f}" if size >= 1000 else f"{value:#.4g}".rstrip(".") if value else "0"


def share(value: float) -> str:
    return f"{value:,.1%}" if abs(value) >= 0.001 or not value else f"{value * 100:.2g}%"


def shown(value: Any, metric: Metric | None = None) -> str:
    if value is None:
        return UNDEFINED
    if isinstance(value, float):
        if math.isinf(value):
            return "∞" if value > 0 else "−∞"
        style = metric.shown_as if metric and abs(value) < 1e6 else "number"
        return share(value) if style == "percent" else f"×{value:,.3f}" if style == "factor" else number(value)
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    return printable(str(value))


def cell(column: str, row: dict[str, Any]) -> str:
    """A result table's value, in the style of its column."""
    value = row[column]
    if "baseline_value" in row and isinstance(value, float):
        if column in ("value", "baseline_value"):
            return shown(value, metric_named(row["metric"]))
        if column in ("win_rate", "skill") and math.isfinite(value):
            return share(value)
        if column == "p_value":
            return "<0.001" if value < 0.001 else f"{value:.3f}"
    is_count = isinstance(value, int) and (column == "n" or column.startswith("n_"))
    return f"{value:,}" if is_count else shown(value, metric_named(column))


def printable(text: str) -> str:
    """Control characters in users' text must not steer a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def says_nothing(column: str, rows: Sequence[dict[str, Any]]) -> bool:
    """A count that is zero throughout, or only repeats `n`."""
    if not column.startswith("n_"):
        return False
    is_subset = not column.startswith(
        ("n_missing", "n_excluded", "n_skipped", "n_unforecast", "n_nonpositive", "n_crossed")
    )
    return all(row[column] == (row["n"] if is_subset else 0) for row in rows)


def distance_from_best(value: float, metric: Metric) -> float:
    if metric.best == "one":
        return abs(math.log(value)) if value > 0 else math.inf
    if metric.best == "nominal":
        return abs(value - (metric.levels[1] - metric.levels[0]))
    return abs(value)
