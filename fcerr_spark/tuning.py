"""Settings and plans that suit the size of a run's work. They affect speed alone, and leave no trace on a session."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from fcerr_spark.metrics.projection import SORT_AGGREGATION
from fcerr_spark.storage.files import is_connect

MB = 2**20
_SMALL = 8 * MB  # of input files; below it, planning and compiling cost more than the work
_BYTES_PER_PARTITION = 16 * MB  # of compressed input, for each shuffle partition
_FEW_PARTITIONS = 16
_ROWS_FOR_ONE_TASK, _FILES_FOR_ONE_TASK = 250_000, 32
_FEW_ROWS = 50_000  # below it, generating code pays only for the first pass
_VERY_FEW_ROWS = 5_000  # and below this, for none

_FOR_A_RUN = {
    # Fewer, longer scan tasks reduce more before the shuffle. Spark still makes at least one for each core.
    "spark.sql.files.maxPartitionBytes": str(512 * MB),
    # The small first-level map is only a detour once there are many series.
    "spark.sql.codegen.aggregate.map.twolevel.enabled": "false",
    "spark.sql.codegen.maxFields": "400",
    "spark.sql.codegen.hugeMethodLimit": "8000",  # the JVM would interpret a longer method
    SORT_AGGREGATION: "false",
    "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": str(128 * MB),
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    "spark.sql.legacy.javaCharsets": "true",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
}


def _is_small(input_bytes: int | None) -> bool:
    return input_bytes is not None and input_bytes < _SMALL


@dataclass(frozen=True)
class Size:
    """Of some files that are about to be read."""

    bytes: int
    files: int
    rows: int  # 0 where the bytes alone are to decide

    @classmethod
    def of(cls, file_sizes: Collection[int], rows: int = 0) -> "Size":
        return cls(sum(file_sizes), len(file_sizes), rows)

    def __add__(self, other: "Size") -> "Size":
        return Size(self.bytes + other.bytes, self.files + other.files, self.rows + other.rows)

    @property
    def is_few_rows(self) -> bool:
        return _is_small(self.bytes) and self.rows < _FEW_ROWS

    @property
    def is_tiny(self) -> bool:
        return _is_small(self.bytes) and self.rows < _VERY_FEW_ROWS

    def fitted(self, frame: DataFrame) -> DataFrame:
        """Small work is quickest as one task: its aggregations then need no shuffle, and no stage of their own."""
        is_one_task = _is_small(self.bytes) and self.rows < _ROWS_FOR_ONE_TASK and self.files <= _FILES_FOR_ONE_TASK
        return frame.coalesce(1) if is_one_task else frame


class Tuning:
    """Sets what nobody else has set, and unsets it when the block ends."""

    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark
        self._own: set[str] = set()
        self._is_local = not is_connect(spark) and str(spark.sparkContext.master).split("[")[0] == "local"

    def __enter__(self) -> "Tuning":
        self._set(_FOR_A_RUN)
        if self._is_local:
            self._set({"spark.sql.sources.parallelPartitionDiscovery.threshold": str(10**9)})
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(Exception):
            for key in self._own:
                self.spark.conf.unset(key)

    def partition_for(self, input_bytes: int | None) -> None:
        if input_bytes is None or is_connect(self.spark):
            return
        cores = self.spark.sparkContext.defaultParallelism
        # A cluster may still be growing, so large input never gets fewer than Spark's default.
        fewest = cores if self._is_local or _is_small(input_bytes) else max(2 * cores, 200)
        self._set({"spark.sql.shuffle.partitions": str(min(max(fewest, input_bytes // _BYTES_PER_PARTITION), 50_000))})

    def interpret(self) -> None:
        """For a few rows, generating and compiling code takes longer than interpreting the expressions."""
        self._set({"spark.sql.codegen.wholeStage": "false", "spark.sql.codegen.factoryMode": "NO_CODEGEN"})

    def plan_once(self) -> None:
        """For a few rows, planning again after each stage pays only if there are many partitions to merge."""
        partitions = self.spark.conf.get("spark.sql.shuffle.partitions") or ""
        if partitions.isdigit() and int(partitions) <= _FEW_PARTITIONS:
            self._set({"spark.sql.adaptive.enabled": "false"})

    def _set(self, settings: Mapping[str, str]) -> None:
        for key, value in settings.items():
            with suppress(Exception):  # managed platforms refuse some settings
                if key in self._own or self.spark.conf.get(key, None) is None:
                    self.spark.conf.set(key, value)
                    self._own.add(key)
