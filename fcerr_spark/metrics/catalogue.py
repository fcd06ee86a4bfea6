"""Every metric, by name."""

import re
from collections.abc import Iterable, Sequence

from fcerr_spark.exceptions import ConfigError, did_you_mean, listed
from fcerr_spark.metrics import point, quantile, scaled
from fcerr_spark.metrics.sums import Metric

# The 80% entries stand for those of any central interval.
CATALOGUE = {
    metric.name: metric
    for metric in (*point.METRICS, *scaled.METRICS, *quantile.METRICS, *quantile.interval_metrics("80"))
}
DEFAULT_METRICS = ("wape", "bias", "mae", "rmse", "mse", "mape", "rmspe", "smape", "male", "rmsle", "emale", "ermsle")


def find_metric(name: str) -> Metric:
    percent = re.search(r"_([1-9]\d?(\.\d{1,4})?)$", name)
    entries = quantile.interval_metrics(percent[1]) if percent else CATALOGUE.values()
    for metric in entries:
        if metric.name == name.lower():
            return metric
    hint = did_you_mean(name, CATALOGUE) or f" The metrics are: {listed(CATALOGUE)}."
    if "," in name:
        hint = f" Write a list in brackets: [{name}]."
    raise ConfigError(f"There is no metric `{name}`.{hint}")


def find_metrics(names: Iterable[str]) -> list[Metric]:
    return list({metric.name: metric for metric in map(find_metric, names)}.values())


def unmet_levels(metrics: Iterable[Metric], levels: Sequence[float]) -> str | None:
    """Why these metrics cannot be had from these quantile levels, if they cannot."""
    unpaired = [level for level in levels if quantile.rounded(1 - level) not in levels]
    for metric in metrics:
        if metric.probabilistic and not levels:
            return (
                f"`{metric.name}` needs quantile forecasts: name the level column in `columns.quantile`, "
                "or add columns like `<model>-lo-80` and `<model>-hi-80`."
            )
        if not set(metric.levels) <= set(levels):
            return f"`{metric.name}` needs the levels {listed(metric.levels)}, but those scored are {listed(levels)}."
        if metric.needs_paired_levels and unpaired:
            return (
                f"`{metric.name}` needs levels that pair up as q and 1 − q, but {listed(unpaired)} has no partner. "
                "List paired levels in `columns.levels`."
            )
    return None
