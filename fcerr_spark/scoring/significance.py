"""The Diebold-Mariano test, with the correction of Harvey, Leybourne and Newbold."""

import math
from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from fcerr_spark.errors import divide
from fcerr_spark.metrics.sums import not_nan
from fcerr_spark.scoring.pairs import STEP

MIN_STEPS = 8
_NOISE = 1e-12


def two_sided_t(statistic: Column, freedom: Column) -> Column:
    """P(|T| > |statistic|). For whole degrees of freedom it is a finite series (Abramowitz and Stegun, 26.7.3-4)."""
    angle = F.atan(F.abs(statistic) / F.sqrt(freedom))
    is_odd = freedom % 2 == 1

    def add_term(state: Column, power: Column) -> Column:
        following = state["term"] * state["ratio"] * (power + 1) / (power + 2)
        return F.struct(following.alias("term"), (state["total"] + state["term"]).alias("total"), state["ratio"])

    cosine = F.cos(angle)
    first = F.when(is_odd, cosine).otherwise(1.0)
    start = F.struct(first.alias("term"), F.lit(0.0).alias("total"), (cosine * cosine).alias("ratio"))
    powers = F.sequence(freedom % 2, F.greatest(freedom - 2, freedom % 2), F.lit(2))
    series = F.when(freedom > 1, F.aggregate(powers, start, add_term)["total"]).otherwise(0.0) * F.sin(angle)
    inside = F.when(is_odd, (angle + series) * (2 / math.pi)).otherwise(series)
    return F.when(inside > 1, 0.0).otherwise(1 - inside)


def p_values(steps: DataFrame, keys: Sequence[str]) -> DataFrame:
    """`steps` has the keys and, per step, `own` and `rival` (the mean terms) and `horizon` (the largest)."""
    group = Window.partitionBy(*keys)
    difference, h = F.col("own") - F.col("rival"), F.col("h")
    steps = steps.where(F.col("own").isNotNull() & F.col("rival").isNotNull()).withColumns(
        {
            "centred": difference - F.avg(difference).over(group),
            "h": F.greatest(F.max("horizon").over(group), F.lit(1)),
            "since_first": F.col(STEP) - F.min(STEP).over(group),
        }
    )
    # A frame's bounds are constants, and h varies by group. On this scale, a range of 1 reaches back h − 1 steps.
    within_h = group.orderBy(F.col("since_first") / (h - 0.5)).rangeBetween(-1, 0)
    centred = F.col("centred")
    products = steps.withColumn("product", centred * (2 * F.sum(centred).over(within_h) - centred))
    moments = products.groupBy(*keys).agg(
        F.count("*").alias("t"),
        F.max(h).cast("double").alias("h"),
        F.avg(difference).alias("mean"),
        F.avg("product").alias("long_run"),
        F.avg(centred * centred).alias("variance"),
        F.avg(F.abs(F.col("own")) + F.abs(F.col("rival"))).alias("size"),
    )
    t, long_run = F.col("t"), not_nan(F.col("long_run"))
    is_real = (long_run > _NOISE * F.col("variance")) & (F.sqrt(long_run) > _NOISE * F.col("size"))
    statistic = divide(F.col("mean"), F.sqrt(long_run / t)) * F.sqrt((t + 1 - 2 * h + h * (h - 1) / t) / t)
    testable = moments.where(is_real & (t >= MIN_STEPS) & (t >= 2 * h)).withColumn("statistic", statistic)
    return testable.select(*keys, not_nan(two_sided_t(F.col("statistic"), t - 1)).alias("p_value"))
