"""Files that are laid out alike are read together, as a part; a source is its parts, united by column name."""

import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fcerr_spark.errors import literal_column
from fcerr_spark.exceptions import DataError
from fcerr_spark.inputs.clock import as_time, in_utc, local_micros
from fcerr_spark.inputs.numbers import as_text
from fcerr_spark.inputs.table import FILE, match_name, path_of
from fcerr_spark.storage.files import STRICT, Entry, escaped
from fcerr_spark.storage.listing import NULL_PARTITION, Listing, Partitioning

MAX_LAYOUTS = 500
_TIMES = (T.DateType(), T.TimestampNTZType(), T.TimestampType())


@dataclass
class Part:
    frame: DataFrame
    columns: dict[str, tuple[Column, T.DataType]]
    flaws: dict[str, str] = field(default_factory=dict)
    rows: int | None = None
    has_semicolons: bool = False


@dataclass(frozen=True)
class Reader:
    """Reads some of a listing's files, which lie under the same partition columns."""

    spark: SparkSession
    listing: Listing
    partitioning: Partitioning
    options: Mapping[str, str]
    label: str

    def load(self, entries: Sequence[Entry], fields: Sequence[T.StructField], **options: str) -> Part:
        files, base = self.listing.files, self.partitioning.base
        folders = [T.StructField(name, self.listing.partition_types[name]) for name in self.partitioning.columns]
        unshadowed = [folder for folder in folders if not match_name(folder.name, [own.name for own in fields])]
        if unshadowed == folders:
            fields, unshadowed = [*fields, *folders], []
            options |= {"basePath": files.for_spark(base)} if base else {}
        else:  # a file's own column wins; Spark would take the folder's
            options |= {"recursiveFileLookup": "true"}
        columns = {column.name: (literal_column(column.name), column.dataType) for column in fields}
        columns |= {folder.name: (_from_path(folder), folder.dataType) for folder in unshadowed}
        return Part(self._load(entries, T.StructType(list(fields)), options), columns)

    def infer(self, entries: Sequence[Entry], **options: str) -> list[T.StructField]:
        return self._load(entries, None, options | {"recursiveFileLookup": "true"}).schema.fields

    def _load(self, entries: Sequence[Entry], schema: T.StructType | None, options: Mapping[str, str]) -> DataFrame:
        reader = (
            self.spark.read.format(self.listing.format)
            .options(**STRICT, **uncached())
            .options(**self.options)
            .options(**options)
        )
        paths = [escaped(self.listing.files.for_spark(entry.path)) for entry in entries]
        return (reader.schema(schema) if schema else reader).load(paths)

    def limit_layouts(self, count: int) -> None:
        if count > MAX_LAYOUTS:
            raise DataError(f"{self.label}: its files have more than {MAX_LAYOUTS} different sets of columns.")


def _from_path(folder: T.StructField) -> Column:
    escaped_value = F.regexp_extract(path_of(F.col("_metadata.file_path")), f".*/{re.escape(folder.name)}=([^/]*)/", 1)
    return F.when(escaped_value != NULL_PARTITION, path_of(escaped_value)).cast(folder.dataType)


def uncached() -> dict[str, str]:
    """An option that no other reader has. Spark would answer from any cache of the same paths, however stale."""
    return {"fcerr_reader": uuid.uuid4().hex}


def unite(parts: Sequence[Part], zone: str) -> tuple[DataFrame, dict[str, str], dict[str, str]]:
    """The frame, its internal column for each name, and the flaws of those columns."""
    spellings: list[dict[str, str]] = []  # for each part, the source's name: the part's
    names: dict[str, None] = {}
    for part in parts:
        alike = {own: match_name(own, names) for own in part.columns}
        spellings.append({same[0] if same and same[0] not in part.columns else own: own for own, same in alike.items()})
        names |= dict.fromkeys(spellings[-1])
    columns = {name: f"c{index}" for index, name in enumerate(names)}
    flaws, selections = {}, [[F.col("_metadata.file_path").alias(FILE)] for _ in parts]
    for name, internal in columns.items():
        found = [part.columns.get(own.get(name, "\0")) for part, own in zip(parts, spellings, strict=True)]
        types = {own[1] for own in found if own and own[1] != T.NullType()}
        common = _common_type(types)
        if common is None:
            kinds = " and ".join(sorted(kind.simpleString() for kind in types))
            flaws[internal] = f"is {kinds} in different files. Rewrite them alike."
        for part, spelled, own, selection in zip(parts, spellings, found, selections, strict=True):
            if spelled.get(name) in part.flaws:
                flaws[internal] = part.flaws[spelled[name]]
            value = _converted(*own, common, zone) if own and common else F.lit(None).cast(common or T.DoubleType())
            selection.append(value.alias(internal))
    frames = [part.frame.select(*selection) for part, selection in zip(parts, selections, strict=True)]
    return reduce(lambda united, frame: united.union(frame), frames), columns, flaws


def _common_type(types: set[T.DataType]) -> T.DataType | None:
    if len(types) <= 1:
        return next(iter(types), T.DoubleType())
    if all(isinstance(kind, T.IntegralType) for kind in types):
        return T.LongType()
    if all(isinstance(kind, T.NumericType) for kind in types):
        return T.DoubleType()
    if types <= set(_TIMES):
        return max(types, key=_TIMES.index)
    is_spellable = all(isinstance(kind, T.AtomicType) and kind != T.TimestampType() for kind in types)
    return T.StringType() if T.StringType() in types and is_spellable else None


def _converted(value: Column, own: T.DataType, common: T.DataType, zone: str) -> Column:
    if own == common:
        return value
    if common == T.TimestampType() and own in _TIMES:
        return as_time(in_utc(local_micros(value.cast(T.TimestampNTZType())), zone), "instant")
    return as_text(value, own) if common == T.StringType() else value.cast(common)
