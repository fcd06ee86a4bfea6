"""A column read as numbers or times, together with what to say of the cells that are neither."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pyspark.sql import Column
from pyspark.sql import functions as F

from fcerr_spark.exceptions import DataError
from fcerr_spark.inputs.table import FILE, Input, path_of


@dataclass(frozen=True)
class Reading:
    column: str
    value: Column
    is_faulty: Callable[[Column], Column] | None = None  # takes the value, so that text is parsed once
    complaint: Callable[[str | None, str], DataError] | None = None  # takes the cell and its place


def refuse_first_fault(table: Input, readings: Mapping[str, Reading]) -> None:
    for reading in readings.values():
        if reading.is_faulty and reading.complaint:
            file = path_of(F.col(FILE)) if FILE in table.types else F.lit(None)
            faulty = table.frame.where(reading.is_faulty(reading.value))
            for text, path in faulty.select(F.col(reading.column).cast("string"), file).limit(1).collect():
                place = f"{table.key} ({path})" if path else table.label
                raise reading.complaint(text and text[:80], f"{place}, column `{table.name_of(reading.column)}`")
