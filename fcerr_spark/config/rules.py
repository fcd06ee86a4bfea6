"""Combinations of keys that have no meaning, each with its reason."""

import re
from collections import Counter
from collections.abc import Iterator

from fcerr_spark.config.document import Place, Problem
from fcerr_spark.config.job import NAIVE_BASELINES, Actuals, Group, Job, Source, comparison_name
from fcerr_spark.exceptions import did_you_mean, listed
from fcerr_spark.metrics.catalogue import find_metrics, unmet_levels
from fcerr_spark.metrics.sums import Metric, base_counts, sums_of

_RESERVED_TABLES = ("audit", "errors", "checks")
_COMPARISON_COLUMNS = ("metric", "n_skipped", "value", "baseline_value", "ratio", "win_rate", "p_value")
_ERROR_COLUMNS = ("model", "forecast", "actual", "re", "pe", "spe", "le")


def broken_rules(job: Job) -> Iterator[Problem]:
    for name, source in job.sources.items():
        place = tuple(int(part) if part.isdigit() else part for part in re.findall(r"\w+", name))
        yield from _source(job, place, source)
    yield from _columns(job)
    for name, group in job.groups.items():
        yield from _group_name(job, name)
        yield from _group(job, ("groups", name), group)
        yield from _metrics(job, ("groups", name, "metrics") if group.metrics else ("metrics",), job.metrics_of(group))
    yield from _compare(job)
    yield from _output(job)
    for index, check in enumerate(job.checks):
        tables = [name for name in job.table_names if name != "checks"]
        if check.table not in tables:
            hint = did_you_mean(check.table, tables) or f" The tables are: {listed(tables)}."
            yield ("checks", index, "table"), f"This job writes no table `{check.table}`.{hint}"
    if not job.columns.time:
        for key in ("frequency", "state", "history"):
            if getattr(job, key):
                yield (key,), "This needs `columns.time`."


def _source(job: Job, place: Place, source: Source) -> Iterator[Problem]:
    given = [key for key in ("path", "table", "query") if getattr(source, key)]
    if source.format == "jdbc":
        options = {key.lower() for key in source.options}
        if "url" not in options:
            yield place, "A JDBC source needs `url` in its `options`."
        if source.path or len(given) + len(options & {"dbtable", "query"}) != 1:
            yield place, "A JDBC source needs exactly one of `table`, `query`, `options.dbtable` and `options.query`."
    elif len(given) != 1:
        yield place, "Give exactly one of `path`, `table` and `query`, or `format: jdbc`."
    for name, count in Counter(source.rename.values()).items():
        if count > 1:
            yield (*place, "rename"), f"Two columns are renamed to `{name}`."
    if isinstance(source, Actuals) and (source.sum or source.absent == "zero") and not job.columns.time:
        yield place, "`sum` and `absent` need `columns.time`."


def _columns(job: Job) -> Iterator[Problem]:
    columns = job.columns
    if len(columns.forecast) > 1:
        for key in ("model", "quantile"):
            if getattr(columns, key):
                yield ("columns", key), "This goes with one `forecast` column; a list has one column per model."
    if columns.cutoff and not columns.time:
        yield ("columns", "cutoff"), "This needs `columns.time`."
    if not (columns.time or columns.series):
        for key, used in (("actuals", job.actuals), ("attributes", job.attributes)):
            if used:
                yield (key,), "There is nothing to join on: give `columns.series`, `columns.time` or both."
        if columns.quantile:
            yield ("columns", "quantile"), "Levels are gathered by key: give `columns.series`, `columns.time` or both."
    keys = [*columns.series, *columns.times]
    values = [*columns.forecast, *([] if job.actuals else [columns.actual])]
    for name, count in Counter([*keys, *values, *filter(None, [columns.model, columns.quantile])]).items():
        if count > 1:
            yield ("columns",), f"`{name}` is named twice; a column has one role."
    for name in keys:
        if job.output.errors and name.lower() in _ERROR_COLUMNS:
            yield ("output", "errors"), f"`errors` has a column `{name}` of its own. Use `rename` on the source."


def _group_name(job: Job, name: str) -> Iterator[Problem]:
    place = ("groups", name)
    others = [other for other in job.groups if other != name]
    taken = [*_RESERVED_TABLES, *others, *(comparison_name(other) for other in others if job.compare)]
    if name.lower() in {table.lower() for table in taken}:
        yield place, "Another result table has this name; choose another."
    elif job.output.table and not re.fullmatch(r"[A-Za-z0-9]\w*", name, re.ASCII):
        yield place, "This becomes part of a table's name: use letters, digits and `_`."
    elif not re.fullmatch(r"[^\W_]([\w .-]{0,98}\w)?", name):
        yield place, "This becomes a folder's name: use letters, digits, `_` and `-`, and start with a letter or digit."


def _group(job: Job, place: Place, group: Group) -> Iterator[Problem]:
    metrics = job.metrics_of(group)
    sums = [*base_counts(has_exclude=True), *sums_of(metrics, has_weight=True)]
    taken = {"model", "n_series", "n_totals", "window_end", *(total.name for total in sums)}
    taken |= {metric.name + ending for metric in metrics for ending in ("", "_previous")}
    for name in job.without_model(group.by):
        if name.lower() in taken or (job.compare and name.lower() in _COMPARISON_COLUMNS):
            yield place, f"Result tables have a column `{name}` of their own. Leave it out, or `rename` the input's."
        if group.sum_to is not None and name not in group.sum_to:
            yield (*place, "sum_to"), f"`by` must be a subset of `sum_to`, which lacks `{name}`."
    if job.columns.quantile in (*group.by, *(group.sum_to or [])):
        yield place, "A forecast is scored over all its levels. To score one level, list it alone in `columns.levels`."
    if group.average == "series" and not job.columns.series:
        yield (*place, "average"), "Averaging over series needs `columns.series`."
    if group.last and not job.columns.time:
        yield (*place, "last"), "This needs `columns.time`."
    if group.previous and not group.last:
        yield (*place, "previous"), "This needs `last`: it is the stretch before that one."
    if group.sum_to is not None:
        compared = find_metrics(job.compare.metrics if job.compare else [])
        for metric in (metric for metric in (*metrics, *compared) if metric.scaled or metric.probabilistic):
            reason = "totals have no history to scale by" if metric.scaled else "quantiles do not add up"
            problem = f"`{metric.name}` cannot be taken over totals: {reason}."
            if metric in metrics:
                yield (*place, "sum_to"), f"{problem} Give this group `metrics` of its own."
            else:
                cure = "Every group is compared, so drop it here, or move groups with `sum_to` to another job."
                yield ("compare", "metrics"), f"{problem} {cure}"


def _metrics(job: Job, place: Place, metrics: list[Metric]) -> Iterator[Problem]:
    for metric in metrics:
        if metric.scaled:
            yield from _needs_history(job, place, metric.name, seasonal=True)
            break
    if job.columns.levels and (reason := unmet_levels(metrics, job.columns.levels)):
        yield place, reason


def _needs_history(job: Job, place: Place, name: str, seasonal: bool) -> Iterator[Problem]:
    if not job.columns.time:
        yield place, f"`{name}` needs `columns.time`."
    if not (job.history or job.actuals):
        yield place, f"`{name}` needs past actuals: add a `history` source."
    if seasonal and not job.season:
        yield place, f"`{name}` needs `season`, which is never guessed: 7 for a weekly pattern in days, 1 for none."


def _compare(job: Job) -> Iterator[Problem]:
    if not job.compare:
        return
    metrics, baseline, columns = find_metrics(job.compare.metrics), job.compare.baseline, job.columns
    yield from _metrics(job, ("compare", "metrics"), metrics)
    for metric in metrics:
        if metric.best != "lowest":
            yield ("compare", "metrics"), f"A comparison needs metrics for which lower is better, not `{metric.name}`."
    place = ("compare", "baseline")
    if columns.model:
        # Whether the baseline is one of the models shows only in the data.
        if not columns.time and not columns.series:
            yield place, "Models are matched by key: give `columns.series`, `columns.time` or both."
    elif baseline not in columns.forecast:
        yield from ((place, reason) for reason in baseline_problems(job, columns.forecast))
    elif len(columns.forecast) == 1:
        yield place, f"`{baseline}` is the only model, so there is nothing to compare with it."


def baseline_problems(job: Job, models: list[str]) -> list[str]:
    """What stands against a baseline that is none of the models."""
    assert job.compare
    baseline = job.compare.baseline
    if baseline not in NAIVE_BASELINES:
        choices = list(dict.fromkeys([*models, *NAIVE_BASELINES]))
        return [f"There is no model `{baseline}`.{did_you_mean(baseline, choices)} Choose from: {listed(choices)}."]
    reasons = [reason for _, reason in _needs_history(job, (), baseline, seasonal=baseline == "seasonal_naive")]
    probabilistic = [metric.name for metric in find_metrics(job.compare.metrics) if metric.probabilistic]
    return reasons + [f"`{baseline}` has no quantiles, so it has no `{name}`." for name in probabilistic]


def _output(job: Job) -> Iterator[Problem]:
    output = job.output
    if bool(output.path) == bool(output.table):
        yield ("output",), "Give exactly one of `path` and `table`."
    elif output.table and not re.fullmatch(r"\w+(\.\w+){0,2}", output.table, re.ASCII):
        yield ("output", "table"), "Write it as `db.prefix`, with letters, digits and `_`."
    if output.format == "jdbc" and not (output.table and "url" in {key.lower() for key in output.options}):
        yield ("output",), "JDBC output needs `table`, and `url` in its `options`."
