"""What to know before acting on the numbers, in plain words."""

from collections.abc import Iterator, Sequence

from fcerr_spark.config.job import Job
from fcerr_spark.exceptions import listed
from fcerr_spark.metrics.sums import Metric, base_counts, counts_of
from fcerr_spark.report.wording import share
from fcerr_spark.scoring.audit import Audit
from fcerr_spark.scoring.pairs import MODEL
from fcerr_spark.scoring.rows import Row

NOTICEABLE = 0.01
_LEFT_OUT = {
    "n_pct": "those whose actual is 0",
    "n_log": "those with no log error",
    "n_scaled": "those whose series has no scale",
    "n_quantile": "those that lack a quantile level",
}


def scores_in(job: Job, audit: Audit) -> list[Row]:
    counts = [count.name for count in (*base_counts(bool(job.exclude)), *counts_of(audit.metrics))]
    names = [MODEL, *counts, "n_unforecast", "last_time", *(metric.name for metric in audit.metrics)]
    return [{name: row[name] for name in names if name in row} for row in audit.rows]


def notes_on(job: Job, audit: Audit) -> list[str]:
    return [*_unmatched_lookups(job, audit.rows), *notes_on_rows(job, audit.rows, audit.metrics)]


def notes_on_rows(job: Job, rows: Sequence[Row], metrics: Sequence[Metric]) -> Iterator[str]:
    """`rows` are per model, over the whole input."""
    if len({(row["n"], row.get("mark") or 0) for row in rows}) > 1:
        counts = listed((f"{row[MODEL]} {row['n']:,}" for row in sorted(rows, key=lambda row: row["n"])), 6)
        way_on = "The comparison uses shared rows." if job.compare else "Add `compare` to judge them on shared rows."
        yield f"The models were scored on different rows ({counts}), so their scores are not like for like. {way_on}"
    made = sum(row["n"] + row["n_missing_forecast"] + row["n_missing_actual"] for row in rows)
    for name, what in (("n_missing_forecast", "are missing"), ("n_missing_actual", "have no actual")):
        if (count := sum(row[name] for row in rows)) > NOTICEABLE * made:
            yield f"{count:,} forecasts ({share(count / made)}) {what}, and were not scored."
    for name, why in _LEFT_OUT.items():
        users = [
            metric.name for metric in metrics if any(total.rows and total.rows.name == name for total in metric.sums)
        ]
        shares = [1 - row[name] / row["n"] for row in rows if row["n"] and name in row]
        if users and max(shares, default=0) > NOTICEABLE:
            most = "up to " * (max(shares) > min(shares)) + share(max(shares))
            yield f"{listed(users)} {'leave' if users[1:] else 'leaves'} out {most} of the pairs: {why}."
    infinite = [f"{row[MODEL]} {row['n_nonpositive']:,}" for row in rows if row.get("n_nonpositive")]
    if infinite and job.log_nonpositive == "infinite":
        yield (
            f"Log metrics are infinite where a forecast is zero or less and the actual is not ({listed(infinite, 8)}). "
            "Set `log_offset: 1`, or leave those pairs out with `log_nonpositive: skip`."
        )
    if crossed := sum(row.get("n_crossed", 0) for row in rows):
        yield f"{crossed:,} forecasts have crossed quantiles; they were scored as given."


def _unmatched_lookups(job: Job, rows: Sequence[Row]) -> Iterator[str]:
    total = sum(row["n_rows"] for row in rows)
    for index in range(len(job.attributes)):
        found = f"n_found_{index}"
        lacking = total - sum(row[found if found in row else "n_rows"] for row in rows)
        if lacking:
            yield f"attributes[{index}] has no row for {share(lacking / total)} of the forecasts, which get nulls."
