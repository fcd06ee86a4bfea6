"""Scales and naive baselines: running sums along each series, looked up as of each cut-off."""

from functools import cached_property

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from fcerr_spark.exceptions import DataError
from fcerr_spark.metrics.scaled import ABS_SCALE, SQ_SCALE
from fcerr_spark.scoring.joins import in_common_types, join_on
from fcerr_spark.scoring.lookup import SEASON
from fcerr_spark.scoring.pairing import Pairing
from fcerr_spark.scoring.pairs import ACTUAL, CUTOFF, STEP, Pairs
from fcerr_spark.scoring.sides import step_range

CUT, NAIVE = "cut", "naive"
_ROWS_PER_SORT = 200_000  # few enough for the processor's cache
_MOST_PARTITIONS = 20_000
_LAG = "lag"  # the series' season


def _stated_cut() -> Column:
    return F.least(CUTOFF, F.col(STEP) - 1)


class History:
    def __init__(self, pairing: Pairing) -> None:
        self.pairing, self.job, self.series = pairing, pairing.job, pairing.series

    def with_scales(self, pairs: Pairs) -> Pairs:
        """Adds each pair's cut-off, its scales and the last actual at or before the cut-off."""
        if CUT in pairs.columns:
            return pairs
        if self.job.columns.cutoff:
            frame = pairs.frame.withColumn(CUT, _stated_cut())
            return pairs.with_frame(join_on(frame, self._as_of, [*self.series, CUT]))
        return pairs.with_frame(join_on(pairs.frame, self._as_of, self.series))

    def with_baseline(self, pairs: Pairs, name: str, column: str) -> Pairs:
        frame, ahead = self.with_scales(pairs).frame, F.col(STEP) - F.col(CUT)
        if name == NAIVE:
            return pairs.with_frame(frame.withColumn(column, F.when(ahead > 0, F.col(NAIVE))))
        like_step = F.when(ahead > 0, F.col(STEP) - F.col(_LAG) * F.ceil(ahead / F.col(_LAG)))
        past = self._rows.select(*self.series, F.col(STEP).alias("like_step"), F.col(ACTUAL).alias(column))
        return pairs.with_frame(join_on(frame.withColumn("like_step", like_step), past, [*self.series, "like_step"]))

    @property
    def _source(self) -> str:
        return "history" if "history" in self.pairing.observed else "actuals"

    @property
    def _partitions(self) -> int:
        return min(self.pairing.rows_read[self._source] // _ROWS_PER_SORT + 1, _MOST_PARTITIONS)

    @cached_property
    def _rows(self) -> DataFrame:
        key = self._source
        observed = self.pairing.observed[key]
        if key not in self.pairing.rows_read:
            self.pairing.rows_read[key] = observed.verify(observed.side)
        return observed.history(self.series)

    def _cuts(self) -> DataFrame:
        forecasts = self.pairing.sides["forecasts"].frame
        if self.job.columns.cutoff:
            return forecasts.select(*self.series, _stated_cut().alias(STEP)).distinct()
        made = forecasts.where(F.coalesce(*self.pairing.forecast_columns).isNotNull())
        return made.groupBy(*self.series).agg((F.min(STEP) - 1).alias(STEP))

    @cached_property
    def _as_of(self) -> DataFrame:
        """One row per series and cut-off. They are sorted in among the history, where a range join is quadratic."""
        rows, cuts = in_common_types(self._rows, self.pairing.keep(self._cuts()), self.series)
        first, last = step_range(cuts)
        changes = self._changes(rows.where(F.col(STEP) <= last), first)
        both = changes.unionByName(cuts, allowMissingColumns=True)
        is_cut = F.col(NAIVE).isNull()
        so_far = Window.partitionBy(self._series_hash(), *self.series).orderBy(STEP, is_cut)
        so_far = so_far.rowsBetween(Window.unboundedPreceding, 0)
        n, absolute, squared = (F.sum(name).over(so_far) for name in ("n_changes", ABS_SCALE, SQ_SCALE))
        found = both.select(
            *self.series,
            F.col(STEP).alias(CUT),
            is_cut.alias("is_cut"),
            F.when(squared > 0, absolute / n).alias(ABS_SCALE),
            F.when(squared > 0, squared / n).alias(SQ_SCALE),
            F.last(NAIVE, ignorenulls=True).over(so_far).alias(NAIVE),
        )
        return self.pairing.keep(self._with_season(found.where("is_cut").drop("is_cut")))

    def _changes(self, rows: DataFrame, first_cut: int) -> DataFrame:
        """Sums of Δ by series and step. No cut-off tells the steps before the first apart, so they become one."""
        step, actual, lag = F.col(STEP), F.col(ACTUAL), F.col(_LAG)
        change = F.lit(None).cast("double")
        if any(metric.scaled for metric in self.job.all_metrics):
            # Among the steps of one phase, a row follows the one a season before, if that exists.
            rows, phase = self._with_season(rows), F.pmod(step, lag)
            rows = rows.repartition(self._partitions, *self.series or [phase])
            same_phase = Window.partitionBy(self._series_hash(phase), *self.series or [F.lit(0)], phase).orderBy(STEP)
            change = F.when(F.lag(step).over(same_phase) == step - lag, actual - F.lag(actual).over(same_phase))
        rows, change = rows.withColumn("change", change), F.col("change")
        return rows.groupBy(*self.series, F.greatest(step, F.lit(first_cut)).alias(STEP)).agg(
            F.count(change).alias("n_changes"),
            F.sum(F.abs(change)).alias(ABS_SCALE),
            F.sum(change * change).alias(SQ_SCALE),
            F.max_by(actual, step).alias(NAIVE),
        )

    def _series_hash(self, *others: Column) -> Column:
        """Sorting is fast when its first key tells most rows apart."""
        return F.xxhash64(F.lit(0), *self.series, *others)

    def _with_season(self, frame: DataFrame) -> DataFrame:
        season, owner = self.job.season, self.pairing.lookup.season_owner
        if not owner:
            return frame.withColumn(_LAG, F.lit(season if isinstance(season, int) else None).cast("long"))
        return join_on(frame, self._seasons, self._seasons.columns[:-1])

    @cached_property
    def _seasons(self) -> DataFrame:
        season, side = self.job.season, self.pairing.sides[self.pairing.lookup.season_owner or ""]
        keys = [key for key in side.keys if key in self.series]
        stated = side.frame.groupBy(*keys).agg(F.min(SEASON).alias(_LAG), F.max(SEASON).alias("most"))
        stated, lag = self.pairing.keep(stated), F.col(_LAG)
        wrong = stated.where((lag != F.col("most")) | (lag % 1 != 0) | ~lag.between(1, 10**9))
        if not wrong.isEmpty():
            raise DataError(
                f"{side.table.label}: `{season}` must be one whole number from 1 up for each series"
                + (f", but is not for {side.examples(wrong, keys)}." if keys else ".")
            )
        return stated.select(*keys, lag.cast("long").alias(_LAG))
