"""The figures over the whole input, one row per model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fcerr_spark.config.job import MAX_MODELS, Job
from fcerr_spark.inputs.table import with_columns
from fcerr_spark.metrics.sums import Metric, base_counts, sums_of
from fcerr_spark.scoring.aggregate import Sums
from fcerr_spark.scoring.layout import Layout
from fcerr_spark.scoring.pairs import ACTUAL, MODEL, STEP
from fcerr_spark.scoring.rows import Row, frame_of, rows_of
from fcerr_spark.scoring.survey import COVERED, Survey, Surveyor

N_ACTUALS = "n_actuals"


@dataclass(frozen=True)
class Tally:
    """All that adds up period by period."""

    sums: Sums
    covered: DataFrame | None  # by model
    actual_counts: DataFrame | None  # by step

    @classmethod
    def of(cls, surveyor: Surveyor, survey: Survey, keys: Sequence[str] = ()) -> "Tally":
        counts = None
        if survey.actuals:
            present = surveyor.pairing.observed["actuals"].per_step(survey.actuals).where(F.col(ACTUAL).isNotNull())
            counts = present.groupBy(*{STEP} & set(survey.actuals.keys)).agg(F.count("*").alias(N_ACTUALS))
        return cls(survey.sums, surveyor.covered(survey, keys), counts)


@dataclass(frozen=True)
class Audit:
    rows: list[Row]  # the sums, and the pooled value of each of `metrics`
    metrics: list[Metric]
    model_type: str

    @classmethod
    def of(cls, layout: Layout, tally: Tally) -> "Audit":
        job, overall = layout.job, tally.sums.by([])
        has_weight = bool(job.columns.weight)
        metrics = [
            metric
            for metric in dict.fromkeys(m for group in job.groups.values() for m in job.metrics_of(group))
            if all(total.name in tally.sums.merges for total in sums_of([metric], has_weight))
        ]
        values = tally.sums.finished(metrics, has_weight)
        values |= {"last_time": layout.clock.time(F.col("last_scored_step"))} if job.columns.time else {}
        rows = rows_of(with_columns(overall, values), MAX_MODELS, job.timezone)
        order = {name: position for position, name in enumerate(job.columns.forecast)}
        rows.sort(key=lambda row: (order.get(row[MODEL], 0), str(row[MODEL])))
        if tally.actual_counts is not None and any(row["n_rows"] for row in rows):
            _count_unforecast(job, rows, tally.actual_counts, tally.covered)
        return cls(rows, metrics, overall.schema[MODEL].dataType.simpleString())

    def completed_by(self, other: "Audit") -> "Audit":
        """With the other's further metrics, unless they are of other rows, as beside frozen periods."""
        if [(row[MODEL], row["n"]) for row in self.rows] != [(row[MODEL], row["n"]) for row in other.rows]:
            return self
        rows = [theirs | ours for ours, theirs in zip(self.rows, other.rows, strict=True)]
        return replace(self, rows=rows, metrics=list(dict.fromkeys([*self.metrics, *other.metrics])))

    @property
    def models(self) -> list[str | None]:
        return [row[MODEL] for row in self.rows]

    @property
    def is_unmatched(self) -> bool:
        return not any(row["n_matched"] for row in self.rows)

    @property
    def last_scored_step(self) -> int | None:
        return max((row["last_scored_step"] for row in self.rows if row["n"]), default=None)

    def table(self, spark: SparkSession, layout: Layout, scored_at: datetime) -> DataFrame:
        job = layout.job
        counts = [*(count.name for count in base_counts(bool(job.exclude))), *["n_unforecast"] * bool(job.actuals)]
        numbers = [*counts, "last_scored_step"]
        rows = [
            {MODEL: None if row[MODEL] is None else str(row[MODEL])} | {name: row.get(name) for name in numbers}
            for row in self.rows
        ]
        frame = frame_of(spark, rows, f"struct<{MODEL}: string, {', '.join(f'{name}: bigint' for name in numbers)}>")
        return frame.select(
            F.col(MODEL).cast(self.model_type),
            *counts,
            layout.clock.time(F.col("last_scored_step")).alias("last_time"),
            F.timestamp_seconds(F.lit(int(scored_at.timestamp()))).alias("scored_at"),
        )


def _count_unforecast(job: Job, rows: list[Row], counts: DataFrame, covered: DataFrame | None) -> None:
    if job.columns.time:
        first, final = min(row["first_step"] for row in rows), max(row["final_step"] for row in rows)
        counts = counts.where(F.col(STEP).between(first, final))
    actuals = counts.agg(F.sum(N_ACTUALS)).collect()[0][0] or 0
    by_model = {row[MODEL]: row["n_matched"] for row in rows}
    if covered is not None:
        by_model = {row[0]: row[1] for row in covered.groupBy(MODEL).agg(F.sum(COVERED)).collect()}
    for row in rows:
        row["n_unforecast"] = actuals - (by_model.get(row[MODEL]) or 0)
