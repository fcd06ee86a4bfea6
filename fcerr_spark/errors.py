"""The four row errors, as Columns.

The short functions take clean doubles, in which missing is null. The public ones clean their arguments first.
"""

import math

from pyspark.sql import Column
from pyspark.sql import functions as F


def literal_column(name: str) -> Column:
    """The column of exactly this name, dots and backticks included."""
    return F.col("`" + name.replace("`", "``") + "`")


def finite(value: Column | str) -> Column:
    """A double, with NaN and the infinities as null."""
    number = (literal_column(value) if isinstance(value, str) else value).cast("double")
    return F.when(F.abs(number) < math.inf, number)  # Spark sorts NaN above infinity


def divide(numerator: Column, denominator: Column) -> Column:
    """Null for a zero denominator, with ANSI mode on or off."""
    return numerator / F.when(denominator != 0, denominator)


def raw(forecast: Column, actual: Column) -> Column:
    return forecast - actual


def percentage(forecast: Column, actual: Column) -> Column:
    return divide(forecast - actual, actual)


def symmetric(forecast: Column, actual: Column) -> Column:
    size = F.abs(forecast) + F.abs(actual)
    return F.when(size == 0, 0.0).otherwise((forecast - actual) / size * 2)


def logarithmic(forecast: Column, actual: Column, offset: float = 0.0) -> Column:
    if offset:
        forecast, actual = forecast + offset, actual + offset
    # Spark's log is null where its argument is not positive.
    return F.when((actual > 0) & forecast.isNotNull(), F.coalesce(F.log(forecast / actual), F.lit(-math.inf)))


def raw_error(forecast: Column | str, actual: Column | str) -> Column:
    """f − y. Like the other errors, it is null where either side is null, NaN or infinite."""
    return raw(finite(forecast), finite(actual))


def percentage_error(forecast: Column | str, actual: Column | str) -> Column:
    """(f − y) / y, as a fraction; null where y is 0."""
    return percentage(finite(forecast), finite(actual))


def symmetric_percentage_error(forecast: Column | str, actual: Column | str) -> Column:
    """(f − y) / ((|f| + |y|) / 2), from −2 to 2; 0 where both are 0."""
    return symmetric(finite(forecast), finite(actual))


def log_error(forecast: Column | str, actual: Column | str, offset: float = 0.0) -> Column:
    """ln((f + offset) / (y + offset)); null where the actual has no log, −∞ where only the forecast has none."""
    return logarithmic(finite(forecast), finite(actual), offset)
