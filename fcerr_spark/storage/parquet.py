"""Parquet as pipelines leave it. The files' footers say how each is laid out, so that uniform ones stay one scan."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type

from fcerr_spark.errors import literal_column
from fcerr_spark.exceptions import DataError
from fcerr_spark.inputs.clock import as_time
from fcerr_spark.storage.files import Entry, LocalFiles
from fcerr_spark.storage.parts import Part, Reader

_UNSIGNED = {8: T.ShortType(), 16: T.IntegerType(), 32: T.LongType(), 64: T.DecimalType(20, 0)}


def read_parquet(reader: Reader, entries: Sequence[Entry]) -> list[Part]:
    if not isinstance(reader.listing.files, LocalFiles):
        # Over a network the executors read footers faster. If Spark cannot merge them, the driver sorts them out.
        with suppress(Exception):
            return [reader.load(entries, reader.infer(entries, mergeSchema="true"))]
    layouts: list[tuple[Any, list[Entry], list[int]]] = []
    for entry in entries:
        footer = _footer(reader, entry)
        layout = next((layout for layout in reversed(layouts) if layout[0].equals(footer.schema)), None)
        if layout is None:
            layouts.append((footer.schema, [], []))
            layout = layouts[-1]
            reader.limit_layouts(len(layouts))
        layout[1].append(entry)
        layout[2].append(footer.num_rows)
    return [_part(reader, schema, alike, sum(rows)) for schema, alike, rows in layouts]


def _footer(reader: Reader, entry: Entry) -> Any:
    files = reader.listing.files
    try:
        length = int.from_bytes(files.read(entry.path, max(entry.size - 8, 0), 4), "little") + 8
        tail = files.read(entry.path, entry.size - length, length) if length < entry.size else b""
        return pq.read_metadata(pa.BufferReader(b"PAR1" + tail))
    except PermissionError:
        raise DataError(f"{reader.label}: no permission to read {entry.path}.") from None
    except (pa.ArrowException, OSError):
        raise DataError(
            f"{reader.label}: {entry.path} is damaged or is not Parquet. Restore or remove it, or give `format`."
        ) from None


def _part(reader: Reader, schema: Any, entries: list[Entry], rows: int) -> Part:
    leaves = {leaf.path: leaf for leaf in map(schema.column, range(len(schema)))}
    fields, nanos, empty, flaws = [], {}, [], {}
    columns = schema.to_arrow_schema()
    folded = [name.casefold() for name in columns.names]
    for column in columns:
        leaf = leaves.get(column.name)
        logical = json.loads(leaf.logical_type.to_json()) if leaf else {}
        kind = _spark_type(column.type, leaf.physical_type if leaf else "", logical)
        if folded.count(column.name.casefold()) > 1:
            flaws[column.name] = "has a twin in another letter case, which Spark cannot tell from it."
        elif kind is None:
            flaws[column.name] = f"is of the type {column.type}, which Spark cannot read."
        if column.name in flaws or pa.types.is_null(column.type):
            empty.append(column.name)
            continue
        if logical.get("Type") == "Timestamp" and kind == T.LongType():
            nanos[column.name] = logical["isAdjustedToUTC"]
        fields.append(T.StructField(column.name, kind or T.NullType()))
    part = reader.load(entries, fields)
    part.rows, part.flaws = rows, flaws
    part.columns |= {name: (F.lit(None), T.NullType()) for name in empty if name not in part.columns}
    for name, is_instant in nanos.items():
        micros = F.call_function("div", literal_column(name), F.lit(1000))
        kind = T.TimestampType() if is_instant else T.TimestampNTZType()
        part.columns[name] = as_time(micros, "instant" if is_instant else "local"), kind
    return part


def _spark_type(arrow: Any, physical: str, logical: dict[str, Any]) -> T.DataType | None:
    if physical == "INT96":
        return T.TimestampType()
    if logical.get("Type") == "Timestamp":
        if logical["timeUnit"] == "nanoseconds":
            return T.LongType()
        return T.TimestampType() if logical["isAdjustedToUTC"] else T.TimestampNTZType()
    if logical.get("Type") in ("String", "Enum", "Date"):
        return T.DateType() if logical["Type"] == "Date" else T.StringType()
    arrow = arrow.value_type if pa.types.is_dictionary(arrow) else arrow
    if pa.types.is_unsigned_integer(arrow):
        return _UNSIGNED[arrow.bit_width]
    if pa.types.is_duration(arrow) or pa.types.is_time(arrow):
        return None
    try:
        return from_arrow_type(arrow, prefer_timestamp_ntz=True)
    except TypeError:
        return None
