"""One HTML file that opens offline, built from a job's result tables."""

import logging
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from pyspark.sql import DataFrame, SparkSession

from fcerr_spark.config.job import MAX_MODELS, Job, comparison_name
from fcerr_spark.config.secrets import redact
from fcerr_spark.exceptions import ConfigError, DataError, FcerrError, listed
from fcerr_spark.report.blocks import Section, short
from fcerr_spark.report.breakdowns import Breakdown
from fcerr_spark.report.overview import Overview
from fcerr_spark.report.wording import shown
from fcerr_spark.scoring.checks import Verdict
from fcerr_spark.scoring.rows import Row, rows_of
from fcerr_spark.storage.destinations import open_results
from fcerr_spark.storage.files import LocalFiles
from fcerr_spark.storage.results import Results
from fcerr_spark.version import __version__

log = logging.getLogger(__name__)
MOST_GROUPS = 12
_MOST_CHECKS = 200


def refuse_target(target: Path) -> None:
    if target.is_dir() or (target.exists() and target.suffix.lower() not in (".html", ".htm")):
        raise ConfigError(f"{target} exists and is not an HTML file, so it is not replaced. Name one like report.html.")


def write_page(spark: SparkSession, job: Job, target: Path) -> None:
    html = render(open_results(spark, job), job)
    try:
        LocalFiles().write(str(target), html.encode())
    except OSError as error:
        raise FcerrError(f"Cannot write the report to {target}: {error.strerror}.") from None
    log.info("The report is at %s", target)


def render(results: Results, job: Job) -> str:
    def rows(table: DataFrame, most: int = MAX_MODELS) -> list[Row]:
        return rows_of(table, most, job.timezone)

    def group_table(name: str) -> DataFrame:
        table, group = results.read(name), job.groups[name]
        if lacking := {*job.without_model(group.by), *(metric.name for metric in job.metrics_of(group))} - {
            *table.columns
        }:
            raise DataError(
                f"{results.place_of(name)} lacks {listed(sorted(lacking))}: the job has changed. Run it again."
            )
        return table

    def overview_of(name: str | None) -> Overview:
        scores = rows(group_table(name)) if name else []
        if not name or not scores:
            return Overview(job, audit, None, [], [], [])
        compared = results.read(comparison_name(name)) if job.compare else None
        comparison = [] if compared is None else rows(compared, MAX_MODELS * len(job.all_metrics))
        return Overview(job, audit, job.groups[name], scores, job.metrics_of(job.groups[name]), comparison)

    audit = rows(results.read("audit"))
    keyless = [name for name, group in job.groups.items() if not job.without_model(group.by)]
    overview = overview_of(next(iter(keyless), None))
    others = [name for name in job.groups if name not in keyless[:1]]
    details: list[Section | None] = []
    for name in others[:MOST_GROUPS]:
        if name in keyless:
            details.append(overview_of(name).scoreboard(title=short(name)))
        else:
            group = job.groups[name]
            details.append(Breakdown(overview, name, group, group_table(name), job.metrics_of(group)).section())
    sections = [overview.scoreboard(), overview.against_baseline(), overview.completeness(), *details]
    sections += [overview.coverage(), overview.logs()]
    verdicts = [Verdict(**row) for row in rows(results.read("checks"), _MOST_CHECKS)] if job.checks else []

    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("page.html").render(
        name=job.file.stem if job.file.stem != "job" else job.file.parent.name,
        scored_at=f"{shown(audit[0]['scored_at'])} {job.timezone}",
        overview=overview,
        failed=[(verdict.severity, redact(str(verdict), job.secrets)) for verdict in verdicts if not verdict.passed],
        passed=sum(verdict.passed for verdict in verdicts),
        sections=filter(None, sections),
        left_out=listed(others[MOST_GROUPS:]),
        metrics=job.all_metrics,
        version=__version__,
    )
