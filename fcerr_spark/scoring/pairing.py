"""From the opened sources to pairs."""

import operator
from collections.abc import Callable, Mapping
from functools import cached_property, reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fcerr_spark.config.job import Actuals, Job
from fcerr_spark.config.values import CALENDAR, DEFAULT_PERIOD
from fcerr_spark.exceptions import DataError
from fcerr_spark.inputs.sql import blamed_on, with_sql
from fcerr_spark.inputs.table import FILE, Input
from fcerr_spark.metrics.catalogue import unmet_levels
from fcerr_spark.metrics.quantile import MEDIAN
from fcerr_spark.metrics.sums import Conventions
from fcerr_spark.scoring import quantiles
from fcerr_spark.scoring.actuals import Observed
from fcerr_spark.scoring.aggregate import Keep
from fcerr_spark.scoring.joins import join_on
from fcerr_spark.scoring.layout import HORIZON, Layout, keys_of
from fcerr_spark.scoring.lookup import Lookup
from fcerr_spark.scoring.pairs import (
    ACTUAL,
    CUTOFF,
    EXCLUDED,
    FAULT,
    FORECAST,
    LONG,
    MATCHED,
    OBSERVED,
    PERIOD,
    QUANTILES,
    STEP,
    WEIGHT,
    Pairs,
    key_column,
)
from fcerr_spark.scoring.sides import LEVEL, TIME, Side

Scope = Callable[[Side], Side]  # narrows the forecasts or the actuals to some steps
BAD_WEIGHT = "bad_weight"
_MANY_ACTUALS = 1_000_000


def everything(side: Side) -> Side:
    return side


class Pairing:
    def __init__(self, job: Job, inputs: Mapping[str, Input], keep: Keep) -> None:
        self.job, self.keep = job, keep
        self.lookup = Lookup(job, inputs)
        self.layout = Layout(job, self.lookup.clock)
        self.series = tuple(keys_of(job, job.columns.series))
        self._require_steps()
        is_long = bool(job.columns.model)
        self.lanes = LONG if is_long else {f"_{index}": name for index, name in enumerate(job.columns.forecast)}
        self._intervals: dict[str, dict[float, str]] = {}
        self._want_forecasts(inputs["forecasts"])
        self.sides = {key: Side.of(table, self.layout, self.lookup.wanted[key]) for key, table in inputs.items()}
        if job.columns.quantile:
            self.sides["forecasts"] = quantiles.with_checked_levels(self.sides["forecasts"])
        self.observed = {
            key: Observed(side, side.table.source)
            for key, side in self.sides.items()
            if isinstance(side.table.source, Actuals)
        }
        self.attributes = [side for key, side in self.sides.items() if key.startswith("attributes")]
        self.rows_read: dict[str, int] = {}

    def _require_steps(self) -> None:
        job = self.job
        users = {"season": job.season, "last": any(group.last for group in job.groups.values())}
        users["sum"] = any(source.sum for source in (job.actuals, job.history) if source)
        for name in filter(users.get, users):
            self.layout.clock.require_steps(f"`{name}`")

    def _want_forecasts(self, table: Input) -> None:
        columns, numbers = self.job.columns, self.lookup.wanted["forecasts"].numbers
        for suffix, name in zip(self.lanes, columns.forecast, strict=True):
            numbers[FORECAST if columns.quantile else FORECAST + suffix] = table.require(name, "columns.forecast")
            if self._is_probabilistic and not columns.quantile:
                bounds = quantiles.interval_columns(table, name)
                self._intervals[suffix] = {level: f"bound{suffix}_{index}" for index, level in enumerate(bounds)}
                numbers |= dict(zip(self._intervals[suffix].values(), bounds.values(), strict=True))

    @cached_property
    def _is_probabilistic(self) -> bool:
        return any(metric.probabilistic for metric in self.job.all_metrics)

    @cached_property
    def conventions(self) -> Conventions:
        job, forecasts = self.job, self.sides["forecasts"]
        levels = sorted(set(job.columns.levels)) if self._is_probabilistic else []
        if self._is_probabilistic and not job.columns.quantile:
            offered = {level for bounds in self._intervals.values() for level in bounds}
            if lacking := [level for level in levels if level not in offered]:
                raise DataError(f"{forecasts.table.label} has no `-lo-` or `-hi-` column for the level {lacking[0]}.")
            levels = levels or quantiles.within_limit(list(offered), forecasts.table)
        elif self._is_probabilistic and not levels:
            levels = quantiles.occurring_levels(forecasts)
        if reason := unmet_levels(job.all_metrics, levels):
            raise DataError(f"{forecasts.table.label}: {reason}")
        return Conventions.of(job.log_offset, job.log_nonpositive, levels)

    @property
    def forecast_columns(self) -> list[str]:
        """The forecasts' columns of which any one shows that a forecast was made."""
        return [name for name in self.sides["forecasts"].readings if name.startswith((FORECAST, "bound"))]

    def one_row_each(self, forecasts: Side) -> Side:
        """The forecasts with their quantile levels gathered."""
        levels = self.conventions.levels
        if self.job.columns.quantile:
            needs_median = MEDIAN in levels or not all(metric.probabilistic for metric in self.job.all_metrics)
            frame = self.keep(quantiles.gathered(forecasts, levels, needs_median))
            suffix = next(iter(self.lanes))
            renamed = frame.toDF(*(name + suffix if name in (FORECAST, QUANTILES) else name for name in frame.columns))
            return forecasts.with_frame(renamed)
        absent = F.lit(None).cast("double")
        arrays = {
            QUANTILES + suffix: quantiles.whole_array([F.col(bounds[q]) if q in bounds else absent for q in levels])
            for suffix, bounds in self._intervals.items()
        }
        return forecasts.with_frame(forecasts.frame.withColumns(arrays)) if arrays else forecasts

    def pairs(self, forecasts: Side, actuals: Side | None) -> Pairs:
        """Joins these rows of the two sources, which are one per key."""
        frame = forecasts.frame.drop(FILE, TIME, LEVEL)
        if actuals:
            observed = self.observed["actuals"]
            per_step = observed.per_step(self._within_reach(actuals, forecasts))
            frame = join_on(frame, per_step.withColumn("found", F.lit(True)), actuals.keys)
            frame = frame.withColumns({MATCHED: F.col(ACTUAL).isNotNull(), ACTUAL: observed.or_zero(F.col("found"))})
        else:
            frame = frame.withColumn(MATCHED, F.col(ACTUAL).isNotNull())
        for name, side in self.joined_attributes.items():
            frame = join_on(frame, side.frame.drop(FAULT, FILE, TIME).withColumn(name, F.lit(True)), side.keys)
        frame = self._excluded(frame.withColumns(self._computed_keys() | {OBSERVED: F.col(ACTUAL)}))
        if self.job.columns.weight:
            frame = frame.withColumn(BAD_WEIGHT, self._has_bad_weight())
        return Pairs(frame, self.conventions, self.lanes, self.series, *self._families())

    def _within_reach(self, actuals: Side, forecasts: Side) -> Side:
        """Years of actuals need not be shuffled for weeks of forecasts. It costs a look at the forecasts."""
        ours, theirs = forecasts.table.rows, actuals.table.rows
        if STEP not in actuals.keys or not ours or (theirs or 0) < max(ours, _MANY_ACTUALS):
            return actuals
        return between(*forecasts.step_range)(actuals)

    @property
    def joined_attributes(self) -> dict[str, Side]:
        """Those that the job takes a column from, by the name of the flag that shows a match."""
        wanted = self.lookup.wanted
        used = [side for side in self.attributes if wanted[side.table.key].others or wanted[side.table.key].numbers]
        return {f"found_{self.attributes.index(side)}": side for side in used}

    def _computed_keys(self) -> dict[str, Column]:
        clock, step = self.layout.clock, F.col(STEP)
        if HORIZON in self.lookup.computed:
            clock.require_steps("`horizon`")
        return {
            key_column(name): step - F.col(CUTOFF) if name == HORIZON else clock.calendar(step, name)
            for name in self.lookup.computed
        }

    def _excluded(self, frame: DataFrame) -> DataFrame:
        if not (sql := self.job.exclude):
            return frame
        with blamed_on("exclude", sql, self.lookup.offered):
            values = {name: F.col(column) for name, column in self.lookup.in_exclude.items()}
            frame = with_sql(frame, values, f"coalesce(({sql}\n) AND true, false)", EXCLUDED)
        return frame.withColumn(ACTUAL, F.when(~F.col(EXCLUDED), F.col(ACTUAL)))

    def _has_bad_weight(self) -> Column:
        names = [FORECAST, *[QUANTILES] * bool(self.conventions.levels)]
        is_made = reduce(
            operator.or_, (F.coalesce(*(name + lane for lane in self.lanes)).isNotNull() for name in names)
        )
        return is_made & F.col(ACTUAL).isNotNull() & F.coalesce(F.col(WEIGHT) < 0, F.lit(True))

    def _families(self) -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
        period = self.job.state and self.job.state.period
        coarse = CALENDAR[CALENDAR.index(period if isinstance(period, str) else DEFAULT_PERIOD) :]
        of_period = {PERIOD, *(key_column(name) for name in self.lookup.computed if name in coarse)}
        of_series = {*self.series}
        of_time = {STEP, PERIOD, *(key_column(name) for name in self.lookup.computed if name in CALENDAR)}
        for side in self.attributes:
            if STEP not in side.keys or side.keys == (STEP,):
                (of_time if STEP in side.keys else of_series).update(self.lookup.wanted[side.table.key].others)
        return frozenset(of_series), frozenset(of_time), frozenset(of_period)


def between(first: int, last: int) -> Scope:
    return lambda side: side.at_steps(F.col(STEP).between(first, last))
