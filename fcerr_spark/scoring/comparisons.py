"""Each model beside the baseline, on the forecasts that both made."""

from collections.abc import Callable, Mapping, Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fcerr_spark.config.job import Group, Job
from fcerr_spark.errors import divide
from fcerr_spark.metrics.catalogue import find_metrics
from fcerr_spark.metrics.quantile import QUANTILE
from fcerr_spark.metrics.sums import COMPLETE, Metric, Pair, Rows, Sum, distinct, not_nan, sums_of
from fcerr_spark.scoring.aggregate import BASELINE, Sums, accumulate, finish, mean_over_series
from fcerr_spark.scoring.baselines import beside_baseline
from fcerr_spark.scoring.joins import join_on
from fcerr_spark.scoring.layout import keys_of, series_keys, total_keys
from fcerr_spark.scoring.pairs import CUTOFF, MODEL, STEP
from fcerr_spark.scoring.significance import p_values
from fcerr_spark.scoring.survey import Survey, Surveyor
from fcerr_spark.scoring.tables import TOTALS, as_totals, weighing_sums

TIE = 1e-9
METRIC = "metric"


def _shared(metric: Metric) -> Rows:
    return QUANTILE if metric.probabilistic else COMPLETE


def _skipped(metric: Metric) -> Sum:
    """Pairs that the baseline made and the model did not."""
    rows = _shared(metric)

    def term(pair: Pair) -> Column:
        assert pair.rival
        is_unmade = (pair.quantiles if metric.probabilistic else pair.forecast).isNull()
        is_excluded = F.lit(False) if pair.excluded is None else F.coalesce(pair.excluded, F.lit(False))
        return (rows.holds(pair.rival) & is_unmade & ~is_excluded).cast("long")

    return Sum(f"{rows.name}_skipped", None, term, weighted=False)


def comparison_tables(surveyor: Surveyor, survey: Survey, groups: Mapping[str, Group]) -> dict[str, DataFrame]:
    """Under internal keys. One pass serves all the groups."""
    job = surveyor.job
    assert job.compare
    metrics = find_metrics(job.compare.metrics)
    counts = distinct(total for metric in metrics for total in (_shared(metric).count, _skipped(metric)))
    can_test = bool(job.columns.time) and surveyor.pairing.layout.clock.counts_steps
    horizon = F.col(STEP) - F.col(CUTOFF) if job.columns.cutoff else F.lit(1)
    sums = [*counts, *_own_sums(metrics, bool(job.columns.weight))]
    sums += [
        Sum(f"horizon_{_shared(m).name}", _shared(m), lambda _: horizon, False, "max") for m in metrics if can_test
    ]
    grains = []
    for group in groups.values():
        keys = keys_of(job, group.by)
        if group.sum_to is None:
            grains += [[*keys, *series_keys(job, group)], *[[*keys, STEP]] * (can_test and group.average == "rows")]
            sums += weighing_sums(job, group, metrics)
        else:
            grains.append(total_keys(job, group))
            sums += TOTALS
    pairs = beside_baseline(surveyor, survey, [key for grain in grains for key in grain])
    found = accumulate(pairs, grains, sums, surveyor.pairing.keep)

    tables = {}
    for name, group in groups.items():
        if group.sum_to is None:
            is_tested = can_test and group.average == "rows"
            tables[name] = _table(job, group, found, metrics, bool(job.columns.weight), is_tested)
        else:
            parts = total_keys(job, group)
            totals, carried = as_totals(found.by(parts), parts, counts, pairs.conventions, ["", BASELINE])
            grain = [*keys_of(job, group.by), *series_keys(job, group)]
            summed = accumulate(totals, [grain], [*carried, *_own_sums(metrics, False)])
            tables[name] = _table(job, group, summed, metrics, has_weight=False, is_tested=False, counted="parts_")
    return tables


def _tested_sums(metric: Metric, has_weight: bool) -> tuple[Sum, Sum]:
    """The term that the metric averages, and the weight to average it by."""
    term = metric.sums[0]
    assert term.rows
    return term, term.rows.weight.stored_as(has_weight)


def _own_sums(metrics: Sequence[Metric], has_weight: bool) -> list[Sum]:
    return [*sums_of(metrics, has_weight), *(_tested_sums(metric, has_weight)[1] for metric in metrics)]


def _per_metric(frame: DataFrame, metrics: Sequence[Metric], build: Callable[[Metric], dict[str, Column]]) -> DataFrame:
    rows = (
        F.struct(F.lit(metric.name).alias(METRIC), *(value.alias(name) for name, value in build(metric).items()))
        for metric in metrics
    )
    return frame.select("*", F.inline(F.array(*rows)))


def _table(
    job: Job, group: Group, sums: Sums, metrics: Sequence[Metric], has_weight: bool, is_tested: bool, counted: str = ""
) -> DataFrame:
    def figures(metric: Metric) -> dict[str, Column]:
        counts = {"shared": F.col(counted + _shared(metric).name), "skipped": F.col(counted + _skipped(metric).name)}
        return counts | {"own": finish(metric, has_weight), "rival": finish(metric, has_weight, BASELINE)}

    def terms(metric: Metric) -> dict[str, Column]:
        term, weight = (total.name for total in _tested_sums(metric, has_weight))
        means = {name: divide(F.col(term + s), F.col(weight + s)) for name, s in (("own", ""), ("rival", BASELINE))}
        return means | {"horizon": F.col(f"horizon_{_shared(metric).name}")}

    by = keys_of(job, group.by)
    keys, own, rival = [*by, MODEL, METRIC], F.col("own"), F.col("rival")
    is_tie = (own == rival) | (F.abs(own - rival) <= TIE * F.least(own, rival))
    win = F.when(is_tie, 0.5).otherwise((own < rival).cast("double"))
    per_series = _per_metric(sums.by([*by, *series_keys(job, group)]), metrics, figures).groupBy(*keys)
    if group.average == "series":
        means = (
            mean_over_series(F.when(other.isNotNull(), side), has_weight)
            for side, other in ((own, rival), (rival, own))
        )
        table = per_series.agg(
            *(F.sum(name).alias(name) for name in ("shared", "skipped")),
            *(mean.alias(name) for mean, name in zip(means, ("own", "rival"), strict=True)),
            F.avg(win).alias("win_rate"),
        )
    else:
        pooled = _per_metric(sums.by(by), metrics, figures).select(*keys, "shared", "skipped", "own", "rival")
        table = join_on(pooled, per_series.agg(F.avg(win).alias("win_rate")), keys)
    tested = [metric for metric in metrics if metric.is_mean]
    if is_tested and tested:
        steps = _per_metric(sums.by([*by, STEP]), tested, terms)
        table = join_on(table, p_values(steps, keys), keys)
    else:
        table = table.withColumn("p_value", F.lit(None).cast("double"))
    return table.select(
        *keys,
        F.col("shared").alias("n"),
        F.coalesce("skipped", F.lit(0)).alias("n_skipped"),
        own.alias("value"),
        rival.alias("baseline_value"),
        not_nan(divide(own, rival)).alias("ratio"),
        "win_rate",
        "p_value",
    )
