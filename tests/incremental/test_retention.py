"""Stored sums outlive the rows that they were made from."""

import shutil

import pytest

from fcerr_spark import ConfigError
from tests.incremental.nightly import FEBRUARY, FROZEN, JANUARY, NIGHTLY, put
from tests.project import KEYED, assert_rows, setting


def test_history_shrinks_only_when_told_to(two_months):
    project = two_months
    shutil.rmtree(project.folder / "a/t=2026-01-30")
    project.refuses(None, JANUARY, "actuals", "freeze_before", "--full-refresh")
    project.run(FROZEN, full_refresh=True)
    project.expect("overall", {"n": 2, "mae": 3.0})
    project.refuses(FROZEN.replace("[mae]", "[mse]"), "frozen", error=ConfigError)
    project.refuses(NIGHTLY.replace("path: state", "path: state, period: year"), JANUARY)
    project.run(NIGHTLY, start=JANUARY, end="2026-01-02")
    project.expect("overall", {"n": 1, "mae": 5.0})


def test_frozen_identifiers_stay_as_written_when_the_rest_become_numbers(project):
    job = "forecasts: {path: f}\n" + KEYED + "groups: {g: [s]}\nstate: {path: state, freeze_before: 2}"
    project.write("f/s=007/0.parquet", {"t": [1], "y": [10], "f": [8]})
    project.write("f/s=7/0.parquet", {"t": [2], "y": [10], "f": [5]})
    project.run(job)
    shutil.rmtree(project.folder / "f/s=007")
    project.run()
    project.expect("g", {"s": "007", "mae": 2.0}, {"s": "7", "mae": 5.0})


def test_a_lookup_may_come_into_use_and_out_of_it_beside_kept_periods(two_months):
    project, job = two_months.csv(s="s,region a,N b,S"), FROZEN + "attributes: [{path: s.csv}]\n"
    shutil.rmtree(project.folder / "state")
    edits = ["{overall: [], g: [region]}", "{overall: []}", "{overall: [], g: {by: [region], last: 7}}"]
    for forecast, groups in zip((15, 17, 19), edits, strict=True):
        put(project, "f", "2026-02-02", a=forecast, b=10)
        project.run(f"{job}groups: {groups}")
        project.expect("overall", {"n": 2, "mae": (1 + forecast - 10) / 2})


def test_rows_that_an_edit_moves_to_another_period_are_no_loss(project):
    project.write("t/a.csv", "s,t,y,f\na,2026-01-31T12:00:00Z,10,11\n")
    project.write("t/b.csv", "s,t,y,f\na,2026-01-31T20:00:00Z,10,13\n")
    job = f"forecasts: {{path: t}}\n{KEYED}frequency: hour\ngroups: {{g: [month]}}\nstate: {{path: state}}\n"
    project.run(job)
    project.run(job + "timezone: Asia/Tokyo")
    project.expect("g", {"month": JANUARY, "mae": 1.0}, {"month": FEBRUARY, "mae": 3.0})
    project.refuses(job.replace("path: t", "path: t, where: f < 12"), "erase history", FEBRUARY)
    (project.folder / "t/b.csv").rename(project.folder / "t/c.csv").write_text("s,t,y,f\na,2026-03-05T12:00:00Z,1,1\n")
    project.refuses(job, "erase history", FEBRUARY)


def test_rows_that_move_into_a_frozen_period_are_a_loss(project):
    project.csv(t="s,at,y,f a,2026-01-30T12:00:00Z,10,11 a,2026-02-01T02:00:00Z,10,13")
    source = "forecasts: {path: t.csv, derive: {t: 'to_date(timestamp(string(at)))'}}\n"
    with setting(project.spark, "spark.sql.session.timeZone", "UTC"):
        project.run(source + KEYED + "state: {path: state, freeze_before: 2026-02-01}")
    with setting(project.spark, "spark.sql.session.timeZone", "America/Los_Angeles"):
        project.refuses(None, "erase history", FEBRUARY)


FULL = "metrics: [mae, mse]\ngroups: {overall: [], g: [s]}"
_FROZEN, _UNFROZEN = (job.replace("metrics: [mae]\n", "") for job in (FROZEN, NIGHTLY))


@pytest.fixture
def expired(two_months):
    """January's sums are all that is left of it."""
    two_months.run(_UNFROZEN + FULL)
    for source in "fa":
        shutil.rmtree(two_months.folder / source / "t=2026-01-30")
    return two_months


@pytest.mark.parametrize("fewer", ["metrics: [mae, mse]", FULL.replace(", mse", "")])
def test_frozen_sums_outlast_an_edit_that_has_no_use_for_them(expired, fewer):
    def snapshots():
        return len(list((expired.folder / "state/sums").iterdir()))

    for forecast in (11, 12, 13):
        put(expired, "f", "2026-02-02", a=forecast, b=10)
        expired.run(_FROZEN + fewer)
    put(expired, "f", "2026-02-02", a=13, b=10)
    expired.run(_UNFROZEN + fewer, start=FEBRUARY)
    assert snapshots() == 3
    assert list(expired.run(_FROZEN + FULL).rescored) == [FEBRUARY]
    expired.expect("g", {"s": "a", "n": 2, "mae": 2.0, "mse": 5.0}, {"s": "b", "n": 0})
    assert snapshots() == 3  # the commit before still names the oldest
    expired.run(full_refresh=True)
    assert snapshots() == 2


def test_a_period_that_froze_without_some_sums_cannot_serve_them(expired):
    put(expired, "f", "2026-02-02", a=11, b=10)
    expired.run(_FROZEN + "metrics: [mae]")
    expired.refuses(_FROZEN.replace("2026-02-01", "2026-03-01") + FULL, "frozen", error=ConfigError)


def test_a_table_of_fewer_rows_than_the_state_is_shown_apart_from_its_scores(expired):
    put(expired, "a", "2026-01-31", a=6)
    put(expired, "a", "2026-02-01", a=8)
    result = expired.run(_FROZEN + "season: 1\ngroups: {overall: {metrics: [mae]}, t: {metrics: [mase]}}")
    assert_rows(result.scores, [{"n": 2, "mae": 3.0}])
    assert "mase" not in result.scores[0]
    assert_rows(result.previews["t"], [{"n": 1, "mase": 2.5}])
