"""Whatever goes wrong becomes one line without a stack trace or a secret."""

import logging
import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import unquote

from pyspark import SparkContext

from fcerr_spark.config.secrets import redact
from fcerr_spark.exceptions import ConfigError, DataError, FcerrError, without_sqlstate
from fcerr_spark.storage.csv_files import refusal_in

log = logging.getLogger(__name__)

_UNREADABLE = re.compile(
    r"(?:while reading file|Could not read footer for file:?|cannot be converted in file)"
    r"\s+(?:\w+\{path=)?(\S+?)[.;]?(?:\s|$)"
)
_STOPPED = re.compile(r"SparkContext (?:was|has been) shut ?down|stopped SparkContext")
_HINTS: tuple[tuple[str, type[FcerrError], str], ...] = (
    (r"OutOfMemoryError", FcerrError, "Give Spark more memory, as with `spark: {spark.driver.memory: 16g}`."),
    (r"DATA_SOURCE_NOT_FOUND", ConfigError, "Check `format`, and add its JAR with `spark.jars.packages`."),
    (r"No space left on device", FcerrError, "Free some disk, or move `spark.local.dir`."),
    (
        r"No suitable driver|ClassNotFoundException",
        FcerrError,
        "Add the JAR with `spark.jars` or --jars, and name a JDBC driver's class in `options.driver`.",
    ),
    (
        r"MALFORMED_RECORD|Malformed records|JsonParseException",
        DataError,
        "JSON has one record on each line, unless `options: {multiLine: true}`.",
    ),
    (
        r"CAST_INVALID_INPUT|DIVIDE_BY_ZERO|CANNOT_PARSE_TIMESTAMP|ARITHMETIC_OVERFLOW",
        DataError,
        "Check the job's SQL: compare text with 'quoted' values, or use try_cast.",
    ),
    (
        r"INVALID_DATETIME_PATTERN|DATETIME_PATTERN_RECOGNITION|Unknown pattern letter|Illegal pattern",
        ConfigError,
        "Check `time_format`.",
    ),
    (
        r"CANNOT_MERGE|Failed to merge|UNABLE_TO_INFER_SCHEMA|PATH_NOT_FOUND|COLUMN_ALREADY_EXISTS|Malformed ORC"
        r"|Unexpected end of input stream",
        DataError,
        "Check the source's files.",
    ),
)


@contextmanager
def explained(secrets: Mapping[str, str], place: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        failure = error if isinstance(error, FcerrError) else _translated(error)
        if failure is not error:
            log.debug("%s", redact(traceback.format_exc(), secrets))
            failure.args = (f"{place}: {failure}",) if place else failure.args
        failure.args = (redact(str(failure), secrets),)
        raise failure from None


def _translated(error: Exception) -> FcerrError:
    text = f"{error}\n{getattr(error, 'getStackTrace', lambda: '')() or ''}"
    if refusal := refusal_in(text):
        return refusal
    cause = _root_cause(error, text)
    if file := _UNREADABLE.search(text):
        return DataError(f"Cannot read {unquote(file[1])}: {cause} Restore or remove the file.")
    for pattern, kind, hint in _HINTS:
        if found := re.search(f".*(?:{pattern}).*", text):
            return kind(f"{_plain(found[0])} {hint}")
    if _STOPPED.search(text) or _has_jvm_died():
        return FcerrError(
            "Spark stopped in the middle of the run, as it does when it is killed or the machine runs out of memory. "
            "Running again is safe, and --verbose shows Spark's log."
        )
    return FcerrError(f"{cause} For the details, run with --verbose.")


def _has_jvm_died() -> bool:
    """py4j then fails in many ways, none of which says so."""
    try:
        if SparkContext._jvm:
            SparkContext._jvm.java.lang.System.nanoTime()
    except Exception:
        return True
    return False


def _root_cause(error: Exception, text: str) -> str:
    causes = re.findall(r"^(?:Caused by)?: (.+)", text, re.MULTILINE)
    return _plain(causes[-1] if causes else text.strip().partition("\n")[0] or type(error).__name__)


def _plain(line: str) -> str:
    """Less the names of Java's classes and Spark's account of its tasks."""
    message = re.split(r"\b(?:[a-z]\w*\.){2,}\w+(?:Exception|Error)\)?:? (?=\S)", line)[-1]
    return without_sqlstate(message).strip()[:400].rstrip(".") + "."
