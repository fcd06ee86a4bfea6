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
from fcerr_spark.storage.files import STRICT, escaped, is_hidden, locate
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
    derive_order: list[list[str]] = []  # part of the meaning, where known
    waiting: list[str]  # periods whose sums lag behind the sources: frozen, or outside a window
    files: dict[str, dict[str, IndexedFile]]  # by source and path
    periods: dict[str, StoredPeriod]
    tables: dict[str, dict[str, Any]] = {}  # each table's Spark schema
    sizes: dict[str, int] = {}  # each table's bytes, where known
    retained: list["Commit"] = []  # earlier ones, for frozen sums that this one has no use for


class Store:
    def __init__(self, spark: SparkSession | None, job: Job) -> None:
        assert job.state
        self.files, self.root = locate(spark, job.state.path, job.file.parent)
        self.base = self._newest()
        self._retained_by_base: list[Commit] = []
        self._has_frozen = job.state.freeze_before is not None
        self._rebuild = (
            "rebuild it with --full-refresh"
            + " and without `freeze_before`, which loses what the sources no longer hold" * self._has_frozen
        )

    def refuse_overlap(self, listings: Iterable[Listing]) -> None:
        refuse_overlap(listings, "state.path", self.root, [f"{self.root}/commits", f"{self.root}/sums"])

    def _newest(self) -> str | None:
        names = (name.removesuffix(".json") for name in self.files.names(f"{self.root}/commits"))
        return max(filter(_SNAPSHOT.fullmatch, names), default=None)

    def _last_generation(self) -> int:
        """That of the base. Without one, sums of a later generation than the first prove that commits were lost."""
        if self.base:
            return _generation(self.base)
        written = map(_generation, filter(_SNAPSHOT.fullmatch, self.files.names(f"{self.root}/sums")))
        return max((generation for generation in written if generation > 1), default=0)

    def latest(self, full_refresh: bool = False) -> Commit | None:
        may_rebuild = full_refresh and not self._has_frozen
        if not self.base:
            if self._last_generation() and not may_rebuild:
                raise FcerrError(f"The state at {self.root} has lost its commits. Restore them, or {self._rebuild}.")
            return None
        path = f"{self.root}/commits/{self.base}.json"
        try:
            content = json.loads(self.files.read(path, 0, _MAX_COMMIT_BYTES))
            if content["version"] > FORMAT_VERSION:
                raise FcerrError(
                    f"The state at {self.root} has format version {content['version']}, and this fcerr-spark knows "
                    f"versions up to {FORMAT_VERSION}. Upgrade it, or give another `state.path`."
                )
            commit = Commit.model_validate(content)
        except (ValueError, KeyError, TypeError, ValidationError):
            if may_rebuild:
                return None
            raise FcerrError(f"{path} is damaged. Delete it to go back one run, or {self._rebuild}.") from None
        self._retained_by_base = commit.retained
        return commit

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
        """Stops if a table has lost files, since Spark would read the rest as if they were all."""
        sizes = []
        for name in commit.tables:
            parts = self._parts(commit.snapshot, name)
            if not parts or commit.sizes.get(name, sum(parts)) != sum(parts):
                raise FcerrError(
                    f"{self._place_of(commit.snapshot, name)} has lost its files, or they have changed. "
                    f"Restore the state, or {self._rebuild}."
                )
            sizes += parts
        return sizes

    def _parts(self, snapshot: str, name: str) -> list[int]:
        sizes = self.files.sizes(self._place_of(snapshot, name))
        return [size for file, size in sizes.items() if file.endswith(".parquet") and not is_hidden(file)]

    def _place_of(self, snapshot: str, name: str) -> str:
        return f"{self.root}/sums/{snapshot}/{name}"

    def new_snapshot(self) -> str:
        return f"{self._last_generation() + 1:010d}-{uuid.uuid4().hex[:12]}"

    def write_table(self, commit: Commit, name: str, table: DataFrame) -> None:
        table.write.parquet(self.files.for_spark(self._place_of(commit.snapshot, name)))
        commit.sizes[name] = sum(self._parts(commit.snapshot, name))

    def refuse_overtaken(self) -> None:
        if self._newest() != self.base:
            raise FcerrError(
                f"Another run changed the state at {self.root} meanwhile. Nothing was replaced; run again."
            )

    def commit(self, commit: Commit) -> None:
        """Two runs that slip past the check both commit; each snapshot is whole, and readers take the highest."""
        self.refuse_overtaken()
        self.files.write(f"{self.root}/commits/{commit.snapshot}.json", commit.model_dump_json().encode())
        self.base = commit.snapshot
        retained = {earlier.snapshot for earlier in (*commit.retained, *self._retained_by_base)}
        for folder in (f"{self.root}/commits", f"{self.root}/sums"):
            for name in set(self.files.names(folder)) - retained:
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
