"""Digests of all that stored sums depend on. When in doubt they differ: slower is acceptable, stale is not."""

import hashlib
import json
import re
import uuid
from collections.abc import Callable, Mapping
from typing import TypeVar

from pyspark.sql import functions as F

from fcerr_spark.config.job import Job
from fcerr_spark.config.secrets import is_for_access
from fcerr_spark.scoring.pairing import Pairing
from fcerr_spark.storage.listing import Listing
from fcerr_spark.version import __version__

T = TypeVar("T")
_CHANGING = re.compile(
    r"(?i)\b(current_\w+|now|curdate|getdate|localtimestamp|session_user|rand\w*|uniform|uuid|shuffle|select|over"
    r"|monotonically_increasing_id|spark_partition_id|reflect|java_method)\b|unix_timestamp\s*\(\s*\)"
    r"|'(now|today|yesterday|tomorrow)'"
)
_MAY_MATTER = re.compile(r"spark\.sql\.(?!adaptive|autoBroadcast|catalog|codegen|files\.max|shuffle|warehouse)")
_SQL_WORDS = "in and or not if case when then else between like cast try_cast mod date int bigint double decimal string"


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]


def _but_history(by_source: Mapping[str, T]) -> dict[str, T]:
    """No stored sum is made from `history`."""
    return {key: value for key, value in by_source.items() if key != "history"}


def _sql_of(job: Job) -> str:
    return "\n".join([*(sql for source in _but_history(job.sources).values() for sql in source.sql), job.exclude or ""])


def meaning_of(job: Job) -> str:
    """The settings that give the sums their meaning. Where the files lie is not among them."""
    sources = {
        key: source.model_dump(exclude={"path": True, "options": set(filter(is_for_access, source.options))})
        for key, source in _but_history(job.sources).items()
    }
    settings = job.model_dump(include={"frequency", "timezone", "exclude", "log_offset", "log_nonpositive"})
    kinds = sorted({metric.probabilistic for metric in job.all_metrics})
    # Only what is given counts, so that a release that adds a key does not orphan frozen periods.
    return digest(
        *map(_given, (*sources.values(), settings, job.columns.model_dump(exclude={"levels"}))), list(sources), kinds
    )


def derive_order(job: Job) -> list[list[str]]:
    """A derived column may use those before it, and `meaning_of` is blind to their order."""
    return [list(source.derive) for source in _but_history(job.sources).values() if len(source.derive) > 1]


def _given(settings: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in settings.items() if value}


def blind_spot(job: Job, listings: Mapping[str, Listing | None]) -> str | None:
    """Why changes cannot be seen, if they cannot."""
    for key, listing in _but_history(listings).items():
        if listing is None:
            return f"changes in `{key}` cannot be seen"
    sql = _sql_of(job)
    called = {name.lower() for name in re.findall(r"(\w+)\s*\(", re.sub("'[^']*'", "", sql))}
    if _CHANGING.search(sql) or any(not hasattr(F, name) for name in called.difference(_SQL_WORDS.split())):
        return "the job's SQL may give other values from run to run"
    return None


def context_of(job: Job, listings: Mapping[str, Listing | None], setting: Callable[[str], str | None]) -> str:
    """What all periods share, as far as it is known before any source is opened. `setting` looks up Spark's."""
    if blind_spot(job, listings):
        return uuid.uuid4().hex
    lookups = {
        key: [(entry.path, entry.stamp) for entry in listing.entries]
        for key, listing in listings.items()
        if listing and key.startswith("attributes")
    }
    settings = ("spark.sql.session.timeZone", "spark.sql.ansi.enabled") if _sql_of(job).strip() else ()
    own = [item for item in sorted(job.spark.items()) if _MAY_MATTER.match(item[0]) and not is_for_access(item[0])]
    return digest(lookups, job.columns.levels, list(map(setting, settings)), __version__, *derive_order(job), *own)


def reading_of(pairing: Pairing) -> str:
    """How the sources turned out to be typed and spelled. One new file can change that for all."""
    sides = _but_history(pairing.sides)
    types = {key: [side.frame.dtypes, side.time_kind, sorted(side.table.decisions)] for key, side in sides.items()}
    in_sql = {
        key: [(name, side.table.types[column]) for name, column in side.table.columns.items() if name in sql]
        for key, side in sides.items()
        if (sql := " ".join(side.table.source.sql))
    }
    return digest(types, in_sql, pairing.layout.clock, pairing.conventions, pairing.lookup.computed)
