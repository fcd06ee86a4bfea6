"""Which files a source names, in which format, and under which partition folders."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date
from urllib.parse import unquote

from pyspark.sql import SparkSession
from pyspark.sql import types as T

from fcerr_spark.config.job import Job, Source
from fcerr_spark.exceptions import DataError, listed
from fcerr_spark.storage.files import Entry, Files, glob_root, locate

_ENDINGS = {
    "parquet": ("parquet", "parq", "pq"),
    "csv": ("csv", "tsv", "tab", "txt"),
    "json": ("json", "jsonl", "ndjson"),
    "orc": ("orc",),
}
_FORMAT_OF = {ending: name for name, endings in _ENDINGS.items() for ending in endings}
_NOT_DATA = re.compile(r"(?i)/(readme[^/]*|[^/]*\.(md|crc)|[^/]*_\$folder\$|~\$[^/]*|thumbs\.db|desktop\.ini)$")
_COMPRESSED = re.compile(r"(?i)\.(gz|bz2|zst|lz4|snappy|deflate)$")
_TABLE_LOGS = {"delta": "_delta_log/*.json", "hudi": ".hoodie/hoodie.properties"}
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Partitioning:
    base: str | None
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Listing:
    files: Files
    format: str
    entries: list[Entry]
    groups: dict[Partitioning, list[Entry]]
    partition_types: dict[str, T.DataType]
    roots: list[str]

    @property
    def is_plain_text(self) -> bool:
        return self.format in ("csv", "json") and not any(_COMPRESSED.search(entry.path) for entry in self.entries)


def label_of(key: str, source: Source) -> str:
    return f"{key} ({listed(source.path, 3) or source.table or source.format or 'query'})"


def list_source(spark: SparkSession | None, job: Job, key: str, source: Source) -> Listing | None:
    """None for a source that Spark reads by itself, and whose changes cannot be seen."""
    if not source.path or (source.format and source.format not in _FORMAT_OF):
        return None
    label, values = label_of(key, source), defaultdict(set)
    groups: dict[Partitioning, list[Entry]] = defaultdict(list)
    entries: dict[str, Entry] = {}
    located = [locate(spark, text, job.file.parent) for text in source.path]
    if len({type(files) for files, _ in located}) > 1:
        raise DataError(f"{label}: the paths of one source must be all local or all remote.")
    for files, pattern in located:
        for entry in _data_files(files, pattern, label):
            if entries.setdefault(entry.path, entry) is entry:
                partitioning, folders = _partition_of(entry.path, glob_root(pattern))
                groups[partitioning].append(entry)
                for name, value in folders.items():
                    values[name].add(value)
    types = {name: _partition_type(found - {NULL_PARTITION}) for name, found in values.items()}
    name = _FORMAT_OF[source.format] if source.format else _format_of(entries, label)
    return Listing(located[0][0], name, list(entries.values()), dict(groups), types, [path for _, path in located])


def total_bytes(listings: Collection[Listing | None]) -> int | None:
    """None if a source's size cannot be known."""
    sizes = (entry.size for listing in listings if listing for entry in listing.entries)
    return sum(sizes) if all(listings) else None


def _data_files(files: Files, pattern: str, label: str) -> list[Entry]:
    try:
        found = [entry for entry in files.find(pattern) if entry.path == pattern or not _NOT_DATA.search(entry.path)]
    except OSError as error:
        raise DataError(f"{label}: cannot read {error.filename}: {error.strerror}.") from None
    table = re.sub("(/[^/]+=[^/]*)+$", "", glob_root(pattern))
    for name, log in _TABLE_LOGS.items():
        if found and found[0].path != pattern and files.find(f"{table}/{log}"):
            raise DataError(f"{label} is a {name} table, whose folder also holds deleted rows. Add `format: {name}`.")
    for entry in found:
        if entry.path.rpartition("/")[2].startswith(("_", ".")):
            raise DataError(f"{label}: Spark skips files whose names start with `_` or `.`. Rename {entry.path}.")
        # Spark leaves empty part files behind; any other may be an export that failed.
        if not entry.size and "/part-" not in entry.path:
            raise DataError(f"{label}: {entry.path} is empty. Restore or remove it.")
    if not any(entry.size for entry in found):
        raise DataError(f"{label}: there are no files at {pattern}. Relative paths start at the job file's folder.")
    return [entry for entry in found if entry.size]


def _format_of(paths: Iterable[str], label: str) -> str:
    examples = {}
    for path in paths:
        name = _COMPRESSED.sub("", path.rpartition("/")[2].lower())
        # Writers leave Parquet with no ending or a counter; a known ending with more after it is a backup.
        ending = re.search(r"(?:\.(?:csv|tsv|txt|jsonl?|parquet|orc)\W.*|\.(?!c?\d+$)[^.]+)$", name)
        kind = ending[0][1:] if ending else "parquet"
        examples[_FORMAT_OF.get(kind, kind)] = path
    if spreadsheet := examples.get("xlsx") or examples.get("xls"):
        raise DataError(f"{label}: {spreadsheet} is an Excel workbook. Save its sheet as CSV.")
    if len(examples) > 1:
        raise DataError(
            f"{label} holds files of different kinds, such as {' and '.join(list(examples.values())[:2])}. "
            "Pick one kind with a glob like *.parquet, or give `format`."
        )
    return next((name for name in examples if name in _ENDINGS), "parquet")


def _partition_of(path: str, root: str) -> tuple[Partitioning, dict[str, str]]:
    """The last run of name=value folders, unless it ends above the path that the job gave."""
    folders = path.split("/")[:-1]
    end = max((index + 1 for index, name in enumerate(folders) if "=" in name[1:]), default=0)
    if end < min(len(folders), root.count("/") + 1) or not end:
        return Partitioning(None, ()), {}
    start = end
    while "=" in folders[start - 1][1:]:
        start -= 1
    values = {unquote(name): unquote(value) for name, _, value in (part.partition("=") for part in folders[start:end])}
    return Partitioning("/".join(folders[:start]) or "/", tuple(values)), values


def _partition_type(values: set[str]) -> T.DataType:
    """A type only where it loses nothing of what is written: Spark would read 007 as 7."""
    try:
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) for value in values):
            return T.LongType()
        if all(date.fromisoformat(value).isoformat() == value for value in values):
            return T.DateType()
    except ValueError:
        pass
    return T.StringType()
