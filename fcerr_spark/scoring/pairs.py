"""One row per forecast, under fixed names. Everything about the sources ends here."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fcerr_spark.metrics.projection import Projection
from fcerr_spark.metrics.sums import Conventions, Pair

MODEL, STEP, CUTOFF, PERIOD = "model", "step", "cutoff", "period"
FORECAST, QUANTILES, WEIGHT, EXCLUDED = "forecast", "quantiles", "weight", "excluded"
ACTUAL = "actual"  # null where the pair is excluded
OBSERVED = "observed"  # the actual, excluded or not
MATCHED = "matched"  # a real, present actual was found; a zero for an absent row is not one
POINT = "point"  # in a long quantile table, the median, which `forecast` need not be
FAULT = "fault"
LONG: Mapping[str, str] = {"": ""}


def key_column(name: str) -> str:
    """The internal name of a column that is grouped by. It stays the same from run to run, since state stores it."""
    simple = re.sub("[^a-z0-9_]", "_", name.lower())
    return f"by_{simple}" if simple == name else f"by_{simple}_{zlib.crc32(name.encode()):08x}"


@dataclass(frozen=True)
class Pairs:
    """A wide table keeps its shape, with one *lane* of columns per model: `forecast_0`, `forecast_1`, and so on.

    A long table has a `model` column and the one lane without a suffix.
    """

    frame: DataFrame
    conventions: Conventions
    lanes: Mapping[str, str] = field(default_factory=lambda: LONG)  # suffix: model
    series: tuple[str, ...] = ()
    of_series: frozenset[str] = frozenset()  # the keys that follow from the series
    of_time: frozenset[str] = frozenset()  # and from the step
    of_period: frozenset[str] = frozenset()  # calendar keys at least as coarse as the stored period

    @cached_property
    def columns(self) -> list[str]:
        return self.frame.columns

    @property
    def is_long(self) -> bool:
        return self.lanes == LONG

    def with_frame(self, frame: DataFrame) -> "Pairs":
        return replace(self, frame=frame)

    def view(self, suffix: str = "", projection: Projection | None = None) -> Pair:
        def own(name: str) -> Column | None:
            present = [column for column in (name + suffix, name) if column in self.columns]
            return F.col(present[0]) if present else None

        actual = own(ACTUAL)
        assert actual is not None
        forecast = F.col(FORECAST + suffix)
        return Pair(forecast, actual, self.conventions, own(WEIGHT), own(EXCLUDED), suffix, projection=projection)

    def as_long(self) -> "Pairs":
        if self.is_long:
            return self
        names = [name for name in (FORECAST, QUANTILES) if name + next(iter(self.lanes)) in self.columns]
        return replace(self, frame=stack(self.frame, self.lanes, names), lanes=LONG)


def stack(frame: DataFrame, lanes: Mapping[str, str], names: list[str]) -> DataFrame:
    """Turns each lane's columns of these names into a row of its own."""
    rows = (
        F.struct(F.lit(model).alias(MODEL), *(F.expr(f"{name}{suffix} AS {name}") for name in names))
        for suffix, model in lanes.items()
    )
    stacked = {name + suffix for name in names for suffix in lanes}
    return frame.select(*(name for name in frame.columns if name not in stacked), F.inline(F.array(*rows)))
