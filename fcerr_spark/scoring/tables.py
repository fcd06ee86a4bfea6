"""A group's result table, from sums."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fcerr_spark.config.job import Group, Job
from fcerr_spark.errors import literal_column
from fcerr_spark.metrics import point
from fcerr_spark.metrics.sums import COMPLETE, Conventions, Metric, Sum, base_counts, counts_of, distinct, sums_of
from fcerr_spark.scoring.aggregate import Sums, accumulate, mean_over_series, weighing_rows
from fcerr_spark.scoring.joins import join_on
from fcerr_spark.scoring.layout import Layout, declared_keys, keys_of, series_keys, total_keys
from fcerr_spark.scoring.pairs import ACTUAL, EXCLUDED, FORECAST, MODEL, OBSERVED, POINT, Pairs

IS_PREVIOUS = "is_previous"
TOTALS = (point.FORECAST, point.ACTUAL, COMPLETE.count)


@dataclass(frozen=True)
class Need:
    """The sums that a table is finished from, and their grain."""

    keys: list[str]
    sums: list[Sum]
    metrics: list[Metric]


def grain_of(job: Job, group: Group) -> list[str]:
    """The keys by which scores are taken, before any averaging."""
    return list(dict.fromkeys([*keys_of(job, group.by), *series_keys(job, group) * (group.average == "series")]))


def weighing_sums(job: Job, group: Group, metrics: Sequence[Metric]) -> list[Sum]:
    if group.average == "rows" or not job.columns.weight:
        return []
    rows = weighing_rows(any(metric.probabilistic for metric in metrics))
    return [rows.count, rows.weight]


def need_of(job: Job, group: Group) -> Need:
    counts, metrics = base_counts(bool(job.exclude)), job.metrics_of(group)
    if group.sum_to is not None:
        return Need(total_keys(job, group), [*counts, *TOTALS], [])
    sums = [*counts, *sums_of(metrics, bool(job.columns.weight)), *weighing_sums(job, group, job.all_metrics)]
    return Need(grain_of(job, group), sums, metrics)


def as_totals(
    sums: DataFrame,
    keys: Sequence[str],
    counts: Sequence[Sum],
    conventions: Conventions,
    suffixes: Sequence[str] = ("",),
) -> tuple[Pairs, list[Sum]]:
    """Pairs of totals; and the sums that carry the counts of their parts along, as `parts_<count>`."""
    totals = (
        F.col(total.name + suffix).alias(name + suffix)
        for name, total in ((FORECAST, point.FORECAST), (ACTUAL, point.ACTUAL))
        for suffix in suffixes
    )
    frame = sums.select(*keys, MODEL, *totals, *(F.col(count.name).alias(f"own_{count.name}") for count in counts))

    def carried(name: str) -> Sum:
        return Sum(f"parts_{name}", None, lambda _: F.col(f"own_{name}"), weighted=False)

    return Pairs(frame, conventions), [carried(count.name) for count in counts]


def group_table(job: Job, group: Group, sums: Sums, added: Sequence[str] = ()) -> DataFrame:
    """Under internal keys, which include those `added`."""
    metrics, has_weight = job.metrics_of(group), bool(job.columns.weight)
    keys, grain, base = (
        [*keys_of(job, group.by), *added],
        [*grain_of(job, group), *added],
        base_counts(bool(job.exclude)),
    )
    counts = {count.name: count.name for count in (*base, *counts_of(metrics))}  # as shown: as summed
    if group.sum_to is not None:
        parts = [*total_keys(job, group), *added]
        conventions = Conventions.of(job.log_offset, job.log_nonpositive)
        totals, carried = as_totals(sums.by(parts), parts, base, conventions)
        has_weight = False
        sums = accumulate(totals, [grain], [*carried, COMPLETE.count, *sums_of(metrics, has_weight)])
        counts |= {count.name: f"parts_{count.name}" for count in base} | {"n_totals": COMPLETE.name}

    values = sums.finished(metrics, has_weight)
    if group.average == "series":
        added_up = [F.sum(source).alias(name) for name, source in counts.items()]
        means = [mean_over_series(value, has_weight).alias(name) for name, value in values.items()]
        n_series = F.count_if(F.col(COMPLETE.name) > 0).alias("n_series")
        return sums.by(grain).groupBy(*keys, MODEL).agg(*added_up, n_series, *means)
    columns = {name: F.col(source) for name, source in counts.items()} | values
    if job.output.sums:
        behind = distinct(total for total in sums_of(metrics, has_weight) if total.name not in columns)
        columns |= {total.name: F.col(total.name) for total in behind}
    return sums.by(grain).select(*keys, MODEL, *(column.alias(name) for name, column in columns.items()))


def window_table(job: Job, group: Group, sums: Sums, window_end: Column) -> DataFrame:
    """The last steps, beside those before. A series that has only the earlier ones keeps its row."""
    keys, names = [*keys_of(job, group.by), MODEL], [metric.name for metric in job.metrics_of(group)]
    both = group_table(job, group, sums, [IS_PREVIOUS])
    table = both.where(~F.col(IS_PREVIOUS)).drop(IS_PREVIOUS)
    if group.previous:
        earlier = (literal_column(name).alias(f"{name}_previous") for name in names)
        table = join_on(table, both.where(IS_PREVIOUS).select(*keys, *earlier), keys, "full")
    rest = (
        F.coalesce(name, F.lit(0)).alias(name) if name == "n" or name.startswith("n_") else literal_column(name)
        for name in table.columns
        if name not in keys
    )
    return table.select(*keys, window_end.alias("window_end"), *rest)


def errors_table(layout: Layout, pairs: Pairs) -> DataFrame:
    pairs = pairs.as_long()
    if POINT in pairs.columns:
        pairs = pairs.with_frame(pairs.frame.withColumn(FORECAST, F.col(POINT)))
    pair = pairs.view()
    return pairs.frame.select(
        MODEL,
        *layout.shown_keys(declared_keys(layout.job)),
        FORECAST,
        F.col(OBSERVED).alias(ACTUAL),
        *(getattr(pair, error).alias(error) for error in ("re", "pe", "spe", "le")),
        *[EXCLUDED] * bool(layout.job.exclude),
    )
