"""The job's checks on its result tables."""

import re
from contextlib import suppress
from dataclasses import dataclass

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fcerr_spark.config.job import Check
from fcerr_spark.errors import literal_column
from fcerr_spark.exceptions import ConfigError, DataError
from fcerr_spark.inputs.sql import blamed_on, names_in
from fcerr_spark.inputs.table import match_name
from fcerr_spark.scoring.pairs import MODEL
from fcerr_spark.scoring.rows import Row, described, frame_of, rows_of

OFFENDERS = 5
_COLUMNS = {"table": "string", "expect": "string", "where": "string", "severity": "string", "passed": "boolean"}
_COLUMNS |= dict.fromkeys(("n_judged", "n_skipped", "n_failed"), "bigint") | {"worst": "string"}


@dataclass(frozen=True)
class Verdict:
    table: str
    expect: str
    where: str | None
    severity: str
    passed: bool
    n_judged: int
    n_skipped: int
    n_failed: int
    worst: str  # the worst offenders, a line each

    def __str__(self) -> str:
        if not self.n_judged:
            return f"{self.table}: no row to judge for `{self.expect}`" + f" where `{self.where}`" * bool(self.where)
        if self.passed:
            return f"{self.table}: all {self.n_judged:,} rows meet `{self.expect}`"
        head = f"{self.table}: {self.n_failed:,} of {self.n_judged:,} rows fail `{self.expect}`"
        return "\n  ".join([head, *(self.worst or "").splitlines()])


def judge(number: int, check: Check, table: DataFrame, zone: str) -> Verdict:
    is_judged, is_met = (
        F.expr(f"coalesce(({sql}\n) AND true, false)") for sql in (check.where or "true", check.expect)
    )
    try:
        with blamed_on(f"checks[{number}]", " / ".join(filter(None, [check.expect, check.where])), table.columns):
            counts = table.agg(F.count("*"), F.count_if(is_judged), F.count_if(is_judged & ~is_met))
            total, judged, failed = counts.collect()[0]
    except DataError as error:  # a result table's columns follow from the job file alone
        raise ConfigError(str(error)) from None
    worst = "\n".join(map(described, _worst(table.where(is_judged & ~is_met), check.expect, zone) if failed else []))
    passed = judged > 0 and not failed
    return Verdict(
        check.table, check.expect, check.where, check.severity, passed, judged, total - judged, failed, worst
    )


def _worst(failed: DataFrame, expect: str, zone: str) -> list[Row]:
    """Those that miss by most, where the check is one comparison of numbers."""
    columns = failed.columns
    keys = columns[: max(columns.index(name) for name in (MODEL, "metric") if name in columns) + 1]
    shown = dict.fromkeys([*keys, *(match for name in names_in(expect) for match in match_name(name, columns))])
    sides = re.split(r"(<=|>=|<|>|==?)", expect)
    if len(sides) == 3:
        with suppress(AnalysisException, ParseException):
            ordered = failed.orderBy(F.abs(F.expr(f"({sides[0]}) - ({sides[2]}\n)")).desc_nulls_last())
            return rows_of(ordered.select(*map(literal_column, shown)), OFFENDERS, zone)
    return rows_of(failed.select(*map(literal_column, shown)), OFFENDERS, zone)


def checks_table(spark: SparkSession, verdicts: list[Verdict]) -> DataFrame:
    schema = ", ".join(f"`{name}`: {kind}" for name, kind in _COLUMNS.items())
    rows = [{name: getattr(verdict, name) for name in _COLUMNS} for verdict in verdicts]
    return frame_of(spark, rows, f"struct<{schema}>")
