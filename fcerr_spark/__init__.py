"""Score forecasts against actuals where they lie: in partitioned tables, on Spark."""

from fcerr_spark.api import evaluate, metric, run
from fcerr_spark.errors import log_error, percentage_error, raw_error, symmetric_percentage_error
from fcerr_spark.exceptions import CheckFailed, ConfigError, DataError, FcerrError
from fcerr_spark.outcome import RunResult
from fcerr_spark.version import __version__

__all__ = [
    "CheckFailed",
    "ConfigError",
    "DataError",
    "FcerrError",
    "RunResult",
    "__version__",
    "evaluate",
    "log_error",
    "metric",
    "percentage_error",
    "raw_error",
    "run",
    "symmetric_percentage_error",
]
