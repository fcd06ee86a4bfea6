"""What the page is put together from."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fcerr_spark.metrics.sums import Metric
from fcerr_spark.report.wording import cell, distance_from_best, metric_named, says_nothing
from fcerr_spark.scoring.rows import Row

_LONGEST_TEXT = 80


@dataclass(frozen=True)
class Grid:
    title: str
    header: list[str]
    rows: list[list[tuple[str, bool]]]  # each cell's text, and whether it is its column's best
    text_columns: int


@dataclass(frozen=True)
class Chart:
    title: str
    meaning: str
    image: str
    legend: dict[str, str] = field(default_factory=dict)  # label: colour


@dataclass
class Section:
    title: str
    sentences: list[str] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    grids: list[Grid] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # what is not shown, and why


def is_finite(value: Any) -> bool:
    return value is not None and math.isfinite(value)


def short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"


def grid_of(
    title: str, rows: Sequence[Row], columns: Iterable[str], text_columns: int, rivals: Sequence[Row] = ()
) -> Grid:
    names = [name for name in columns if not says_nothing(name, rows)]
    best = {name: _best(rivals, name) if rivals[1:] else None for name in names}
    cells = [
        [(short(cell(name, row)), row[name] is not None and row[name] == best[name]) for name in names] for row in rows
    ]
    return Grid(title, [short(name) for name in names], cells, text_columns)


def _best(rows: Sequence[Row], column: str) -> float | None:
    metric, values = metric_named(column), [row[column] for row in rows if isinstance(row[column], float)]
    if not metric or not metric.best:
        return None
    return min(filter(math.isfinite, values), key=lambda value: distance_from_best(value, metric), default=None)


def leading_metric(metrics: Sequence[Metric], preferred: Sequence[str] = ()) -> Metric:
    """The one to rank by: that of the comparison, else the first that measures accuracy."""
    return min(metrics, key=lambda metric: (metric.name not in preferred, metric.best != "lowest", metric.best is None))


def unplotted(metric: Metric, nulls: int, infinite: int) -> list[str]:
    remarks = []
    if nulls:
        remarks.append(
            f"Not drawn: {nulls:,} undefined {'value' if nulls == 1 else 'values'} of {metric.name}, "
            "where no pair could be scored or the denominator is zero."
        )
    if infinite:
        remarks.append(
            f"Not drawn: {infinite:,} infinite {'value' if infinite == 1 else 'values'} of {metric.name}. "
            "A forecast of zero or less has no logarithm; see log_offset."
        )
    return remarks


def unplotted_among(metric: Metric, rows: Sequence[Row]) -> list[str]:
    values = [row[metric.name] for row in rows]
    return unplotted(metric, values.count(None), sum(value is not None and math.isinf(value) for value in values))
