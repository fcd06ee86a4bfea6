"""The periods by which sums are stored. Each is named by its first date, or its first step where times are integers."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

from pyspark.sql import Column
from pyspark.sql import functions as F

from fcerr_spark.config.values import DEFAULT_PERIOD, parse_time
from fcerr_spark.exceptions import ConfigError
from fcerr_spark.inputs.clock import HOUR, MONTHS_IN, Clock
from fcerr_spark.scoring.pairs import PERIOD

Time = date | int


@dataclass(frozen=True)
class Window:
    """What a run was told to re-score."""

    start: Time | None = None
    end: Time | None = None
    full_refresh: bool = False

    @classmethod
    def of(cls, start: object, end: object, full_refresh: bool, has_state: bool) -> "Window":
        try:
            first, last = (None if time is None else parse_time(time) for time in (start, end))
        except ValueError as error:
            raise ConfigError(f"--start and --end: {error}") from None
        window = cls(first, last, full_refresh)
        if window.is_bounded and not has_state:
            raise ConfigError("--start and --end need `state`. To score part of the input, use a source's `where`.")
        if window.is_bounded and full_refresh:
            raise ConfigError("--full-refresh re-scores everything, so it does not go with --start or --end.")
        if first is not None and last is not None and (type(first) is not type(last) or _order(first) >= _order(last)):
            raise ConfigError("--start must come before --end, which is exclusive.")
        return window

    @property
    def is_bounded(self) -> bool:
        return self.start is not None or self.end is not None


def _order(time: Time) -> int:
    return time.toordinal() if isinstance(time, date) else time


def position(period: str) -> int:
    return _order(parse_time(period))


@dataclass(frozen=True)
class Periods:
    clock: Clock
    length: int | str

    @classmethod
    def of(cls, clock: Clock, length: int | str | None) -> "Periods":
        is_integer = clock.kind == "integer"
        if length and isinstance(length, int) != is_integer:
            wanted = (
                "a number of steps, since times are integers" if is_integer else "day, week, month, quarter or year"
            )
            raise ConfigError(f"`state.period` must be {wanted}.")
        return cls(clock, length or (1 if is_integer else DEFAULT_PERIOD))

    @property
    def most_steps(self) -> int:
        if isinstance(self.length, int):
            return self.length
        days = 31 * MONTHS_IN[self.length] if self.length in MONTHS_IN else 7 if self.length == "week" else 1
        return days * (1 if self.clock.kind == "date" else 25 if self.clock.frequency else 25 * HOUR)

    def of_step(self, step: Column) -> Column:
        return (
            step - F.pmod(step, self.length) if isinstance(self.length, int) else self.clock.calendar(step, self.length)
        )

    def among(self, periods: Iterable[str]) -> Column:
        """A test of the column `period`."""
        literals = [f"{period}L" if isinstance(self.length, int) else f"DATE '{period}'" for period in periods]
        return F.expr(f"{PERIOD} IN ({', '.join(literals)})" if literals else "false")

    def touches(self, period: str, window: Window) -> bool:
        is_late_enough = window.start is None or not self.ends_before(period, self._step_start(window.start))
        return is_late_enough and (window.end is None or position(period) < self._checked(window.end))

    def _step_start(self, time: Time) -> Time:
        """A step belongs to the period in which it starts."""
        if isinstance(time, date) and self.clock.frequency in MONTHS_IN:
            return date(time.year, time.month - (time.month - 1) % MONTHS_IN[self.clock.frequency], 1)
        return time - timedelta(time.weekday()) if isinstance(time, date) and self.clock.frequency == "week" else time

    def ends_before(self, period: str, time: Time) -> bool:
        start = parse_time(period)
        if isinstance(start, int):
            end: Time = start + int(self.length)
        elif isinstance(self.length, str) and self.length in MONTHS_IN:
            years, month = divmod(start.month - 1 + MONTHS_IN[self.length], 12)
            end = date(start.year + years, month + 1, 1)
        else:
            end = start + timedelta(days=7 if self.length == "week" else 1)
        return _order(end) <= self._checked(time)

    def _checked(self, time: Time) -> int:
        if isinstance(time, int) != isinstance(self.length, int):
            wanted = "a step, since times are integers" if isinstance(self.length, int) else "a date as YYYY-MM-DD"
            raise ConfigError(f"`{time}` in --start, --end or `freeze_before` must be {wanted}.")
        return _order(time)
