"""Actuals and history as one row per series and step, whether they come so or as transactions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fcerr_spark.config.job import Actuals
from fcerr_spark.exceptions import DataError
from fcerr_spark.inputs.table import FILE
from fcerr_spark.scoring.joins import join_on
from fcerr_spark.scoring.pairs import ACTUAL, FAULT, STEP
from fcerr_spark.scoring.sides import TIME, Side


@dataclass(frozen=True)
class Span:
    """The steps for which a source is complete."""

    first: int
    last_closed: int


@dataclass
class Observed:
    side: Side
    source: Actuals

    @cached_property
    def span(self) -> Span:
        clock, newest = self.side.layout.clock, F.max(TIME)
        closed = F.max(STEP)
        if self.source.sum:
            ends_its_step = clock.step(newest + 1, "date") > closed if self.side.time_kind == "date" else F.lit(False)
            closed = F.when(ends_its_step, closed).otherwise(closed - 1)
        first, last_closed, unread = self.side.frame.agg(F.min(STEP), closed, F.count_if(F.isnull(STEP))).collect()[0]
        if unread:
            self.side.refuse_faults()
        if first is None:
            raise DataError(f"{self.side.table.label} has no rows.")
        return Span(first, last_closed)

    def verify(self, side: Side) -> int:
        cure = "If its rows are transactions, add `sum: true` to the source; or else complete `columns.series`."
        return side.verify(None if self.source.sum else cure)

    def per_step(self, side: Side) -> DataFrame:
        """`side` is this source, or some of its steps."""
        if not self.source.sum:
            return side.frame.drop(FAULT, FILE, TIME)
        # A total with a missing part would be a plausible wrong number.
        is_whole = (F.count("*") == F.count(ACTUAL)) & (F.col(STEP) <= self.span.last_closed)
        return side.frame.groupBy(*side.keys).agg(F.when(is_whole, F.sum(ACTUAL)).alias(ACTUAL))

    def or_zero(self, is_found: Column) -> Column:
        """The actual after a left join to `per_step`."""
        if self.source.absent != "zero":
            return F.col(ACTUAL)
        return F.when(is_found, F.col(ACTUAL)).when(F.col(STEP).between(self.span.first, self.span.last_closed), 0.0)

    def history(self, series: Sequence[str]) -> DataFrame:
        """The present values. Absent rows are zeros only from each series' own first row on."""
        rows = self.per_step(self.side).select(*series, STEP, ACTUAL)
        if self.source.absent == "zero":
            self.side.layout.clock.require_steps("`absent: zero` in a history")
            last = F.lit(self.span.last_closed).cast("long")
            starts = rows.groupBy(*series).agg(F.min(STEP).alias(STEP)).where(F.col(STEP) <= last)
            steps = starts.select(*series, F.explode(F.sequence(STEP, last)).alias(STEP))
            joined = join_on(steps, rows.withColumn("found", F.lit(True)), [*series, STEP])
            rows = joined.select(*series, STEP, self.or_zero(F.col("found")).alias(ACTUAL))
        return rows.where(F.col(ACTUAL).isNotNull())
