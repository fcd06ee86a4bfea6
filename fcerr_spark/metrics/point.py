"""Metrics of point forecasts."""

import math

from pyspark.sql import Column
from pyspark.sql import functions as F

from fcerr_spark.errors import divide
from fcerr_spark.metrics.sums import COMPLETE, Metric, Pair, Rows, Sum, mean_of, root_mean


def _has_log(pair: Pair) -> Column:
    return pair.le > -math.inf if pair.conventions.skip_nonpositive else pair.le.isNotNull()


def _offset_pe(pair: Pair) -> Column:
    return divide(pair.re, pair.actual + pair.conventions.log_offset)


def _squared(value: Column) -> Column:
    return value * value


def _rescaled_rmspe(sq_ratio: Column, pe: Column, sq_pe: Column, weight: Column) -> Column:
    """The root of var(r) / mean(r²). The variance comes from pe = r − 1, where less of it cancels."""
    spread = sq_pe - divide(pe * pe, weight)
    return root_mean(F.when(spread < 0, 0.0).otherwise(spread), sq_ratio)


PERCENT = Rows("n_pct", lambda p: p.pe.isNotNull())
NONPOSITIVE = Rows("n_nonpositive", lambda p: p.le == -math.inf, is_rare=True)
LOG = Rows("n_log", _has_log, shown_with=(NONPOSITIVE,))

ACTUAL = Sum("sum_actual", COMPLETE, lambda p: p.actual)
FORECAST = Sum("sum_forecast", COMPLETE, lambda p: p.forecast)
ABS_ACTUAL = Sum("sum_abs_actual", COMPLETE, lambda p: F.abs(p.actual))
RE = Sum("sum_re", COMPLETE, lambda p: p.re)
ABS_RE = Sum("sum_abs_re", COMPLETE, lambda p: F.abs(p.re))
SQ_RE = Sum("sum_sq_re", COMPLETE, lambda p: _squared(p.re))
PE = Sum("sum_pe", PERCENT, lambda p: p.pe)
ABS_PE = Sum("sum_abs_pe", PERCENT, lambda p: F.abs(p.pe))
SQ_PE = Sum("sum_sq_pe", PERCENT, lambda p: _squared(p.pe))
RATIO = Sum("sum_ratio", PERCENT, lambda p: divide(p.forecast, p.actual))
SQ_RATIO = Sum("sum_sq_ratio", PERCENT, lambda p: _squared(divide(p.forecast, p.actual)))
ABS_SPE = Sum("sum_abs_spe", COMPLETE, lambda p: F.abs(p.spe))
LE = Sum("sum_le", LOG, lambda p: p.le)
ABS_LE = Sum("sum_abs_le", LOG, lambda p: F.abs(p.le))
SQ_LE = Sum("sum_sq_le", LOG, lambda p: _squared(p.le))
SQ_GAP = Sum("sum_sq_gap", LOG, lambda p: _squared(p.le - _offset_pe(p)))
SQ_OFFSET_PE = Sum("sum_sq_offset_pe", LOG, lambda p: _squared(_offset_pe(p)))

# fmt: off
METRICS = (
    Metric("mse", "mean re²", "Mean squared error, in squared units; large misses dominate.",
           mean_of(SQ_RE), divide),
    Metric("rmse", "√ mean re²", "Typical miss in the actual's units, with large misses counting more.",
           mean_of(SQ_RE), root_mean),
    Metric("mae", "mean |re|", "Average miss, in the actual's units.",
           mean_of(ABS_RE), divide),
    Metric("bias", "mean re", "Average signed miss; positive means that forecasts run too high.",
           mean_of(RE), divide, best="zero"),
    Metric("mape", "mean |pe|", "Average miss as a share of each actual; small actuals dominate.",
           mean_of(ABS_PE), divide, shown_as="percent"),
    Metric("rmspe", "√ mean pe²", "Typical miss as a share of each actual, with large shares counting more.",
           mean_of(SQ_PE), root_mean, shown_as="percent"),
    Metric("mpe", "mean pe", "Average signed miss as a share of each actual.",
           mean_of(PE), divide, best="zero", shown_as="percent"),
    Metric("smape", "mean |spe|", "Average miss as a share of the midpoint of forecast and actual, from 0 to 2.",
           mean_of(ABS_SPE), divide, shown_as="percent"),
    Metric("male", "mean |le|", "Average miss on the log scale, where double and half are equally wrong.",
           mean_of(ABS_LE), divide),
    Metric("rmsle", "√ mean le²", "Typical miss on the log scale, with large factors counting more.",
           mean_of(SQ_LE), root_mean),
    Metric("emale", "exp(male)", "Forecasts are typically off by this factor, up or down.",
           mean_of(ABS_LE), lambda total, weight: F.exp(divide(total, weight)), shown_as="factor"),
    Metric("ermsle", "exp(rmsle)", "The typical factor of a miss, with large factors counting more.",
           mean_of(SQ_LE), lambda total, weight: F.exp(root_mean(total, weight)), shown_as="factor"),
    Metric("wape", "Σ|re| / Σ|y|", "All misses as a share of all volume.",
           (ABS_RE, ABS_ACTUAL), divide, shown_as="percent"),
    Metric("relative_bias", "Σre / Σ|y|", "Net over-forecast as a share of all volume.",
           (RE, ABS_ACTUAL), divide, best="zero", shown_as="percent"),
    Metric("sum_actual", "Σy", "The volume that happened, over complete pairs.",
           (ACTUAL,), lambda total: total, best=None),
    Metric("sum_forecast", "Σf", "The volume that was forecast, over complete pairs.",
           (FORECAST,), lambda total: total, best=None),
    Metric("geometric_bias", "exp(mean le)", "The factor by which forecasts typically run high (above 1) or low.",
           mean_of(LE), lambda total, weight: F.exp(divide(total, weight)), best="one", shown_as="factor"),
    Metric("log_gap", "√(Σ(le − p)² / Σp²), p = re / (y + k)",
           "How far log errors are from percentage errors; near 0, one stands in for the other.",
           (SQ_GAP, SQ_OFFSET_PE), root_mean, best=None, shown_as="percent"),
    Metric("best_multiplier", "c = Σr / Σr², r = f / y", "The factor on all forecasts that minimises RMSPE.",
           (RATIO, SQ_RATIO), divide, best="one", shown_as="factor"),
    Metric("rescaled_rmspe", "rmspe of c·f", "RMSPE after the best multiplier; fitted in sample, so hopeful.",
           (SQ_RATIO, PE, SQ_PE, PERCENT.weight), _rescaled_rmspe, shown_as="percent", is_mean=False),
)
# fmt: on
