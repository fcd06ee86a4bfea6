"""Joins in which null is a series like any other, and text meets a number as text."""

import operator
from collections.abc import Sequence
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, IntegralType

from fcerr_spark.inputs.numbers import as_text
from fcerr_spark.inputs.table import with_columns
from fcerr_spark.scoring.pairs import STEP


def comparable(key: Column, own: DataType, other: DataType) -> Column:
    """The key in a type that both sides share. Spark itself would compare text and numbers as doubles."""
    if own == other:
        return key
    if isinstance(own, IntegralType) and isinstance(other, IntegralType):
        return key.cast("long")
    return as_text(key, own)


def in_common_types(left: DataFrame, right: DataFrame, keys: Sequence[str]) -> tuple[DataFrame, DataFrame]:
    """Both frames, ready to be united."""
    types = {key: (left.schema[key].dataType, right.schema[key].dataType) for key in keys}
    differing = {key: pair for key, pair in types.items() if pair[0] != pair[1]}
    return (
        with_columns(left, {key: comparable(F.col(key), own, other) for key, (own, other) in differing.items()}),
        with_columns(right, {key: comparable(F.col(key), other, own) for key, (own, other) in differing.items()}),
    )


def join_on(left: DataFrame, right: DataFrame, keys: Sequence[str], how: str = "left") -> DataFrame:
    """The keys keep the left side's types. Only a full join needs both sides to have the same."""
    left_types, right_types = left.schema, right.schema
    same = [F.lit(True)]
    for key in keys:
        own, other = left_types[key].dataType, right_types[key].dataType
        ours, theirs = comparable(F.col(key), own, other), comparable(F.col(f"right_{key}"), other, own)
        same.append(ours == theirs if key == STEP else ours.eqNullSafe(theirs))
    renamed = right.toDF(*(f"right_{name}" if name in keys else name for name in right_types.names))
    joined = left.join(renamed, reduce(operator.and_, same), how)
    if how == "full":
        joined = joined.withColumns({key: F.coalesce(key, f"right_{key}") for key in keys})
    return joined.drop(*(f"right_{key}" for key in keys)) if keys else joined
