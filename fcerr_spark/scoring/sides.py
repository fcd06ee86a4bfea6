"""One source in the pairs' terms: steps, doubles and internal names; and the checks on it."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType, FloatType

from fcerr_spark.exceptions import DataError
from fcerr_spark.inputs.clock import Kind, as_time
from fcerr_spark.inputs.numbers import read_numbers
from fcerr_spark.inputs.readings import Reading, refuse_first_fault
from fcerr_spark.inputs.table import FILE, Input
from fcerr_spark.metrics.sums import not_nan
from fcerr_spark.scoring.layout import Layout, declared_keys
from fcerr_spark.scoring.pairs import CUTOFF, FAULT, MODEL, STEP
from fcerr_spark.scoring.repeats import distinct_steps, repeated_keys
from fcerr_spark.scoring.rows import described, rows_of

LEVEL = "level"
TIME = "time"  # the time before it became a step


@dataclass(frozen=True)
class Wanted:
    """What to take from a source, each under its internal name."""

    keys: dict[str, str]  # the row's key, less its times
    times: dict[str, tuple[Reading, Kind]]
    numbers: dict[str, str]
    others: dict[str, Column]


@dataclass(frozen=True)
class Side:
    table: Input
    layout: Layout
    frame: DataFrame
    keys: tuple[str, ...]
    readings: Mapping[str, Reading]
    time_kind: Kind | None

    @classmethod
    def of(cls, table: Input, layout: Layout, wanted: Wanted) -> "Side":
        readings = dict(zip(wanted.numbers, read_numbers(table, list(wanted.numbers.values())), strict=True))
        for name, (reading, kind) in wanted.times.items():
            readings[name] = replace(reading, value=layout.clock.step(reading.value, kind))
        values = {name: as_key(table, column) for name, column in wanted.keys.items()} | wanted.others
        values |= {name: reading.value for name, reading in readings.items()}
        values |= {TIME: wanted.times[STEP][0].value} if STEP in wanted.times else {}
        faults = [reading.is_faulty(F.col(name)) for name, reading in readings.items() if reading.is_faulty]
        fault = F.coalesce(reduce(operator.or_, faults), F.lit(False)) if faults else F.lit(False)
        frame = table.frame.withColumns(values).select(*values, *{FILE} & set(table.types), fault.alias(FAULT))
        time_kind = wanted.times[STEP][1] if STEP in wanted.times else None
        return cls(table, layout, frame, (*wanted.keys, *wanted.times), readings, time_kind)

    def with_frame(self, frame: DataFrame) -> "Side":
        return replace(self, frame=frame)

    def at_steps(self, is_wanted: Column) -> "Side":
        """A row whose time could not be read stays, to be found as a fault: it may belong to these steps."""
        return self.with_frame(self.frame.where(is_wanted | F.col(STEP).isNull()))

    @cached_property
    def step_range(self) -> tuple[int, int]:
        return step_range(self.frame)

    def refuse_faults(self) -> None:
        refuse_first_fault(self.table, self.readings)

    def verify(self, cure: str | None) -> int:
        """Stops at a fault, and at a repeated key if there is a `cure` to name. Gives the number of rows."""
        counts = [F.count("*").alias("n_rows"), F.max(FAULT).alias(FAULT)]
        if cure:
            timed = self.frame if STEP in self.keys else self.frame.withColumn(STEP, F.lit(0).cast("long"))
            blocks = distinct_steps(timed, [key for key in self.keys if key != STEP], self.layout.clock, *counts)
            found = blocks.selectExpr("sum(n_rows) AS n_rows", f"max({FAULT}) AS {FAULT}", "sum(n_steps) AS n_steps")
        else:
            found = self.frame.agg(*counts)
        row = found.collect()[0]
        if row[FAULT]:
            self.refuse_faults()
        if cure and row.n_rows != row.n_steps:
            self.refuse_repeats(cure)
        return int(row.n_rows or 0)

    def refuse_repeats(self, cure: str, keys: Sequence[str] | None = None) -> None:
        keys = self.keys if keys is None else keys
        if shown := self.examples(repeated_keys(self.frame, keys), [*keys, "n_rows"]):
            raise DataError(f"{self.table.label} repeats a key: {shown}. {cure}")

    def examples(self, frame: DataFrame, keys: Sequence[str]) -> str:
        """A few of these rows' keys, under the job's names."""
        job = self.layout.job
        names = {key: name for name, key in declared_keys(job).items()}
        names |= {MODEL: job.columns.model or MODEL, LEVEL: job.columns.quantile or LEVEL, "n_rows": "rows"}
        shown = {key: self.layout.clock.time(F.col(key)) for key in keys if key in (STEP, CUTOFF)}
        if TIME in frame.columns and self.time_kind:
            shown[STEP] = as_time(F.col(TIME), self.time_kind)
        few = frame.select(*(shown.get(key, F.col(key)).alias(names[key]) for key in keys))
        return "; ".join(map(described, rows_of(few, 3, job.timezone)))


def step_range(frame: DataFrame) -> tuple[int, int]:
    """The first and the last step; zeros if there is no row."""
    first, last = frame.agg(F.min(STEP), F.max(STEP)).collect()[0]
    return first or 0, last or 0


def as_key(table: Input, column: str) -> Column:
    return not_nan(F.col(column)) if isinstance(table.types[column], DoubleType | FloatType) else F.col(column)
