"""Scales and naive baselines: running sums along each series, looked up as of each cut-off."""

from functools import cached_property

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from fcerr_spark.exceptions import DataError
from fcerr_spark.metrics.scaled import ABS_SCALE, SQ_SCALE
from fcerr_spark.scoring.joins import in_common_types, join_on
from fcerr_spark.scoring.lookup import SEASON
from fcerr_spark.scoring.pairing import Pairing
from fcerr_spark.scoring.pairs import ACTUAL, CUTOFF, STEP, Pairs

CUT, NAIVE = "cut", "naive"
_LAG = "lag"  # the series' season


class History:
    def __init__(self, pairing: Pairing) -> None:
        self.pairing, self.job, self.series = pairing, pairing.job, pairing.series

    def with_scales(self, pairs: Pairs) -> Pairs:
        """Adds each pair's cut-off, its scales and the last actual at or before the cut-off."""
        if CUT in pairs.columns:
            return pairs
        if self.job.columns.cutoff:
            frame = pairs.frame.withColumn(CUT, F.least(CUTOFF, F.col(STEP) - 1))
            return pairs.with_frame(join_on(frame, self._as_of, [*self.series, CUT]))
        return pairs.with_frame(join_on(pairs.frame, self._as_of, self.series))

    def with_baseline(self, pairs: Pairs, name: str, column: str) -> Pairs:
        frame, ahead = self.with_scales(pairs).frame, F.col(STEP) - F.col(CUT)
        if name == NAIVE:
            return pairs.with_frame(frame.withColumn(column, F.when(ahead > 0, F.col(NAIVE))))
        like_step = F.when(ahead > 0, F.col(STEP) - F.col(_LAG) * F.ceil(ahead / F.col(_LAG)))
        past = self._rows.select(*self.series, F.col(STEP).alias("like_step"), F.col(ACTUAL).alias(column))
        return pairs.with_frame(join_on(frame.withColumn("like_step", like_step), past, [*self.series, "like_step"]))

    @cached_property
    def _rows(self) -> DataFrame:
        observed = self.pairing.observed.get("history") or self.pairing.observed["actuals"]
        key = observed.side.table.key
        if key not in self.pairing.rows_read:
            self.pairing.rows_read[key] = observed.verify(observed.side)
        return observed.history(self.series)

    def _cuts(self) -> DataFrame:
        forecasts = self.pairing.sides["forecasts"].frame
        if self.job.columns.cutoff:
            return forecasts.select(*self.series, F.least(CUTOFF, F.col(STEP) - 1).alias(STEP)).distinct()
        made = forecasts.where(F.coalesce(*self.pairing.forecast_columns).isNotNull())
        return made.groupBy(*self.series).agg((F.min(STEP) - 1).alias(STEP))

    @cached_property
    def _as_of(self) -> DataFrame:
        """One row per series and cut-off. They are sorted in among the history, where a range join is quadratic."""
        rows, cuts = in_common_types(self._rows, self._cuts(), self.series)
        both = self._with_season(rows.unionByName(cuts, allowMissingColumns=True))
        step, actual, is_cut = F.col(STEP), F.col(ACTUAL), F.col(ACTUAL).isNull()
        series = [*map(F.col, self.series)] or [F.lit(0)]

        # One shuffle serves both windows. In the first, a row follows the one a season before, if that exists.
        same_phase = Window.partitionBy(*series, is_cut, F.pmod(step, F.col(_LAG))).orderBy(STEP)
        change = F.when(F.lag(step).over(same_phase) == step - F.col(_LAG), actual - F.lag(actual).over(same_phase))
        both = both.repartition(*series).withColumn("change", change if self.job.season else F.lit(None).cast("double"))
        so_far = Window.partitionBy(*series).orderBy(step, is_cut).rowsBetween(Window.unboundedPreceding, 0)
        change = F.col("change")
        found = both.select(
            *self.series,
            _LAG,
            step.alias(CUT),
            is_cut.alias("is_cut"),
            F.avg(F.abs(change)).over(so_far).alias(ABS_SCALE),
            F.avg(change * change).over(so_far).alias(SQ_SCALE),
            F.last(ACTUAL, ignorenulls=True).over(so_far).alias(NAIVE),
        )
        scales = {name: F.when(F.col(SQ_SCALE) > 0, F.col(name)) for name in (ABS_SCALE, SQ_SCALE)}
        return self.pairing.keep(found.where("is_cut").drop("is_cut").withColumns(scales))

    def _with_season(self, frame: DataFrame) -> DataFrame:
        season, owner = self.job.season, self.pairing.lookup.season_owner
        if not owner:
            return frame.withColumn(_LAG, F.lit(season if isinstance(season, int) else None).cast("long"))
        side = self.pairing.sides[owner]
        keys = [key for key in side.keys if key in self.series]
        stated = side.frame.groupBy(*keys).agg(F.min(SEASON).alias(_LAG), F.max(SEASON).alias("most"))
        stated, lag = self.pairing.keep(stated), F.col(_LAG)
        wrong = stated.where((lag != F.col("most")) | (lag % 1 != 0) | ~lag.between(1, 10**9))
        if not wrong.isEmpty():
            raise DataError(
                f"{side.table.label}: `{season}` must be one whole number from 1 up for each series"
                + (f", but is not for {side.examples(wrong, keys)}." if keys else ".")
            )
        return join_on(frame, stated.select(*keys, lag.cast("long").alias(_LAG)), keys)
