"""Settings for a JVM that runs on this machine for one job."""

import hashlib
import logging
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyspark
from pyspark import SparkContext

log = logging.getLogger(__name__)
_UNUSED_FOR = 14 * 24 * 3600  # seconds after which an archive is removed

_OPTIONS = [
    "-Duser.timezone=UTC",
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:+UseTransparentHugePages",
    "-XX:MetaspaceSize=256m",  # growing into it takes full collections
    "-XX:ReservedCodeCacheSize=512m",  # a light run would get 48 MB, and Spark can die once they are full
    "-XX:-DontCompileHugeMethods",  # generated code for many sums would be left to the interpreter
    # The optimising compiler competes for the cores, so it is kept for the loops over rows.
    "-XX:Tier4InvocationThreshold=150000",
    "-XX:Tier4MinInvocationThreshold=20000",
    "-XX:Tier4CompileThreshold=300000",
    "-XX:Tier4BackEdgeThreshold=400000",
    "-XX:CompileCommand=quiet",
    "-XX:CompileCommand=CompileThresholdScaling,*GeneratedClass*::*,0.03",
]
# What such a session will say, unless the job sets it.
SQL_DEFAULTS = {"spark.sql.session.timeZone": "UTC", "spark.sql.ansi.enabled": str(pyspark.__version__ >= "4").lower()}


def has_own_defaults() -> bool:
    """Whether this machine's Spark is set up by someone else, as on a cluster's edge node."""
    folder = os.environ.get("SPARK_CONF_DIR") or os.path.join(os.environ.get("SPARK_HOME", "/nonexistent"), "conf")
    return "PYSPARK_SUBMIT_ARGS" in os.environ or Path(folder, "spark-defaults.conf").exists()


def local_settings(own: dict[str, str], is_light: bool, more_options: list[str]) -> dict[str, str]:
    options = [*_OPTIONS, *more_options, *["-XX:TieredStopAtLevel=1"] * is_light]
    if "GC" not in own.get("spark.driver.extraJavaOptions", ""):  # the JVM refuses two collectors
        options.append("-XX:+UseParallelGC")
    return {
        "spark.driver.memory": f"{max(_memory_bytes() // 2**21, 1024)}m",
        "spark.memory.fraction": "0.7",  # the parallel collector reports less heap, so Spark would spill sooner
        "spark.driver.defaultJavaOptions": " ".join(options),
        "spark.sql.codegen.hugeMethodLimit": "65535",  # this JVM compiles them all
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }


def _memory_bytes() -> int:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 2**32
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            memory = min(memory, int(Path(limit).read_text()))
    return memory


@contextmanager
def class_archive() -> Iterator[list[str]]:
    """JVM options that load Spark's classes from an archive, which saves seconds on every start.

    The archive is made by the second run on a machine, so that a container that runs once never pays for it.
    """
    try:
        archive, is_due = _archive_state()
    except (OSError, RuntimeError):  # no home, or none to write to
        archive, is_due = None, False
    if not archive or not is_due:
        yield [f'"-XX:SharedArchiveFile={archive}"'] if archive and archive.exists() else []
        return
    for abandoned in archive.parent.glob(f"{archive.stem}.[0-9]*"):  # by a run that failed
        with suppress(OSError):
            abandoned.unlink()
    draft = archive.with_suffix(f".{os.getpid()}")
    yield [f'"-XX:ArchiveClassesAtExit={draft}"']
    log.info("Saving Spark's classes to %s, so that later runs start faster", archive.parent)
    with suppress(Exception):
        jvm = SparkContext._gateway.proc  # type: ignore[union-attr]
        jvm.stdin.close()
        jvm.wait(timeout=120)
        draft.replace(archive)
    archive.with_suffix(".runs").write_text("tried")


def find_java() -> str | None:
    return shutil.which("java", path=os.environ.get("JAVA_HOME") and os.path.join(os.environ["JAVA_HOME"], "bin"))


def _archive_state() -> tuple[Path | None, bool]:
    java = find_java()
    if not java or os.environ.get("FCERR_CLASS_ARCHIVE") == "off" or sys.platform == "win32":
        return None, False
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fcerr-spark")
    installed = [(path, os.stat(path).st_mtime) for path in (java, pyspark.__file__)]
    runs = folder / f"{hashlib.sha256(str(installed).encode()).hexdigest()[:16]}.runs"
    is_due = runs.exists() and not runs.read_text()
    folder.mkdir(parents=True, exist_ok=True)
    runs.touch()
    for old in folder.glob("*.runs"):
        if old.stat().st_mtime < time.time() - _UNUSED_FOR:
            for file in folder.glob(f"{old.stem}.*"):
                file.unlink()
    return runs.with_suffix(".jsa"), is_due
