import random
from datetime import date, timedelta

import pytest

from fcerr_spark import ConfigError
from fcerr_spark.incremental.periods import Periods, Window
from fcerr_spark.inputs.clock import Clock
from tests.incremental.nightly import FEBRUARY, JANUARY, NIGHTLY, SOURCES, assert_like_a_run_without_state, put
from tests.project import KEYED, TWO_TABLES, assert_rows


@pytest.mark.portable
def test_only_what_changed_is_rescored(two_months, monkeypatch):
    project = two_months
    put(project, "a", "2026-01-30", "late", b=16)
    assert project.run().rescored == {JANUARY: "input changed"}
    project.expect("overall", {"n": 3, "n_missing_actual": 1, "mae": 4.0})
    monkeypatch.delattr("fcerr_spark.runner.open_source")
    assert project.run().rescored == {}
    project.expect("audit", {"n": 3, "n_unforecast": 0, "last_time": "2026-02-02"})


def test_a_window_leaves_other_periods_for_the_next_plain_run(two_months):
    project = two_months
    put(project, "f", "2026-01-30", a=7, b=10)
    put(project, "f", "2026-02-02", a=21, b=10)
    assert list(project.run(start="2026-01-15", end=date(2026, 2, 1)).rescored) == [JANUARY]
    project.expect("overall", {"mae": 4.0})
    assert list(project.run().rescored) == [FEBRUARY]
    project.expect("overall", {"mae": 7.0})
    assert [len(list((project.folder / "state" / part).iterdir())) for part in ("commits", "sums")] == [2, 2]


def test_the_order_of_derived_columns_is_a_setting_too(project):
    def job(derive, freeze=""):
        return f"forecasts: {{path: t.csv, derive: {{{derive}}}}}\n{KEYED}state: {{path: state{freeze}}}"

    actual_first, forecast_first = "y: y * 2, f: f + y", "f: f + y, y: y * 2"
    project.csv(t="s,t,y,f a,1,10,1 a,2,10,1")
    for derive, window, mae in ((actual_first, {}, 1.0), (forecast_first, {}, 9.0), (actual_first, {"start": 2}, 1.0)):
        project.run(job(derive), **window)
        project.expect("overall", {"mae": mae})
    project.refuses(job(forecast_first, ", freeze_before: 2"), "frozen", error=ConfigError)


def test_a_spark_setting_of_the_job_rescores_unless_it_is_for_speed_alone(two_months):
    assert two_months.run(NIGHTLY + "spark: {spark.sql.shuffle.partitions: 3, spark.driver.memory: 2g}").rescored == {}
    legacy = NIGHTLY + "spark: {spark.sql.legacy.timeParserPolicy: LEGACY}"
    assert set(two_months.run(legacy).rescored) == {JANUARY, FEBRUARY}


def test_the_summary_has_the_metrics_of_tables_that_are_not_stored(project):
    project.csv(f="s,t,f a,2026-02-01,20", a="s,t,y a,2026-01-30,10 a,2026-01-31,12 a,2026-02-01,14")
    job = f"{TWO_TABLES}{KEYED}frequency: day\nseason: 1\nmetrics: [mae, mase]\nstate: {{path: state}}"
    for _ in range(2):
        result = project.run(job)
        assert_rows(result.scores, [{"n": 1, "n_scaled": 1, "mae": 6.0, "mase": 3.0}])
        assert result.previews == {}


def test_an_option_from_the_environment_is_a_setting_like_any_other(project, monkeypatch):
    job = KEYED + 'forecasts: {path: t.csv, options: {nullValue: "${env.GAP}"}}\nstate: {path: state}'
    project.csv(t="s,t,y,f a,1,10,9999 a,2,10,-999")
    for gap, bias in (("9999", -1009.0), ("-999", 9989.0)):
        monkeypatch.setenv("GAP", gap)
        project.run(job)
        project.expect("overall", {"n": 1, "bias": bias})


@pytest.mark.parametrize("groups", ["{overall: []}", "{overall: {last: 400}}"])
def test_times_in_a_spelling_that_the_first_rows_lack_count_every_night(project, groups):
    project.write("t/a.csv", "s,t,y,f\n" + "".join(f"{s},2025-12-01,10,10\n" for s in range(2100)))
    project.write("t/b.csv", "s,t,y,f\n0,2026/01/20,10,14\n")
    project.run(f"forecasts: {{path: t}}\nfrequency: day\n{KEYED}groups: {groups}\nstate: {{path: state}}")
    project.write("t/c.csv", "s,t,y,f\n0,2026-01-10,10,12\n")
    for _ in range(2):
        project.run()
        project.expect("overall", {"n": 2102, "mae": 6 / 2102})


def test_sales_in_such_a_spelling_still_close_the_steps_before_them(project):
    project.write("a/a.csv", "s,t,y\n" + "".join(f"{s},2026-01-05,1\n" for s in range(2100)))
    project.write("a/b.csv", "s,t,y\n0,2026/03/02,1\n")
    project.write("f/a.csv", "s,t,f\n0,2026-01-05,1\n0,2026-02-10,4\n")
    job = NIGHTLY.replace("path: a", "path: a, absent: zero")
    project.run(job)
    project.run(job, start=FEBRUARY, end="2026-03-01")
    project.expect("overall", {"n": 2, "mae": 2.0})


def test_a_window_reaches_the_period_in_which_its_first_step_starts():
    months = Periods(Clock("date", "week", "UTC"), "month")
    window = Window(date(2026, 2, 1), date(2026, 3, 1))  # the 1st is a Sunday
    assert [months.touches(period, window) for period in ("2025-12-01", JANUARY, FEBRUARY, "2026-03-01")] == [
        0,
        1,
        1,
        0,
    ]


def test_sql_that_may_change_by_itself_rescores_everything(two_months):
    two_months.run(NIGHTLY + "exclude: t > current_date()")
    assert set(two_months.run().rescored) == {JANUARY, FEBRUARY}


def test_new_sales_close_a_step_in_a_period_whose_files_did_not_change(project):
    put(project, "f", "2026-01-30", a=4)
    put(project, "f", "2026-01-31", a=6)
    put(project, "a", "2026-01-30", a=4)
    project.run(NIGHTLY.replace("path: a", "path: a, sum: true, absent: zero"))
    project.expect("overall", {"n": 1, "mae": 0.0})
    put(project, "a", "2026-02-01", a=1)
    project.run()
    project.expect("overall", {"n": 2, "mae": 3.0})


EDITS = [
    "metrics: [mae]\ngroups: {overall: [], g: [region, week]}",
    "metrics: [wape, emale]\ngroups: {overall: {average: series}, g: [horizon]}",
    "metrics: [mae]\ngroups: {overall: [], g: {by: [s], last: 9}}\nexclude: s = 'b'",
]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
def test_any_history_of_changes_gives_what_one_run_without_state_gives(project, seed):
    """Forecasts are partitioned by cutoff, so that a file can hold two periods."""
    rng, start, cutoffs, edit = random.Random(seed), date(2026, 1, 20), [], EDITS[0]

    def forecast(cutoff):
        rows = [{"s": s, "t": cutoff + timedelta(days=h), "f": rng.uniform(5, 15)} for s in "abc" for h in range(1, 9)]
        project.write(f"f/c={cutoff}/0.parquet", rows)

    def sell(cutoff):
        for h in (rng.randrange(1, 6), 7):
            s = rng.choice("abcd")
            put(project, "a", cutoff + timedelta(days=h), s, **{s: rng.uniform(5, 15)})

    def regroup(_):
        project.csv(s="s,region " + " ".join(f"{s},{rng.choice('NS')}" for s in "abc"))

    regroup(None)
    for turn in range(5):
        if not turn or rng.random() < 0.7:
            cutoffs.append(start + timedelta(days=6 * len(cutoffs)))
            forecast(cutoffs[-1])
            put(project, "a", cutoffs[-1] + timedelta(days=1), "a", a=10)
        rng.choice([forecast, sell, sell, regroup])(rng.choice(cutoffs))
        edit = rng.choice(EDITS) if rng.random() < 0.3 else edit
        job = f"{SOURCES}{KEYED.replace('time: t', 'time: t, cutoff: c')}attributes: [{{path: s.csv}}]\n{edit}\n"
        project.run(job + f"state: {{path: state, period: {('week', 'month')[seed % 2]}}}")
        if seed or turn == 4:
            assert_like_a_run_without_state(project, job, ["overall", "g", "audit"])
