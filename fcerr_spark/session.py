"""Spark sessions: one of our own that suits the machine, and settings for a run that leave no trace on a caller's."""

import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TypeVar

from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import DataFrame, SparkSession

from fcerr_spark.config.job import Job
from fcerr_spark.exceptions import FcerrError
from fcerr_spark.local_jvm import class_archive, has_own_defaults, local_settings
from fcerr_spark.metrics.projection import SORT_AGGREGATION
from fcerr_spark.storage.files import is_connect

Item = TypeVar("Item")

MB = 2**20
_SMALL = 8 * MB  # of input files; below it, planning and compiling cost more than the work
_BYTES_PER_PARTITION = 16 * MB  # of compressed input, for each shuffle partition
_FEW_PARTITIONS = 16
_CONCURRENT_WRITES = 4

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


def is_small(input_bytes: int | None) -> bool:
    return input_bytes is not None and input_bytes < _SMALL


def is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def running_session() -> SparkSession | None:
    """This thread's session, or else the program's."""
    try:
        return SparkSession.active()
    except PySparkRuntimeError:
        return None


@contextmanager
def own_session(job: Job, verbose: bool = False) -> Iterator[SparkSession]:
    """Started for the job, and stopped after it."""
    spark = _started(job, verbose, input_bytes=None, java_options=[])
    try:
        yield spark
    finally:
        with suppress(Exception):  # a JVM that has died cannot be stopped
            spark.stop()


@contextmanager
def command_session(job: Job, verbose: bool, input_bytes: int | None) -> Iterator[SparkSession]:
    """For a command. A local JVM is not waited for: it stops its session when the command ends."""
    if _is_local(job):
        with class_archive() as options:
            yield _started(job, verbose, input_bytes, options)
        return
    with own_session(job, verbose) as spark:
        yield spark


def _is_remote(job: Job) -> bool:
    return "SPARK_REMOTE" in os.environ or "spark.remote" in job.spark


def _is_local(job: Job) -> bool:
    is_elsewhere = not re.fullmatch(r"local(\[.*\])?", job.spark.get("spark.master", "local"))
    return not (is_elsewhere or _is_remote(job) or is_submitted() or has_own_defaults())


def _started(job: Job, verbose: bool, input_bytes: int | None, java_options: list[str]) -> SparkSession:
    settings = {"spark.app.name": f"fcerr {job.file.stem}", "spark.log.level": "WARN" if verbose else "OFF"}
    settings["spark.python.sql.dataFrameDebugging.enabled"] = "false"
    if _is_local(job):
        settings |= local_settings(job.spark, is_small(input_bytes), java_options)
    settings = job.spark if _is_remote(job) else settings | job.spark
    if is_submitted():
        SparkContext._ensure_initialized()  # only then does SparkConf hold what spark-submit was given
        given = SparkConf()
        settings = {key: value for key, value in settings.items() if not given.contains(key)}
    builder = SparkSession.builder
    for key, value in settings.items():
        builder = builder.config(key, value)
    with tempfile.TemporaryFile("w+", errors="replace") as noise:
        try:
            with _inherited_output(2 if verbose else noise.fileno()):
                return builder.getOrCreate()
        except Exception as error:
            noise.seek(0)
            said = [line.strip() for line in noise if line.strip() and not re.match(r"\t|WARN|Using|Picked", line)]
            reason = " ".join(said[:2]) or str(error).splitlines()[0]
            raise FcerrError(f"Spark did not start: {reason} (It needs Java 17+; check `spark:` too.)") from None


@contextmanager
def _inherited_output(descriptor: int) -> Iterator[None]:
    """A JVM that is started meanwhile writes there for as long as it lives, and never to our stdout."""
    sys.stdout.flush()
    sys.stderr.flush()
    originals = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        for stream in originals:
            os.dup2(descriptor, stream)
        yield
    finally:
        for stream, original in originals.items():
            os.dup2(original, stream)
            os.close(original)


@contextmanager
def tuned(spark: SparkSession, input_bytes: int | None) -> Iterator[None]:
    """Sets what nobody else has set, and unsets it afterwards."""
    settings = dict(_FOR_A_RUN)
    if not is_connect(spark):
        cores, is_local = spark.sparkContext.defaultParallelism, str(spark.sparkContext.master).split("[")[0] == "local"
        if is_local:
            settings["spark.sql.sources.parallelPartitionDiscovery.threshold"] = str(10**9)
        if input_bytes is not None:
            # A cluster may still be growing, so large input never gets fewer than Spark's default.
            partitions = max(
                cores if is_local or is_small(input_bytes) else max(2 * cores, 200), input_bytes // _BYTES_PER_PARTITION
            )
            settings["spark.sql.shuffle.partitions"] = str(min(partitions, 50_000))
    with _unless_set(spark, settings):
        yield


def interpreted(spark: SparkSession) -> AbstractContextManager[None]:
    """For a few rows, generating and compiling code takes longer than interpreting the expressions."""
    settings = {"spark.sql.codegen.wholeStage": "false", "spark.sql.codegen.factoryMode": "NO_CODEGEN"}
    return _unless_set(spark, settings)


def planned_once(spark: SparkSession) -> AbstractContextManager[None]:
    """For a few rows, planning again after each stage pays only if there are many partitions to merge."""
    partitions = spark.conf.get("spark.sql.shuffle.partitions") or ""
    are_few = partitions.isdigit() and int(partitions) <= _FEW_PARTITIONS
    return _unless_set(spark, {"spark.sql.adaptive.enabled": "false"} if are_few else {})


@contextmanager
def _unless_set(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    changed = []
    try:
        for key, value in settings.items():
            with suppress(Exception):  # managed platforms refuse some settings
                if spark.conf.get(key, None) is None:
                    spark.conf.set(key, value)
                    changed.append(key)
        yield
    finally:
        with suppress(Exception):
            for key in changed:
                spark.conf.unset(key)


@contextmanager
def caches() -> Iterator[Callable[[DataFrame], DataFrame]]:
    """Gives a function that caches a frame until the block ends."""
    kept: list[DataFrame] = []

    def keep(frame: DataFrame) -> DataFrame:
        kept.append(frame.persist())
        return frame

    try:
        yield keep
    finally:
        with suppress(Exception):
            for frame in reversed(kept):
                frame.unpersist()


def concurrently(action: Callable[[Item], object], items: Iterable[Item]) -> None:
    """Small writes leave most cores idle, so several run at once."""
    with ThreadPoolExecutor(_CONCURRENT_WRITES) as pool:
        list(pool.map(action, items))
