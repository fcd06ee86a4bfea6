"""Metrics on DataFrames that are already paired, and whole jobs from Python."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from datetime import date
from typing import Literal

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import NullType, NumericType

from fcerr_spark.config.job import MAX_MODELS
from fcerr_spark.config.loading import load_job
from fcerr_spark.errors import finite, literal_column
from fcerr_spark.exceptions import CheckFailed, ConfigError, DataError, did_you_mean, listed
from fcerr_spark.failures import explained
from fcerr_spark.incremental.periods import Window
from fcerr_spark.inputs.table import match_name
from fcerr_spark.metrics.catalogue import DEFAULT_METRICS, find_metrics
from fcerr_spark.metrics.sums import Conventions, Metric, Pair, base_counts, counts_of, distinct, sums_of
from fcerr_spark.outcome import RunResult
from fcerr_spark.runner import run_job
from fcerr_spark.scoring.aggregate import accumulate, finish
from fcerr_spark.scoring.pairs import ACTUAL, FORECAST, LONG, MODEL, WEIGHT, Pairs
from fcerr_spark.session import own_session, running_session

LogNonpositive = Literal["infinite", "skip"]


def metric(
    name: str,
    forecast: Column | str,
    actual: Column | str,
    *,
    weight: Column | str | None = None,
    log_offset: float = 0.0,
    log_nonpositive: LogNonpositive = "infinite",
) -> Column:
    """The metric as an aggregate, for `groupBy().agg()`."""
    (entry,) = _point_metrics([name])
    pair = Pair(finite(forecast), finite(actual), _conventions(log_offset, log_nonpositive))
    pair.weight = None if weight is None else _checked(finite(weight), pair.re.isNotNull())
    sums = {total.name: total.over(pair) for total in sums_of([entry], weight is not None)}
    return entry.value(sums, weight is not None).alias(entry.name)


def evaluate(
    frame: DataFrame,
    forecast: str | Sequence[str],
    actual: str,
    metrics: str | Sequence[str] = DEFAULT_METRICS,
    by: str | Sequence[str] = (),
    *,
    model: str | None = None,
    weight: str | None = None,
    log_offset: float = 0.0,
    log_nonpositive: LogNonpositive = "infinite",
) -> DataFrame:
    """A lazy result table: a row per group and model, with the counts and the metrics. No keys are checked."""
    entries, models = _point_metrics(_names(metrics)), _names(forecast)
    if not 1 <= len(models) <= (1 if model else MAX_MODELS):
        raise ConfigError(f"Give from 1 to {MAX_MODELS:,} forecast columns, and exactly one with `model`.")
    columns = frame.columns

    def column(name: str) -> Column:
        if len(matches := match_name(name, columns)) != 1:
            raise DataError(
                f"There is no one column `{name}`.{did_you_mean(name, columns)} There are: {listed(columns)}."
            )
        return literal_column(matches[0])

    def number(name: str) -> Column:
        kind = frame.select(column(name)).schema[0].dataType
        if not isinstance(kind, NumericType | NullType):
            raise DataError(f"`{name}` holds {kind.simpleString()}, not numbers. Cast it, or let a job read the file.")
        return finite(column(name))

    keys = {f"key_{index}": name for index, name in enumerate(_names(by)) if name != model}
    counts = distinct([*base_counts(has_exclude=False), *counts_of(entries)])
    if clash := {MODEL, *(item.name for item in counts), *(entry.name for entry in entries)} & set(keys.values()):
        raise ConfigError(f"The result has a column `{min(clash)}` of its own. Rename yours, or pass it as `model`.")
    lanes = LONG if model else {f"_{index}": name for index, name in enumerate(models)}
    forecasts = {FORECAST + suffix: number(name) for suffix, name in zip(lanes, models, strict=True)}
    values = {key: column(name) for key, name in keys.items()} | forecasts | {ACTUAL: number(actual)}
    if model:
        values[MODEL] = column(model)
    if weight:
        is_complete = values[ACTUAL].isNotNull() & F.coalesce(*forecasts.values()).isNotNull()
        values[WEIGHT] = _checked(number(weight), is_complete)
    paired = frame.select(*(value.alias(name) for name, value in values.items()))
    pairs = Pairs(paired, _conventions(log_offset, log_nonpositive), lanes)
    sums = accumulate(pairs, [keys], [*counts, *sums_of(entries, bool(weight))])
    return sums.by(keys).select(
        *(F.col(key).alias(name) for key, name in keys.items()),
        MODEL,
        *(count.name for count in counts),
        *(finish(entry, bool(weight)).alias(entry.name) for entry in entries),
    )


def run(
    job: str | os.PathLike[str],
    spark: SparkSession | None = None,
    *,
    variables: Mapping[str, object] | None = None,
    start: str | date | int | None = None,
    end: str | date | int | None = None,
    full_refresh: bool = False,
) -> RunResult:
    """Runs a job file, on the given session, else on the active one, else on one that is started and stopped for it."""
    loaded = load_job(job, variables)
    window = Window.of(start, end, full_refresh, has_state=loaded.state is not None)
    given = spark or running_session()
    with explained(loaded.secrets), nullcontext(given) if given else own_session(loaded) as session:
        result = run_job(session, loaded, window)
        if result.failed_checks:
            raise CheckFailed("\n".join(map(str, result.failed_checks)), result)
    return result


def _names(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _point_metrics(names: Sequence[str]) -> list[Metric]:
    entries = find_metrics(names)
    for entry in entries:
        if entry.scaled or entry.probabilistic:
            raise ConfigError(
                f"`{entry.name}` needs {'history' if entry.scaled else 'quantiles'}: use a job and `run`."
            )
    return entries


def _conventions(log_offset: float, log_nonpositive: str) -> Conventions:
    if not log_offset >= 0 or log_nonpositive not in ("infinite", "skip"):
        raise ConfigError("`log_offset` must be 0 or more, and `log_nonpositive` either 'infinite' or 'skip'.")
    return Conventions.of(log_offset, log_nonpositive)


def _checked(weight: Column, is_complete: Column) -> Column:
    """A lazy result can refuse a weight only when it is computed."""
    is_bad = is_complete & F.coalesce(weight < 0, F.lit(True))
    return F.when(is_bad, F.raise_error("A weight is missing or negative on a complete pair.")).otherwise(weight)
