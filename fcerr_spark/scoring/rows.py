"""Small results on their way to and from the driver."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import TimestampType

Row = dict[str, Any]


def rows_of(frame: DataFrame, most: int, zone: str = "UTC") -> list[Row]:
    """Instants come back in this zone; PySpark gives them in the host's."""
    instants = [column.name for column in frame.schema if isinstance(column.dataType, TimestampType)]
    rows = [row.asDict() for row in frame.limit(most).collect()]
    return [row | {name: row[name].astimezone(ZoneInfo(zone)) for name in instants if row[name]} for row in rows]


def frame_of(spark: SparkSession, rows: Sequence[Mapping[str, Any]], schema: str) -> DataFrame:
    """`createDataFrame` would start Python on the executors."""
    return spark.range(1, numPartitions=1).select(F.inline(F.from_json(F.lit(json.dumps(rows)), f"array<{schema}>")))


def described(row: Mapping[str, Any]) -> str:
    def shown(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.6g}"
        return "null" if value is None else value.isoformat(" ") if isinstance(value, datetime) else str(value)[:80]

    return ", ".join(f"{name}={shown(value)}" for name, value in row.items())
