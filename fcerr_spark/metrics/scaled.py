"""Metrics that set errors against the usual change in the series' own history."""

from pyspark.sql import functions as F

from fcerr_spark.errors import divide
from fcerr_spark.metrics.sums import Metric, Rows, Sum, mean_of, root_mean

# Columns of the pairs: s₁ and s₂, null where they would be zero.
ABS_SCALE, SQ_SCALE = "abs_scale", "sq_scale"

SCALED = Rows("n_scaled", lambda p: p.re.isNotNull() & F.col(ABS_SCALE).isNotNull())
ABS_SCALED = Sum("sum_abs_scaled", SCALED, lambda p: F.abs(p.re) / F.col(ABS_SCALE))
SQ_SCALED = Sum("sum_sq_scaled", SCALED, lambda p: p.re * p.re / F.col(SQ_SCALE))

# fmt: off
METRICS = (
    Metric("mase", "mean(|re| / s₁)", "Average miss against the seasonal naive's on the history; below 1 is smaller.",
           mean_of(ABS_SCALED), divide, scaled=True),
    Metric("rmsse", "√ mean(re² / s₂)", "Typical miss against the seasonal naive's, with large misses counting more.",
           mean_of(SQ_SCALED), root_mean, scaled=True),
)
# fmt: on
