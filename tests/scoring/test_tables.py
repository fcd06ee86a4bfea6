import pytest

from fcerr_spark import CheckFailed, ConfigError
from tests.project import KEYED

pytestmark = pytest.mark.portable


def test_averaging_weighs_each_series_by_its_mean_weight(project):
    project.csv(t="s,t,w,y,f a,1,1,10,11 a,2,3,10,15 b,1,6,100,110 c,1,5,0,1 d,1,1,,1")
    project.run("columns: {series: [s], time: t, weight: w, forecast: f, actual: y}\ngroups: {g: {average: series}}")
    # a: wape 16/40 and weight 2; b: 0.1 and 6; c has no wape, but a mae of 1 and weight 5
    project.expect("g", {"n": 4, "n_missing_actual": 1, "n_series": 3, "wape": 1.4 / 8, "mae": (8 + 60 + 5) / 13})


def test_totals_keep_cutoffs_apart_unless_the_horizon_is_listed(project):
    project.csv(t="s,c,t,w,y,f a,0,1,2,10,13 b,0,1,1,10,6 a,1,2,1,10,7 b,1,2,1,10,")
    project.run("""columns: {series: [s], time: t, cutoff: c, weight: w, forecast: f, actual: y}
metrics: [mae]
groups:
  apart: {sum_to: []}
  together: {by: [horizon], sum_to: [horizon]}
  per_series: {sum_to: [s, horizon], average: series}""")
    project.expect("apart", {"n": 3, "n_missing_forecast": 1, "n_totals": 2, "mae": 2.5})
    project.expect("together", {"horizon": 1, "n": 3, "n_totals": 1, "mae": 1.0})
    project.expect("per_series", {"n": 3, "n_series": 2, "mae": 3.5})


def test_windows_end_at_the_newest_complete_pair(project):
    project.csv(t="s,t,y,f a,1,10,90 a,2,10,11 a,3,10,13 a,5,10,15 a,6,,1 gone,3,10,12 new,4,10,9")
    project.run(KEYED + "metrics: [mae]\ngroups: {recent: {by: [s], last: 2, previous: 2}, one: {last: 1}}")
    project.expect(
        "recent",
        {"s": "a", "window_end": 5, "n": 1, "n_missing_actual": 0, "mae": 5.0, "mae_previous": 2.0},
        {"s": "gone", "n": 0, "mae": None, "mae_previous": 2.0},
        {"s": "new", "n": 1, "mae": 1.0, "mae_previous": None},
    )
    project.expect("one", {"n": 1, "mae": 5.0})


def test_checks_fail_the_job_after_its_results_are_written(project):
    project.csv(t="s,t,y,f ok,1,10,10 bad,1,10,13 worst,1,10,19 dead,1,10, skipped,1,10,99")
    job = f"""{KEYED}groups: {{g: [s]}}
checks:
  - {{table: g, expect: mae < 1, where: "s != 'skipped'", severity: SEVERITY}}
  - {{table: audit, expect: n > 0}}
  - {{table: g, expect: n > 0, where: n > 5, severity: warn}}"""
    message = project.refuses(job.replace("SEVERITY", "error"), "3 of 4", error=CheckFailed)
    assert message.index("s=worst") < message.index("s=bad") < message.index("s=dead")
    project.expect(
        "checks",
        {"table": "g", "passed": False, "n_judged": 4, "n_skipped": 1, "n_failed": 3},
        {"table": "audit", "passed": True, "n_judged": 1},
        {"passed": False, "n_judged": 0, "n_skipped": 5},
    )
    assert [check.passed for check in project.run(job.replace("SEVERITY", "warn")).checks] == [False, True, False]


def test_a_mistyped_check_replaces_nothing(project):
    project.csv(t="y,f 10,8").refuses(
        "checks: [{table: overall, expect: wpe < 1}]", "checks[0]", "`wape`", error=ConfigError
    )
    assert not (project.folder / "out/overall").exists()
