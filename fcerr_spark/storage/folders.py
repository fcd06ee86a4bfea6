"""Results as folders. Each holds a `_fcerr.json` that lists its files, so that nobody else's are ever replaced."""

import json
import os
import re
from collections.abc import Iterable
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructType

from fcerr_spark.config.job import Job
from fcerr_spark.errors import literal_column
from fcerr_spark.exceptions import ConfigError, FcerrError
from fcerr_spark.inputs.table import with_columns
from fcerr_spark.storage.files import LocalFiles, escaped, is_hidden, locate
from fcerr_spark.storage.listing import Listing
from fcerr_spark.storage.results import Results, is_abandoned

FORMAT_VERSION = 1
MARKER = "_fcerr.json"
_MAX_MARKER_BYTES = 64 * 2**20
_LITTER = re.compile(r"\..*\.crc|\.DS_Store|\.~lock.*|~\$.*|Thumbs\.db")
_FORMULA = r"^(?![+-]?[0-9.]+$)(?='*\s*[=+\-@]|'*[\t\r])"  # where a spreadsheet needs a quote to keep text as text
_CSV = {"header": "true", "escape": '"', "ignoreLeadingWhiteSpace": "false", "ignoreTrailingWhiteSpace": "false"}
# Metrics hardly repeat, so a dictionary of their values is built in vain.
_OPTIONS = {"csv": _CSV, "json": {"ignoreNullFields": "false"}, "parquet": {"parquet.enable.dictionary": "false"}}


class Folders(Results):
    def __init__(self, spark: SparkSession, job: Job) -> None:
        super().__init__(spark, job)
        self.files, self.root = locate(spark, job.output.path or "", job.file.parent)
        self.is_new = isinstance(self.files, LocalFiles) and not os.path.lexists(self.root)
        self.work = f"{self.root}/_fcerr"
        self.staging = f"{self.work}/{self.stamp}"
        own = _OPTIONS.get(self.output.format, {})
        self.options = own | {"timeZone": job.timezone} | self.output.options

    def place_of(self, name: str) -> str:
        return f"{self.root}/{name}"

    def refuse_overlap(self, listings: Iterable[Listing]) -> None:
        refuse_overlap(listings, "output.path", self.root, [self.work, *map(self.place_of, self.job.table_names)])

    def refuse_foreign(self) -> None:
        super().refuse_foreign()
        try:  # before the long work
            self.files.write(f"{self.staging}/started", b"")
        except OSError as error:
            raise FcerrError(f"Cannot write to {self.root}: {error.strerror}. Choose another `output.path`.") from None

    def _marker(self, folder: str) -> dict[str, Any]:
        if MARKER not in self.files.names(folder):
            return {}
        marker: dict[str, Any] = json.loads(self.files.read(f"{folder}/{MARKER}", 0, _MAX_MARKER_BYTES))
        return marker

    def ownership(self, name: str) -> bool | None:
        folder = self.place_of(name)
        present = {file for file in self.files.names(folder) if not _LITTER.fullmatch(file)}
        if not present:
            return None
        # On an object store a move is a copy, so a kill can leave files here whose marker has gone ahead.
        for place in (folder, *(f"{self.work}/{stamp}/replaced/{name}" for stamp in self.files.names(self.work))):
            if (marker := self._marker(place)) and present <= {MARKER, *marker["files"]}:
                return True
        return False

    def stage(self, name: str, table: DataFrame) -> None:
        folder, schema = f"{self.staging}/new/{name}", table.schema
        if self.output.format == "csv":
            table = _for_spreadsheets(table, is_sorted=name != "errors")
        table.write.format(self.output.format).options(**self.options).save(self.files.for_spark(folder))
        for file in self.files.names(folder):
            if _LITTER.fullmatch(file):
                self.files.delete(f"{folder}/{file}")
        if all(map(is_hidden, self.files.names(folder))):
            raise FcerrError(f"What Spark wrote to {self.root} is not there. Choose a folder that its machines share.")
        marker = {"version": FORMAT_VERSION, "files": self.files.names(folder), "schema": schema.jsonValue()}
        self.files.write(f"{folder}/{MARKER}", json.dumps(marker).encode())

    def replace_all(self) -> None:
        super().refuse_foreign()
        for name in self.job.table_names:
            place, replaced = self.place_of(name), f"{self.staging}/replaced/{name}"
            was_there = name in self.files.names(self.root)
            if was_there:
                self.files.move(place, replaced)
            try:
                self.files.move(f"{self.staging}/new/{name}", place)
            except Exception:
                if was_there and name not in self.files.names(self.root):
                    self.files.move(replaced, place)
                raise
        for stamp in filter(is_abandoned, self.files.names(self.work)):
            self.files.delete(f"{self.work}/{stamp}")

    def discard_staged(self) -> None:
        self.files.delete(self.staging)
        self.files.delete_if_empty(self.work)
        if self.is_new:
            self.files.delete_if_empty(self.root)

    def load(self, name: str) -> DataFrame:
        folder, reader = self.place_of(name), self.spark.read.format(self.output.format).options(**self.options)
        path, schema = escaped(self.files.for_spark(folder)), StructType.fromJson(self._marker(folder)["schema"])
        if self.output.format not in ("csv", "json", "parquet"):
            return reader.load(path)
        if self.output.format != "csv":
            return reader.schema(schema).load(path)
        table = reader.schema(schema).option("multiLine", True).load(path)
        return _with_text(table, "^'" + _FORMULA[1:], "")


def _with_text(table: DataFrame, pattern: str, replacement: str) -> DataFrame:
    texts = [column.name for column in table.schema if isinstance(column.dataType, StringType)]
    return with_columns(table, {name: F.regexp_replace(literal_column(name), pattern, replacement) for name in texts})


def _for_spreadsheets(table: DataFrame, is_sorted: bool) -> DataFrame:
    if is_sorted:
        table = table.repartition(1).sortWithinPartitions(*map(literal_column, table.columns))
    return _with_text(table, _FORMULA, "'").toDF(*(re.sub(_FORMULA, "'", name) for name in table.columns))


def refuse_overlap(listings: Iterable[Listing], key: str, root: str, written: Iterable[str]) -> None:
    """A run must neither replace its input nor read its own output the next time."""
    folders = tuple(f"{folder}/" for folder in written)
    for listing in listings:
        inside = [entry.path for entry in listing.entries if f"{entry.path}/".startswith(folders)]
        around = [source for source in listing.roots if re.fullmatch(re.escape(source) + r"(/[^_./][^/]*)*", root)]
        if inside or around:
            raise ConfigError(
                f"`{key}` {root} overlaps the input {[*inside, *around][0]}. Give it a folder of its own."
            )
