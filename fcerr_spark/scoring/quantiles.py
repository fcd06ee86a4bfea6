"""Quantile forecasts, long or wide, as one array per forecast in the order of the levels."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fcerr_spark.config.job import MAX_LEVELS
from fcerr_spark.exceptions import DataError
from fcerr_spark.inputs.readings import Reading
from fcerr_spark.inputs.table import FILE, Input
from fcerr_spark.metrics.quantile import LEVEL_DECIMALS, MEDIAN, bounds_of
from fcerr_spark.scoring.pairs import FAULT, FORECAST, POINT, QUANTILES
from fcerr_spark.scoring.repeats import bit_for
from fcerr_spark.scoring.sides import LEVEL, TIME, Side

N_READ = "n_read"  # the rows that a forecast was gathered from
_SCALE = 10**LEVEL_DECIMALS


def interval_columns(table: Input, model: str) -> dict[float, str]:
    """The model's `-lo-80` and `-hi-80` columns, by level."""
    pattern = re.compile(re.escape(model) + r"-(lo|hi)-(\d{1,2}(?:\.\d+)?)", re.IGNORECASE)
    found = ((pattern.fullmatch(name), column) for name, column in table.columns.items())
    return {bounds_of(float(match[2]))[match[1].lower() == "hi"]: column for match, column in found if match}


def whole_array(values: Sequence[Column]) -> Column:
    """Null if a level is missing."""
    array = F.array(*values)
    return F.when(F.array_contains(F.array(*(value.isNull() for value in values)), True), None).otherwise(array)


def with_checked_levels(side: Side) -> Side:
    """Makes a level outside (0, 1) a fault."""

    def is_faulty(level: Column) -> Column:
        return ~F.coalesce((level * _SCALE >= 0.5) & (level * _SCALE < _SCALE - 0.5), F.lit(False))

    def complaint(cell: str | None, place: str) -> DataError:
        return DataError(
            f"{place}: {f'{cell!r} is no' if cell else 'a row has no'} quantile level. Levels lie between 0 and 1: "
            "leave other rows out with `where`, or convert percentages with `derive`."
        )

    own = side.readings[LEVEL]
    readings = {**side.readings, "level range": Reading(own.column, own.value, is_faulty, complaint)}
    level = F.col(LEVEL)
    in_millionths = F.when(~is_faulty(level), (level * _SCALE + 0.5).cast("int")) / _SCALE
    frame = side.frame.withColumns({FAULT: F.col(FAULT) | is_faulty(level), LEVEL: in_millionths})
    return replace(side, frame=frame, readings=readings)


def occurring_levels(side: Side) -> list[float]:
    levels = [row[0] for row in side.frame.select(LEVEL).distinct().limit(MAX_LEVELS + 2).collect()]
    if None in levels:
        side.refuse_faults()
    return within_limit(levels, side.table)


def within_limit(levels: Sequence[float], table: Input) -> list[float]:
    if len(levels) > MAX_LEVELS:
        raise DataError(f"{table.label} has more than {MAX_LEVELS} levels. List those to score in `columns.levels`.")
    return sorted(levels)


def gathered(side: Side, levels: Sequence[float], needs_median: bool) -> DataFrame:
    """A long table's levels in one row. A repeated level is a fault; rows that differ otherwise stay apart."""
    taken = sorted({*levels, MEDIAN})
    position = F.call_function("array_position", F.array(*map(F.lit, taken)), F.col(LEVEL)) - 1
    frame = side.frame.drop(FILE, TIME).withColumn("position", position)
    others = [name for name in frame.columns if name not in (FORECAST, LEVEL, FAULT, "position")]
    words = range((len(taken) + 63) // 64)
    bits = (f"bit_count(bit_or(if(shiftright(position, 6) = {word}, {bit_for('position')}, 0L)))" for word in words)
    fault = F.expr(f"max({FAULT}) OR count_if(position >= 0) > {' + '.join(bits)} AS {FAULT}")
    values = (F.expr(f"max(if(position = {index}, {FORECAST}, NULL)) AS at_{index}") for index in range(len(taken)))
    by_level = {level: F.col(f"at_{index}") for index, level in enumerate(taken)}
    # Where nothing asks for the median, any level shows that a forecast was made.
    point = by_level[MEDIAN] if needs_median else F.coalesce(by_level[MEDIAN], *by_level.values())
    array = [whole_array([by_level[level] for level in levels]).alias(QUANTILES)] if levels else []
    return (
        frame.groupBy(*others)
        .agg(fault, F.count("*").alias(N_READ), *values)
        .select(*others, FAULT, N_READ, point.alias(FORECAST), by_level[MEDIAN].alias(POINT), *array)
    )
