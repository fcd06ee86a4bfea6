"""Where the models fail: one section for each group with keys. What each collects is bounded."""

import math
from dataclasses import dataclass
from functools import cached_property

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fcerr_spark.config.job import Group
from fcerr_spark.config.values import CALENDAR
from fcerr_spark.errors import finite, literal_column
from fcerr_spark.metrics.sums import Metric
from fcerr_spark.report import charts
from fcerr_spark.report.blocks import (
    Chart,
    Section,
    grid_of,
    is_finite,
    leading_metric,
    short,
    unplotted,
    unplotted_among,
)
from fcerr_spark.report.overview import Overview, manner_of, name_of
from fcerr_spark.report.wording import cell, distance_from_best
from fcerr_spark.scoring.layout import HORIZON
from fcerr_spark.scoring.pairs import MODEL
from fcerr_spark.scoring.rows import Row, rows_of

MOST_POINTS = 400  # on a line
MOST_DOTTED = 24  # groups; with more, their spread is shown
WORST = 10
_PERCENTILES = [0.05, 0.25, 0.5, 0.75, 0.95]
_MOST_METRIC_COLUMNS = 6


@dataclass(frozen=True)
class Breakdown:
    overview: Overview
    name: str
    group: Group
    table: DataFrame
    metrics: list[Metric]

    @cached_property
    def keys(self) -> list[str]:
        return self.overview.job.without_model(self.group.by)

    @cached_property
    def drawn(self) -> list[Metric]:
        """Accuracy, and bias if the group has it."""
        leading = leading_metric(self.metrics, [self.overview.leading.name] if self.overview.leading else [])
        biases = [metric for metric in self.metrics if metric.best in ("zero", "one") and metric != leading]
        return [leading, *sorted(biases, key=lambda metric: metric.shown_as != "percent")[:1]]

    @cached_property
    def of_shown_models(self) -> DataFrame:
        models = list(self.overview.colours)
        is_shown = F.col(MODEL).isin([model for model in models if model is not None])
        return self.table.where(is_shown | F.col(MODEL).isNull() if None in models else is_shown)

    def section(self) -> Section:
        manner, zone = manner_of(self.group), self.overview.job.timezone
        section = Section(f"By {short(' and '.join(self.keys))}" + f" ({manner})" * bool(manner))
        is_axis = self.keys[0] in (*CALENDAR, HORIZON, *self.overview.job.columns.times)
        if len(self.keys) == 1 and is_axis and dict(self.table.dtypes)[self.keys[0]] != "string":
            return self._along(section, zone)
        rows = rows_of(self.of_shown_models, MOST_DOTTED * len(self.overview.colours) + 1, zone)
        labels = {short(" · ".join(cell(key, row) for key in self.keys)) for row in rows}
        return self._dotted(section, rows) if len(labels) <= MOST_DOTTED else self._spread(section, zone)

    def _along(self, section: Section, zone: str) -> Section:
        key, colours = self.keys[0], self.overview.colours
        placed = self.of_shown_models.where(literal_column(key).isNotNull())
        most = MOST_POINTS * len(colours)
        rows = rows_of(
            placed.orderBy(literal_column(key).asc() if key == HORIZON else literal_column(key).desc()), most + 1, zone
        )
        if len(rows) > most:
            rows = [row for row in rows if row[key] != rows[-1][key]]
            section.remarks.append(f"Left out: all beyond {key} {cell(key, rows[-1])}; see the table {self.name}.")
        xs = sorted({row[key] for row in rows})
        for metric in self.drawn:
            values = {(row[MODEL], row[key]): row[metric.name] for row in rows if is_finite(row[metric.name])}
            lines = {colour: [(x, values.get((model, x))) for x in xs] for model, colour in colours.items()}
            if values:
                section.charts.append(self._chart(metric, charts.lines(lines, metric, short(key))))
            section.remarks += unplotted_among(metric, rows)
        return section

    def _dotted(self, section: Section, rows: list[Row]) -> Section:
        def label(row: Row) -> str:
            return short(" · ".join(cell(key, row) for key in self.keys))

        leading, colours = self.drawn[0], self.overview.colours
        rows.sort(key=lambda row: (list(colours).index(row[MODEL]), -self._badness(row[leading.name])))
        labels = list(dict.fromkeys(map(label, rows)))
        for metric in self.drawn:
            points = [
                (labels.index(label(r)), r[metric.name], colours[r[MODEL]]) for r in rows if is_finite(r[metric.name])
            ]
            if points:
                section.charts.append(self._chart(metric, charts.dots(labels, points, metric)))
            section.remarks += unplotted_among(metric, rows)
        return section

    def _badness(self, value: float | None) -> float:
        return -1 if value is None else distance_from_best(value, self.drawn[0])

    def _spread(self, section: Section, zone: str) -> Section:
        leading, colours, total = self.drawn[0], self.overview.colours, 0
        for metric in self.drawn:
            value = literal_column(metric.name)
            found = self.of_shown_models.groupBy(MODEL).agg(
                F.percentile_approx(finite(value), _PERCENTILES).alias("spread"),
                F.count("*").alias("n"),
                F.count_if(value.isNull()).alias("nulls"),
                F.count_if(F.abs(value) == math.inf).alias("infinite"),
            )
            rows = sorted(rows_of(found, len(colours)), key=lambda row: list(colours).index(row[MODEL]))
            total = max(row["n"] for row in rows)
            if boxes := [(name_of(row), row["spread"], colours[row[MODEL]]) for row in rows if row["spread"]]:
                section.charts.append(Chart(metric.name, metric.meaning, charts.spreads(boxes, metric)))
            section.remarks += unplotted(metric, *(sum(row[name] for row in rows) for name in ("nulls", "infinite")))
        section.sentences.append(
            f"The spread over {total:,} groups: the dot is the median, the bar holds half of them, and the line 90%."
        )
        best = next(iter(colours))
        if leading.best == "lowest":
            own = self.table.where(F.col(MODEL).eqNullSafe(best) & literal_column(leading.name).isNotNull())
            worst = rows_of(
                own.orderBy(literal_column(leading.name).desc(), *map(literal_column, self.keys)), WORST, zone
            )
            columns = [*self.keys, "n", *dict.fromkeys(m.name for m in (*self.drawn, *self.metrics))]
            title = f"Where {name_of({MODEL: best})} does worst, by {leading.name}"
            section.grids += [
                grid_of(title, worst, columns[: len(self.keys) + 1 + _MOST_METRIC_COLUMNS], len(self.keys))
            ] * bool(worst)
        section.remarks.append(f"Left out: the other groups one by one; see the table {self.name}.")
        return section

    def _chart(self, metric: Metric, image: str) -> Chart:
        return Chart(metric.name, metric.meaning, image, self.overview.legend)
