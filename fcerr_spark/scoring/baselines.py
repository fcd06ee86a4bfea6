"""Pairs with the baseline's forecast beside each model's."""

from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql import functions as F

from fcerr_spark.config.rules import baseline_problems
from fcerr_spark.exceptions import DataError
from fcerr_spark.inputs.table import with_columns
from fcerr_spark.scoring.aggregate import BASELINE
from fcerr_spark.scoring.joins import join_on
from fcerr_spark.scoring.layout import declared_keys
from fcerr_spark.scoring.pairs import ACTUAL, FORECAST, MATCHED, MODEL, QUANTILES, WEIGHT, Pairs
from fcerr_spark.scoring.survey import Survey, Surveyor


def beside_baseline(surveyor: Surveyor, survey: Survey, group_keys: Sequence[str]) -> Pairs:
    """Long pairs of the other models, with the baseline's forecast in the rival's lane."""
    job, pairs = surveyor.job, survey.pairs
    assert job.compare
    baseline, names = job.compare.baseline, [FORECAST, *[QUANTILES] * bool(pairs.conventions.levels)]
    is_model = baseline in map(str, survey.models)
    if not is_model and (problems := baseline_problems(job, [str(model) for model in survey.models])):
        raise DataError(f"compare.baseline: {problems[0]}")
    if not is_model:
        pairs = surveyor.history.with_baseline(pairs, baseline, FORECAST + BASELINE)
    if not pairs.is_long:
        own = [suffix for suffix, model in pairs.lanes.items() if model == baseline]
        frame = with_columns(pairs.frame, {name + BASELINE: F.col(name + suffix) for name in names for suffix in own})
        return replace(pairs, frame=frame, lanes={s: m for s, m in pairs.lanes.items() if s not in own}).as_long()

    # A model may have no row where the baseline has one, so the baseline's rows are laid out for every model.
    keys = list(declared_keys(job).values())
    grouped = [key for key in dict.fromkeys(group_keys) if key not in keys]
    values = [name for name in (*names, ACTUAL, WEIGHT) if name in pairs.columns]
    is_baseline = F.col(MODEL).cast("string").eqNullSafe(baseline)
    if is_model:
        made = pairs.frame.where(is_baseline).select(
            *keys, *(F.col(n).alias(n + BASELINE) for n in (*values, *grouped))
        )
    else:
        shared = (F.max(name).alias(name + BASELINE) for name in (*values[len(names) :], *grouped))
        made = pairs.frame.groupBy(*keys).agg(F.max(FORECAST + BASELINE).alias(FORECAST + BASELINE), *shared)
    others = [model for model in survey.models if str(model) != baseline]
    if not others:
        raise DataError(f"compare.baseline: `{baseline}` is the only model, so there is nothing to compare with it.")
    models = F.array(*(F.lit(model).cast(pairs.frame.schema[MODEL].dataType) for model in others))
    rest = pairs.frame.where(~is_baseline).drop(FORECAST + BASELINE)
    frame = join_on(rest, made.withColumn(MODEL, F.explode(models)), [*keys, MODEL], "full")
    is_own = F.col(MATCHED).isNotNull()
    filled = {key: F.when(is_own, F.col(key)).otherwise(F.col(key + BASELINE)) for key in grouped}
    return pairs.with_frame(with_columns(frame, filled))
