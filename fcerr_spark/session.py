"""Spark sessions: one of our own that suits the machine, and a run's caches and threads in any."""

import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import DataFrame, SparkSession

from fcerr_spark.config.job import Job
from fcerr_spark.exceptions import FcerrError
from fcerr_spark.local_jvm import class_archive, has_own_defaults, local_settings

Item = TypeVar("Item")

_CONCURRENT_WRITES = 4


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
    spark = _started(job, verbose, is_light=False, java_options=[])
    try:
        yield spark
    finally:
        with suppress(Exception):  # a JVM that has died cannot be stopped
            spark.stop()


@contextmanager
def command_session(job: Job, verbose: bool, is_light: Callable[[], bool]) -> Iterator[SparkSession]:
    """For a command. A local JVM is not waited for: it stops its session when the command ends."""
    if _is_local(job):
        with class_archive() as options:
            try:
                spark = _started(job, verbose, is_light(), options)
            except FcerrError:
                if SparkContext._gateway or not options:
                    raise
                spark = _started(job, verbose, is_light(), [])  # a Java with no archive of its own refuses ours
            yield spark
        return
    with own_session(job, verbose) as spark:
        yield spark


def _is_remote(job: Job) -> bool:
    return "SPARK_REMOTE" in os.environ or "spark.remote" in job.spark


def _is_local(job: Job) -> bool:
    is_elsewhere = not re.fullmatch(r"local(\[.*\])?", job.spark.get("spark.master", "local"))
    return not (is_elsewhere or _is_remote(job) or is_submitted() or has_own_defaults())


def _started(job: Job, verbose: bool, is_light: bool, java_options: list[str]) -> SparkSession:
    settings = {"spark.app.name": f"fcerr {job.file.stem}", "spark.log.level": "WARN" if verbose else "OFF"}
    settings["spark.python.sql.dataFrameDebugging.enabled"] = "false"
    if _is_local(job):
        settings |= local_settings(job.spark, is_light, java_options)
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
