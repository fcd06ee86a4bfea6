"""From times to whole-numbered steps and back. Nothing here depends on the session's or the host's zone."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from pyspark.sql import Column
from pyspark.sql import functions as F

from fcerr_spark.config.values import CALENDAR
from fcerr_spark.exceptions import ConfigError, DataError

# What a time's number counts: steps; days since 1970; or microseconds since then, on the wall clock or in UTC.
Kind = Literal["integer", "date", "local", "instant"]

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_THURSDAY = 3  # 1970-01-01, counted from Monday
_EPOCH = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"


def local_micros(time: Column) -> Column:
    return ((time - F.expr(_EPOCH)).cast("decimal(18,6)") * SECOND).cast("long")


def in_utc(wall_micros: Column, zone: str) -> Column:
    return F.unix_micros(F.to_utc_timestamp(F.timestamp_micros(wall_micros), zone))


def as_time(number: Column, kind: Kind) -> Column:
    if kind == "date":
        return F.date_from_unix_date(number.cast("int"))
    if kind == "local":
        return F.expr(_EPOCH) + F.expr("INTERVAL '0 00:00:00.000001' DAY TO SECOND") * number
    return F.timestamp_micros(number) if kind == "instant" else number


@dataclass(frozen=True)
class Clock:
    """How one job counts time."""

    kind: Kind
    frequency: str | None
    zone: str

    @classmethod
    def common_to(cls, kinds: Iterable[Kind], frequency: str | None, zone: str) -> "Clock":
        present = set(kinds)
        if present <= {"integer"}:
            return cls("integer", None, zone)
        if frequency in CALENDAR or (present == {"date"} and not frequency):
            return cls("date", frequency, zone)
        return cls("instant" if "instant" in present else "local", frequency, zone)

    @property
    def counts_steps(self) -> bool:
        return self.kind == "integer" or self.frequency is not None

    @property
    def usual_gap(self) -> int:
        """A likely distance between a series' steps. It affects speed alone."""
        return 1 if self.counts_steps or self.kind == "date" else HOUR

    def require_steps(self, user: str) -> None:
        if not self.counts_steps:
            raise ConfigError(f"{user} counts steps, so the job needs `frequency`: hour, {', '.join(CALENDAR)}.")

    def step(self, number: Column, kind: Kind) -> Column:
        if self.kind == "integer":
            return number
        if self.kind == "date":
            return self._step_of_day(self._day(number, kind)).cast("long")
        micros = number * DAY if kind == "date" else number
        if self.kind == "instant" and kind != "instant":
            micros = in_utc(micros, self.zone)
        return F.floor((micros + self._odd_offset) / HOUR) if self.frequency else micros

    def time(self, step: Column) -> Column:
        """The step's start, as results show it."""
        return as_time(self._start(step), self.kind)

    def calendar(self, step: Column, unit: str) -> Column:
        """The first date of the day, week, month, quarter or year in which the step starts."""
        if self.kind == "integer":
            raise DataError(
                f"`{unit}` needs dates, but the times are integers. If they spell dates, give a `time_format`."
            )
        day = as_time(self._day(self._start(step), self.kind), "date")
        return day if unit == "day" else F.trunc(day, unit)

    def _day(self, number: Column, kind: Kind) -> Column:
        if kind == "instant" and self.zone != "UTC":
            number = F.unix_micros(F.from_utc_timestamp(F.timestamp_micros(number), self.zone))
        return number if kind == "date" else F.floor(number / DAY)

    def _step_of_day(self, day: Column) -> Column:
        if self.frequency in MONTHS_IN:
            date = as_time(day, "date")
            return F.floor(((F.year(date) - 1970) * 12 + F.month(date) - 1) / MONTHS_IN[self.frequency])
        return F.floor((day + _THURSDAY) / 7) if self.frequency == "week" else day

    def _start(self, step: Column) -> Column:
        if self.frequency in MONTHS_IN:
            months = (step * MONTHS_IN[self.frequency]).cast("int")
            return F.unix_date(F.add_months(F.expr("DATE '1970-01-01'"), months)).cast("long")
        if self.frequency == "hour":
            return step * HOUR - self._odd_offset
        return step * 7 - _THURSDAY if self.frequency == "week" else step

    @property
    def _odd_offset(self) -> int:
        """Hours start on the zone's own full hour, which in India is half past in UTC."""
        offset = ZoneInfo(self.zone).utcoffset(datetime(2025, 1, 1))
        return int(offset.total_seconds()) * SECOND % HOUR if offset and self.kind == "instant" else 0
