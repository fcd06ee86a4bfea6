"""Accumulate pairs into sums, merge sums to fewer keys, finish sums into metrics. Every table is made of these."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fcerr_spark.errors import divide, literal_column
from fcerr_spark.inputs.table import with_columns
from fcerr_spark.metrics.projection import SORT_AGGREGATION, Projection
from fcerr_spark.metrics.sums import Merge, Metric, Pair, Rows, Sum, distinct, not_nan
from fcerr_spark.scoring.pairs import MODEL, PERIOD, Pairs, stack

# With more lanes, one generated method grows past what the JVM compiles well, and rows are cheaper than columns.
MAX_LANES = 5
BASELINE = "_baseline"  # the suffix of the rival's lane in a comparison
_PASS = "pass"

Keys = frozenset[str]
Keep = Callable[[DataFrame], DataFrame]  # caches a frame until the run ends


@dataclass(frozen=True)
class Sums:
    """The same sums at one or more grains, each also by model."""

    grains: Mapping[Keys, DataFrame]
    merges: Mapping[str, Merge]
    _finished: dict[tuple[str, bool], Column] = field(default_factory=dict)

    def by(self, keys: Iterable[str]) -> DataFrame:
        wanted = list(dict.fromkeys(keys))
        grain = next(grain for grain in self.grains if grain >= set(wanted))
        if grain == set(wanted):
            return self.grains[grain].selectExpr(*wanted, MODEL, *self.merges)
        return self.merged(self.grains[grain], wanted)

    def merged(self, finer: DataFrame, keys: Sequence[str], *others: Column) -> DataFrame:
        merged = (F.expr(f"{merge}({name}) AS {name}") for name, merge in self.merges.items())
        return finer.groupBy(*keys, MODEL).agg(*merged, *others)

    def finished(self, metrics: Iterable[Metric], has_weight: bool) -> dict[str, Column]:
        """By name. Each is built once for all tables, as that takes dozens of calls to the JVM."""
        values = {}
        for metric in metrics:
            if (key := (metric.name, has_weight)) not in self._finished:
                self._finished[key] = finish(metric, has_weight)
            values[metric.name] = self._finished[key]
        return values


def merges_of(sums: Iterable[Sum], suffixes: Sequence[str] = ("",)) -> dict[str, Merge]:
    return {total.name + suffix: total.merge for total in sums for suffix in suffixes}


def plan_passes(pairs: Pairs, grains: Iterable[Iterable[str]]) -> list[Keys]:
    """The fewest grains from which all of these can be merged, the likely smallest first."""
    wanted = list(dict.fromkeys(map(frozenset, grains)))
    # Keys that follow from the same thing cost little more to group by together than apart.
    family = pairs.of_series | pairs.of_period if all(PERIOD in grain for grain in wanted) else pairs.of_series
    wanted.append(frozenset().union(*(grain for grain in wanted if grain <= family)))
    for rest in {grain - pairs.of_time for grain in wanted}:
        wanted.append(frozenset().union(*(grain for grain in wanted if grain - pairs.of_time == rest)))
    finest = [grain for grain in dict.fromkeys(wanted) if not any(grain < other for other in wanted)]
    return sorted(finest, key=lambda grain: (len(grain & set(pairs.series)), len(grain), sorted(grain)))


def accumulate(pairs: Pairs, grains: Iterable[Iterable[str]], sums: Iterable[Sum], keep: Keep | None = None) -> Sums:
    """One scan serves all grains: each row's errors are computed once, and then go to every pass."""
    passes, sums = plan_passes(pairs, grains), distinct(sums)
    pairs = pairs.as_long() if len(pairs.lanes) > MAX_LANES else pairs
    # Only a run's own frames are kept, and only they are sure to be computed under today's settings.
    projection = Projection(bool(keep) and pairs.frame.sparkSession.conf.get(SORT_AGGREGATION, "true") == "false")
    views = {suffix: pairs.view(suffix, projection) for suffix in pairs.lanes}
    if "forecast" + BASELINE in pairs.columns:
        views[BASELINE] = pairs.view(BASELINE, projection)
        views[""].rival, views[BASELINE].rival = views[BASELINE], views[""]
    own = [total for total in sums if total.is_per_model or pairs.is_long]
    aggregates = [total.over(view).alias(total.name + suffix) for suffix, view in views.items() for total in own]
    aggregates += [total.over(next(iter(views.values()))).alias(total.name) for total in sums if total not in own]

    frame = reduce(with_columns, projection.layers, pairs.frame)
    keys = {key: F.col(key) for key in sorted(frozenset().union(*passes))}
    if len(passes) > 1:
        frame = frame.withColumn(_PASS, F.explode(F.sequence(F.lit(0), F.lit(len(passes) - 1))))
        using = {key: [number for number, grain in enumerate(passes) if key in grain] for key in keys}
        keys = {key: F.when(F.col(_PASS).isin(using[key]), keys[key]).alias(key) for key in keys}
        keys[_PASS] = F.col(_PASS)
    frame = frame.groupBy(*keys.values(), *[MODEL] * pairs.is_long).agg(*aggregates)
    if not pairs.is_long:
        frame = stack(frame, pairs.lanes, [total.name for total in own])
    frame = keep(frame) if keep else frame
    parts = {grain: frame.where(F.col(_PASS) == n) if passes[1:] else frame for n, grain in enumerate(passes)}
    return Sums(parts, merges_of(sums, list(views) if pairs.is_long else [""]))


class _Named(dict[str, Column]):
    def __init__(self, suffix: str) -> None:
        self.suffix = suffix

    def __missing__(self, name: str) -> Column:
        return F.col(name + self.suffix)


def finish(metric: Metric, has_weight: bool, suffix: str = "") -> Column:
    """The metric, from a row of sums."""
    return metric.value(_Named(suffix), has_weight)


def _is_scored(pair: Pair) -> Column:
    return pair.re.isNotNull() | (pair.quantiles.isNotNull() & pair.actual.isNotNull())


def weighing_rows(has_quantiles: bool) -> Rows:
    """The rows over which a series' mean weight is taken."""
    return Rows("n_weighed", _is_scored if has_quantiles else lambda pair: pair.re.isNotNull())


def mean_over_series(value: Column, has_weight: bool) -> Column:
    """The aggregate of a value per series, over those that have one, each weighted by its mean weight."""
    if not has_weight:
        return not_nan(F.avg(value))
    weight = F.when(value.isNotNull(), divide(literal_column("sum_weight_weighed"), literal_column("n_weighed")))
    return not_nan(divide(F.sum(F.when(weight > 0, weight * value)), F.sum(weight)))
