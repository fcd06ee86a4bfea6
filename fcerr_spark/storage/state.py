"""Stored sums. Each run writes a whole new snapshot and then, last of all, the commit that points to it."""

import json
import re
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from fcerr_spark.config.job import Job
from fcerr_spark.exceptions import FcerrError
from fcerr_spark.inputs.clock import Clock
from fcerr_spark.storage.files import STRICT, escaped, locate
from fcerr_spark.storage.folders import refuse_overlap
from fcerr_spark.storage.listing import Listing

FORMAT_VERSION = 1
_SNAPSHOT = re.compile(r"(\d{10})-[0-9a-f]{12}")
_MAX_COMMIT_BYTES = 2**30


class IndexedFile(BaseModel):
    stamp: str
    uri: str  # Spark's name for it
    rows: dict[str, int]  # by period
    steps: tuple[int, int] | None = None  # its first and last, where known


class StoredPeriod(BaseModel):
    fingerprint: str  # of all that its sums were made from
    meaning: str  # of the settings alone
    rows: dict[str, int]  # by source


class Commit(BaseModel):
    version: int = FORMAT_VERSION
    snapshot: str = ""
    clock: Clock
    period: int | str
    meaning: str
    reading: str
    context: str
    waiting: list[str]  # periods whose sums lag behind the sources: frozen, or outside a window
    files: dict[str, dict[str, IndexedFile]]  # by source and path
    periods: dict[str, StoredPeriod]
    tables: dict[str, dict[str, Any]] = {}  # each table's Spark schema


class Store:
    def __init__(self, spark: SparkSession | None, job: Job) -> None:
        assert job.state
        self.files, self.root = locate(spark, job.state.path, job.file.parent)
        self.base = self._newest()

    def refuse_overlap(self, listings: Iterable[Listing]) -> None:
        refuse_overlap(listings, "state.path", self.root, [f"{self.root}/commits", f"{self.root}/sums"])

    def _newest(self) -> str | None:
        names = (name.removesuffix(".json") for name in self.files.names(f"{self.root}/commits"))
        return max(filter(_SNAPSHOT.fullmatch, names), default=None)

    def latest(self, may_be_damaged: bool = False) -> Commit | None:
        if not self.base:
            return None
        path = f"{self.root}/commits/{self.base}.json"
        try:
            content = json.loads(self.files.read(path, 0, _MAX_COMMIT_BYTES))
            if content["version"] > FORMAT_VERSION:
                raise FcerrError(
                    f"The state at {self.root} has format version {content['version']}, and this fcerr-spark knows "
                    f"versions up to {FORMAT_VERSION}. Upgrade it, or give another `state.path`."
                )
            return Commit.model_validate(content)
        except (ValueError, KeyError, TypeError, ValidationError):
            if may_be_damaged:
                return None
            raise FcerrError(f"{path} is damaged. Delete it to go back one run, or use --full-refresh.") from None

    def read(self, spark: SparkSession, commit: Commit) -> tuple[dict[str, DataFrame], list[int]]:
        """The tables, and the sizes of their files."""
        sizes = self.file_sizes(commit)
        tables = {
            name: spark.read.schema(StructType.fromJson(schema))
            .options(**STRICT)
            .parquet(escaped(self.files.for_spark(self._place_of(commit.snapshot, name))))
            for name, schema in commit.tables.items()
        }
        return tables, sizes

    def file_sizes(self, commit: Commit) -> list[int]:
        """Stops if a table has lost its files, which Spark would read as an empty one."""
        sizes = []
        for name in commit.tables:
            place = self._place_of(commit.snapshot, name)
            if not (parts := [size for file, size in self.files.sizes(place).items() if file.endswith(".parquet")]):
                raise FcerrError(f"{place} has lost its files. Restore them, or use --full-refresh.")
            sizes += parts
        return sizes

    def _place_of(self, snapshot: str, name: str) -> str:
        return f"{self.root}/sums/{snapshot}/{name}"

    def new_snapshot(self) -> str:
        return f"{_generation(self.base) + 1:010d}-{uuid.uuid4().hex[:12]}"

    def write_table(self, snapshot: str, name: str, table: DataFrame) -> None:
        table.write.parquet(self.files.for_spark(self._place_of(snapshot, name)))

    def commit(self, commit: Commit) -> None:
        """Two runs that slip past the check both commit; each snapshot is whole, and readers take the highest."""
        if self._newest() != self.base:
            raise FcerrError(
                f"Another run changed the state at {self.root} meanwhile. Nothing was replaced; run again."
            )
        self.files.write(f"{self.root}/commits/{commit.snapshot}.json", commit.model_dump_json().encode())
        self.base = commit.snapshot
        for folder in (f"{self.root}/commits", f"{self.root}/sums"):
            for name in self.files.names(folder):
                # The snapshot before stays, for a run that is still reading it.
                if _SNAPSHOT.match(name) and _generation(name) < _generation(commit.snapshot) - 1:
                    self.files.delete(f"{folder}/{name}")

    def discard(self, snapshot: str) -> None:
        if f"{snapshot}.json" not in self.files.names(f"{self.root}/commits"):
            self.files.delete(f"{self.root}/sums/{snapshot}")


def _generation(snapshot: str | None) -> int:
    return int(snapshot[:10]) if snapshot else 0


def schemas_of(tables: Mapping[str, DataFrame]) -> dict[str, dict[str, Any]]:
    return {name: table.schema.jsonValue() for name, table in tables.items()}
