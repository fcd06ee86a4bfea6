"""Spark sessions: one of our own that suits the machine, and settings for a run that leave no trace on a caller's."""

import logging
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

from pyspark import SparkConf, SparkContext
from pyspark.sql import DataFrame, SparkSession

from fcerr_spark.config.job import Job
from fcerr_spark.exceptions import FcerrError

log = logging.getLogger(__name__)
Item = TypeVar("Item")

MB = 2**20
SMALL = 8 * MB  # of input files; below it, planning and compiling cost more than the work
_BYTES_PER_PARTITION = 16 * MB  # of compressed input, for each shuffle partition
_CONCURRENT_WRITES = 4

_FOR_A_RUN = {
    # Fewer, longer scan tasks reduce more before the shuffle. Spark still makes at least one for each core.
    "spark.sql.files.maxPartitionBytes": str(512 * MB),
    # The small first-level map is only a detour once there are many series.
    "spark.sql.codegen.aggregate.map.twolevel.enabled": "false",
    "spark.sql.codegen.maxFields": "400",
    "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": str(128 * MB),
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    "spark.sql.legacy.javaCharsets": "true",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
}


def is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


@contextmanager
def own_session(job: Job, verbose: bool = False, input_bytes: int | None = None) -> Iterator[SparkSession]:
    settings = {"spark.app.name": f"fcerr {job.file.stem}", "spark.log.level": "WARN" if verbose else "OFF"}
    settings["spark.python.sql.dataFrameDebugging.enabled"] = "false"
    if "SPARK_REMOTE" in os.environ or "spark.remote" in job.spark:
        settings = dict(job.spark)
    elif is_submitted():
        SparkContext._ensure_initialized()  # only then does SparkConf hold what spark-submit was given
        given = SparkConf()
        settings = {key: value for key, value in (settings | job.spark).items() if not given.contains(key)}
    else:
        settings |= ({} if _is_configured() else _for_this_machine(input_bytes)) | job.spark
    builder = SparkSession.builder
    for key, value in settings.items():
        builder = builder.config(key, value)
    with tempfile.TemporaryFile("w+", errors="replace") as noise:
        try:
            with _inherited_stderr(None if verbose else noise):
                spark = builder.getOrCreate()
        except Exception as error:
            noise.seek(0)
            said = [
                line for line in noise.read().splitlines() if line.strip() and not line.startswith(("\t", "WARNING"))
            ]
            reason = said[-1] if said else str(error).splitlines()[0]
            raise FcerrError(
                f"Spark did not start: {reason} (It needs Java 17 or newer; check `spark:` too.)"
            ) from None
    try:
        yield spark
    finally:
        with suppress(Exception):  # a JVM that has died cannot be stopped
            spark.stop()


def _is_configured() -> bool:
    """Whether this machine's Spark has defaults of its own, as on a cluster's edge node."""
    folder = os.environ.get("SPARK_CONF_DIR") or os.path.join(os.environ.get("SPARK_HOME", "/nonexistent"), "conf")
    return "PYSPARK_SUBMIT_ARGS" in os.environ or Path(folder, "spark-defaults.conf").exists()


def _for_this_machine(input_bytes: int | None) -> dict[str, str]:
    java = ["-XX:+UseParallelGC", "-XX:-DontCompileHugeMethods", "-Duser.timezone=UTC"]
    if input_bytes is not None and input_bytes < SMALL:
        java.append("-XX:TieredStopAtLevel=1")  # the optimising compiler would not pay for itself
    return {
        "spark.driver.memory": f"{max(_memory_bytes() // 2 // MB, 1024)}m",
        "spark.driver.defaultJavaOptions": " ".join(java),
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }


def _memory_bytes() -> int:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 4096 * MB
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            memory = min(memory, int(Path(limit).read_text()))
    return memory


@contextmanager
def _inherited_stderr(file: IO[str] | None) -> Iterator[None]:
    """A JVM that is started meanwhile writes to this file for as long as it lives."""
    if file is None:
        yield
        return
    sys.stderr.flush()
    original = os.dup(2)
    os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


@contextmanager
def tuned(spark: SparkSession, input_bytes: int | None) -> Iterator[None]:
    """Sets what nobody else has set, and unsets it afterwards."""
    settings = dict(_FOR_A_RUN)
    if "connect" not in type(spark).__module__:
        cores, is_local = spark.sparkContext.defaultParallelism, str(spark.sparkContext.master).split("[")[0] == "local"
        if is_local:
            settings["spark.sql.sources.parallelPartitionDiscovery.threshold"] = str(10**9)
        if input_bytes is not None:
            # A cluster may still be growing, so it never gets fewer than Spark's default.
            partitions = max(cores if is_local else max(2 * cores, 200), input_bytes // _BYTES_PER_PARTITION)
            settings["spark.sql.shuffle.partitions"] = str(min(partitions, 50_000))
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
