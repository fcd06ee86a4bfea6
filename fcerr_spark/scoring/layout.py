"""The job's names for keys and the internal ones, in both directions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fcerr_spark.config.job import Group, Job
from fcerr_spark.config.values import CALENDAR
from fcerr_spark.errors import literal_column
from fcerr_spark.inputs.clock import Clock
from fcerr_spark.inputs.table import match_name
from fcerr_spark.scoring.pairs import CUTOFF, STEP, key_column

HORIZON = "horizon"


def declared_keys(job: Job) -> dict[str, str]:
    """The series, time and cutoff columns, each with its internal name."""
    columns = job.columns
    times = {name: key for name, key in ((columns.time, STEP), (columns.cutoff, CUTOFF)) if name}
    return {name: key_column(name) for name in columns.series} | times


def key_of(job: Job, name: str) -> str:
    declared = declared_keys(job)
    matches = match_name(name, declared)
    return declared[matches[0]] if matches else key_column(name)


def keys_of(job: Job, names: Iterable[str] | None) -> list[str]:
    return list(dict.fromkeys(key_of(job, name) for name in job.without_model(list(names or []))))


def total_keys(job: Job, group: Group) -> list[str]:
    """What tells one total from another. Forecasts made at different times are not added up."""
    keys = keys_of(job, group.sum_to)
    keeps_cutoffs = job.columns.cutoff and key_column(HORIZON) not in keys and CUTOFF not in keys
    return [*keys, CUTOFF] if keeps_cutoffs else keys


def series_keys(job: Job, group: Group) -> list[str]:
    """What a series is in this group. A series of totals is what they are summed to, less the times."""
    if group.sum_to is None:
        return keys_of(job, job.columns.series)
    names = [name for name in group.sum_to if name not in (*CALENDAR, HORIZON)]
    return [key for key in keys_of(job, names) if key not in (STEP, CUTOFF)]


@dataclass(frozen=True)
class Layout:
    job: Job
    clock: Clock

    def shown_keys(self, names: Iterable[str]) -> list[Column]:
        keys = {name: key_of(self.job, name) for name in self.job.without_model(list(names))}
        return [
            (self.clock.time(F.col(key)) if key in (STEP, CUTOFF) else F.col(key)).alias(name)
            for name, key in keys.items()
        ]

    def shown(self, frame: DataFrame, names: Sequence[str]) -> DataFrame:
        """The keys first, under the job's names; then the other columns."""
        keys = keys_of(self.job, names)
        return frame.select(*self.shown_keys(names), *(literal_column(c) for c in frame.columns if c not in keys))
