"""What Spark is asked to do, as its own records have it."""

import re
from contextlib import contextmanager
from datetime import date, timedelta
from types import SimpleNamespace

import pytest

from fcerr_spark.metrics.catalogue import CATALOGUE
from tests.project import KEYED

DAYS, SERIES = 60, 50
JOB = KEYED + "forecasts: {path: t}\nfrequency: day\n"


@contextmanager
def recorded(spark):
    """The plans, the number of jobs, and the number of files that each scan of a source opened."""
    context, store = spark.sparkContext._jsc.sc(), spark._jsparkSession.sharedState().statusStore()

    def executions():
        context.listenerBus().waitUntilEmpty()
        return list(
            spark._jvm.scala.jdk.CollectionConverters.SeqHasAsJava(
                store.executionsList(max(store.executionsCount() - 60, 0), 60)
            ).asJava()
        )

    first, record = (
        max((e.executionId() for e in executions()), default=-1),
        SimpleNamespace(plans="", jobs=0, files={}),
    )
    yield record
    for execution in (e for e in executions() if e.executionId() > first):
        record.plans += execution.physicalPlanDescription()
        record.jobs += execution.jobs().size()
        values = store.executionMetrics(execution.executionId())
        for scan in re.findall(r"number of files read,(\d+),", execution.metrics().toString()):
            if found := re.search(rf"\b{scan} -> (\d+)", values.toString()):
                record.files[scan] = max(int(found[1]), record.files.get(scan, 0))


@pytest.fixture
def daily(project):
    for day in range(DAYS):
        rows = [
            {"s": s, "y": 10.0 + day % 3, "f": 9.0, "g": 12.0, "f-lo-80": 8.0, "f-hi-80": 11.0} for s in range(SERIES)
        ]
        project.write(f"t/t={date(2026, 1, 1) + timedelta(days=day)}/0.parquet", rows)
    return project


def test_more_metrics_and_groups_add_no_scan(daily, spark):
    with recorded(spark) as few:
        daily.run(JOB + "metrics: [mae]")
    point = [name for name, metric in CATALOGUE.items() if not metric.scaled and not metric.probabilistic]
    with recorded(spark) as many:
        daily.run(JOB + f"metrics: {point}\ngroups: {{a: [], b: [s], c: [week], d: [s, month]}}")
    assert list(few.files.values()) == list(many.files.values()) == [DAYS]


def test_a_small_run_takes_few_jobs(daily, spark):
    with recorded(spark) as run:
        daily.run(JOB)
    assert 0 < run.jobs <= 6


@pytest.mark.parametrize(("steps", "scans"), [(600, 2), (3000, 3)])
def test_a_long_history_has_its_keys_checked_in_the_one_pass(project, spark, generated_code, steps, scans):
    """One scan finds the span. Beyond 2,048 steps, the keys get a scan of their own."""
    rows = [{"s": s, "t": t, "y": 2.0, "f": 3.0} for s in range(2) for t in range(-70, steps - 70)]
    project.write("t/0.parquet", rows)
    with recorded(spark) as run:
        project.run(KEYED + "forecasts: {path: t}\ngroups: {by_series: [s]}")
    assert len(run.files) == scans
    project.expect("by_series", {"s": 0, "n": steps}, {"s": 1, "n": steps})
    for repeated in (-70, 300, steps - 71):
        project.write("t/1.parquet", [{"s": 1, "t": repeated, "y": 2.0, "f": 3.0}])
        project.refuses(None, "repeats a key", f"s=1, t={repeated},")


def test_stored_groups_by_series_and_by_month_share_a_pass(daily, spark):
    with recorded(spark) as run:
        daily.run(JOB + "state: {path: state}\ngroups: {by_series: [s], monthly: [month]}")
    assert "explode" not in run.plans
    daily.expect("monthly", *({"n": days * SERIES} for days in (31, 28, 1)))


def test_a_where_on_a_partition_column_prunes_files(daily, spark):
    with recorded(spark) as run:
        result = daily.run(KEYED + "forecasts: {path: t, where: \"t >= '2026-02-27'\"}")
    assert list(run.files.values()) == [3]
    assert result.sources["forecasts"].removed_by_where == (DAYS - 3) * SERIES


def test_a_nightly_run_opens_only_its_period_and_its_window(daily, spark):
    daily.run(JOB + "state: {path: state, period: week}\ngroups: {overall: [], recent: {last: 5, previous: 5}}")
    daily.write("t/t=2026-03-02/0.parquet", [{"s": 0, "y": 1.0, "f": 1.0, "g": 1.0, "f-lo-80": 1.0, "f-hi-80": 1.0}])
    with recorded(spark) as run:
        daily.run()
    assert max(run.files.values()) == 10


def test_a_new_day_is_added_to_its_period_without_the_days_before(daily, spark):
    daily.run(JOB + "state: {path: state, period: year}")
    daily.write("t/t=2026-03-02/0.parquet", [{"s": 0, "y": 1.0, "f": 1.0, "g": 1.0, "f-lo-80": 1.0, "f-hi-80": 1.0}])
    with recorded(spark) as run:
        daily.run()
    assert max(run.files.values()) <= 2  # the stored sums may lie in two files
    assert "Exchange" not in run.plans


def test_with_state_a_window_prunes_a_table_that_is_partitioned_by_cutoff(project, spark):
    for cutoff in range(20):
        project.write(f"t/c={cutoff}/0.parquet", {"t": [cutoff + 1, cutoff + 2], "y": [1.0, 1.0], "f": [2.0, 4.0]})
    job = "forecasts: {path: t}\ncolumns: {time: t, cutoff: c, forecast: f, actual: y}\nstate: {path: state}\n"
    project.run(job + "groups: {recent: {last: 3}}")
    with recorded(spark) as run:
        project.run()
    assert max(run.files.values()) == 3
    project.expect("recent", {"window_end": 21, "n": 5, "mae": 2.2})


def test_a_window_prunes_a_catalog_table_that_is_partitioned_by_time(daily, spark):
    spark.read.parquet(str(daily.folder / "t")).write.partitionBy("t").saveAsTable("daily_forecasts")
    try:
        with recorded(spark) as run:
            daily.run(JOB.replace("path: t", "table: daily_forecasts") + "groups: {recent: {last: 5}}")
    finally:
        spark.sql("DROP TABLE daily_forecasts")
    assert sorted(run.files.values())[0] == 5


def test_no_python_runs_on_the_executors(daily, spark):
    job = (
        JOB.replace("forecast: f", "forecast: [f, g]").replace("path: t", "path: t/*=2026-02-*")
        + "history: {path: t}\nseason: 1\nmetrics: [mase, wis]\n"
    )
    with recorded(spark) as run:
        daily.run(
            job
            + "compare: {baseline: naive}\nchecks: [{table: audit, expect: n > 0}]\noutput: {path: out, errors: true}"
        )
    assert "Window" in run.plans
    assert not re.search("EvalPython|InPandas|InArrow|ExistingRDD|PythonUDF", run.plans)
