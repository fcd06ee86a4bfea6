"""Adding later steps to stored sums, and every nearby case in which that would be wrong."""

import json
import random
from datetime import date, timedelta

import pytest

from tests.incremental.nightly import FEBRUARY, FROZEN, JANUARY, NIGHTLY, assert_like_a_run_without_state, put
from tests.project import KEYED

PAIRED = "forecasts: {path: t}\n" + KEYED + "metrics: [mae]\nstate: {path: state}\n"


def add(project, name, *rows):
    """Each row is a series, a day of 2026 and an error."""
    rows = [{"s": s, "t": date.fromisoformat(f"2026-{day}"), "y": 10.0, "f": 10.0 + error} for s, day, error in rows]
    project.write(f"t/{name}.parquet", rows)


@pytest.fixture
def january(project):
    add(project, "first", ("a", "01-05", 1), ("a", "01-07", 3))
    project.run(PAIRED + "groups: {overall: [], g: [s]}")
    return project


def stored_rows(project, table):
    newest = max((project.folder / "state/sums").iterdir())
    return project.rows(table, newest)


@pytest.mark.portable
def test_later_steps_are_merged_into_their_period(january):
    add(january, "later", ("a", "01-08", 5), ("b", "01-31", 7), ("b", "02-01", 9))
    assert january.run().rescored == {JANUARY: "input changed", FEBRUARY: "new"}
    january.expect("g", {"s": "a", "n": 3, "mae": 3.0}, {"s": "b", "n": 2, "mae": 8.0})
    january.expect("audit", {"n": 5, "last_time": "2026-02-01"})
    assert sorted((str(row["period"]), row["by_s"], row["n"]) for row in stored_rows(january, "g")) == [
        (JANUARY, "a", 3),
        (JANUARY, "b", 1),
        (FEBRUARY, "b", 1),
    ]


@pytest.mark.parametrize("day", ["01-05", "01-07"])
def test_a_new_file_that_repeats_a_stored_key_is_refused(january, day):
    add(january, "again", ("a", day, 1), ("a", "01-09", 1))
    january.refuses(None, "repeats a key", day)


def test_a_key_repeated_among_the_new_files_is_refused(january):
    add(january, "one", ("a", "01-09", 1))
    add(january, "two", ("a", "01-09", 2))
    january.refuses(None, "repeats a key", "01-09")


def test_a_file_rewritten_with_later_steps_loses_its_earlier_ones(january):
    add(january, "second", ("a", "01-08", 20))
    january.run()
    add(january, "second", ("a", "01-09", 5))
    january.run()
    january.expect("overall", {"n": 3, "mae": 3.0})


def test_a_file_that_a_window_passed_over_is_not_taken_for_stored(january):
    add(january, "passed", ("a", "01-08", 5))
    january.run(start=FEBRUARY)
    add(january, "later", ("a", "01-09", 7))
    january.run()
    january.expect("overall", {"n": 4, "mae": 4.0})


def test_a_new_day_of_a_stored_week_repeats_its_step(project):
    add(project, "monday", ("a", "01-05", 1))
    project.run(PAIRED + "frequency: week")
    add(project, "tuesday", ("a", "01-06", 1))
    project.refuses(None, "repeats a key")


def test_an_actual_meets_the_forecast_that_came_before_it(project):
    put(project, "f", "2026-01-05", a=11)
    put(project, "a", "2026-01-05", a=10)
    put(project, "f", "2026-01-06", a=13)
    project.run(NIGHTLY)
    put(project, "a", "2026-01-06", a=10)
    project.run()
    project.expect("overall", {"n": 2, "n_missing_actual": 0, "mae": 2.0})


def test_later_steps_leave_a_frozen_period_as_it_is(project):
    for day, forecast in (("2026-01-05", 11), ("2026-02-02", 13)):
        put(project, "f", day, a=forecast)
        put(project, "a", day, a=10)
    project.run(FROZEN)
    for day, forecast in (("2026-01-06", 99), ("2026-02-03", 15)):
        put(project, "f", day, a=forecast)
        put(project, "a", day, a=10, b=10)
    assert list(project.run().rescored) == [FEBRUARY]
    project.expect("overall", {"n": 3, "mae": 3.0})
    project.expect("audit", {"n_unforecast": 1})


def test_a_commit_that_does_not_list_its_files_steps_is_continued(january):
    (file,) = (january.folder / "state/commits").iterdir()
    commit = json.loads(file.read_text())
    for indexed in commit["files"]["forecasts"].values():
        del indexed["steps"]
    file.write_text(json.dumps(commit))
    add(january, "again", ("a", "01-07", 1))
    january.refuses(None, "repeats a key")
    add(january, "again", ("a", "01-08", 5))
    january.run()
    january.expect("overall", {"n": 3, "mae": 3.0})


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
def test_nights_of_new_days_give_what_one_run_without_state_gives(project, seed, request):
    """Models, series and actuals come and go, and a day's forecasts may be a night ahead of its actuals."""
    if seed % 2:
        request.getfixturevalue("generated_code")
    rng, day, overdue = random.Random(seed), date(2026, 1, 26), []
    job = "forecasts: {path: f}\nactuals: {path: a}\nattributes: [{path: s.csv}]\nfrequency: day\n"
    job += KEYED.replace("time: t", "time: t, cutoff: c, model: m, weight: w")
    job += "groups: {overall: {average: series}, g: [region, week], recent: {by: [s], last: 3}}\n"
    project.csv(s="s,region,w a,N,1 b,S,2 c,N,0.5 d,S,1")
    for night in range(5):
        day += timedelta(days=rng.randint(1, 3))
        keys = [(s, m, h) for s in "abc" for m in "xyz" for h in (1, 2) if s == "a" or rng.random() < 0.6]
        rows = [{"s": s, "m": m, "c": day - timedelta(days=h), "f": rng.uniform(-1, 15)} for s, m, h in keys]
        project.write(f"f/t={day}/0.parquet", rows)
        overdue.append(day)
        while overdue and (not night or rng.random() < 0.85):
            put(project, "a", overdue.pop(), **{s: rng.uniform(5, 15) for s in ("a", *rng.sample("bcd", 2))})
        project.run(job + "state: {path: state}")
    assert_like_a_run_without_state(project, job, ["overall", "g", "recent", "audit"])
