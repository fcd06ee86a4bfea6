from datetime import date, datetime, timezone

import pyarrow as pa
import pytest

from fcerr_spark import ConfigError
from fcerr_spark.inputs.table import SAMPLE_ROWS
from tests.project import KEYED, TIMED, TWO_TABLES

pytestmark = pytest.mark.portable
BY_TIME = "groups: {by_t: [t]}\nmetrics: [mae]\n"


def instants(*texts):
    return pa.array(
        [datetime.fromisoformat(text).replace(tzinfo=timezone.utc) for text in texts], pa.timestamp("us", "UTC")
    )


def write_times(project, texts):
    project.write("t.csv", "s,t,y,f\n" + "".join(f'{n},"{text}",1,1\n' for n, text in enumerate(texts)))


def test_spellings_of_dates(project):
    day = [
        "2026-03-14",
        "2026/3/14",
        "14.03.2026",
        "14/03/2026",
        "14 Mar 2026",
        "14-MAR-2026",
        "March 14, 2026",
        "20260314",
    ]
    write_times(project, [*day, "02/04/2026", "2026-07", "Jul 2026", "2026Q3"])
    project.run(KEYED + BY_TIME)
    project.expect("by_t", {"t": "2026-03-14", "n": len(day)}, {"t": "2026-04-02", "n": 1}, {"t": "2026-07-01", "n": 3})


def test_spellings_of_times_of_day(project):
    write_times(
        project,
        ["3/14/2026 1:05 PM", "2026-03-14T13:05:00", "2026-03-14 13:05", "3/8/2026 12:00 AM", "2026-03-08 02:30:00"],
    )
    project.run(KEYED + BY_TIME)
    project.expect(
        "by_t", {"t": "2026-03-14 13:05:00", "n": 3}, {"t": "2026-03-08 00:00:00"}, {"t": "2026-03-08 02:30:00"}
    )


def test_zoned_text_is_an_instant_and_other_text_stands_as_written(project):
    write_times(project, ["2026-03-14T22:30:00Z", "2026-03-14 20:00:00-05:00", "2026-03-14 23:30:00"])
    project.run(KEYED + BY_TIME + "frequency: day\ntimezone: Europe/Athens")
    project.expect("by_t", {"t": "2026-03-15", "n": 2}, {"t": "2026-03-14", "n": 1})


def test_day_or_month_first_is_never_guessed(project):
    write_times(project, ["04/05/2026", "05/05/2026"])
    project.refuses(KEYED, "04/05/2026", "time_format")
    project.run(KEYED + BY_TIME + "forecasts: {path: t.csv, time_format: MM/dd/yyyy, where: \"t < '2026-05-01'\"}")
    project.expect("by_t", {"t": "2026-04-05"})


def test_a_late_row_settles_day_or_month_first(project):
    write_times(project, ["04/05/2026"] * SAMPLE_ROWS + ["04/25/2026"])
    project.run(KEYED + "groups: {monthly: [month]}")
    project.expect("monthly", {"month": "2026-04-01", "n": SAMPLE_ROWS + 1})


@pytest.mark.parametrize(("text", "shown"), [("2026-02-30", "2026-02-30"), ("", "empty"), ("Total", "Total")])
def test_an_unreadable_time_stops_the_run(project, text, shown):
    write_times(project, ["2026-02-01", text])
    project.refuses(KEYED, shown, "`t`")


def test_calendar_groups_are_first_dates(project):
    project.write("t.parquet", {"t": [date(1969, 12, 31), date(2027, 1, 3)], "y": [1, 1], "f": [1, 1]})
    project.run(TIMED + "forecasts: {path: t.parquet}\ngroups: {all: [day, week, month, quarter, year]}")
    project.expect(
        "all",
        {
            "day": "1969-12-31",
            "week": "1969-12-29",
            "month": "1969-12-01",
            "quarter": "1969-10-01",
            "year": "1969-01-01",
        },
        {
            "day": "2027-01-03",
            "week": "2026-12-28",
            "month": "2027-01-01",
            "quarter": "2027-01-01",
            "year": "2027-01-01",
        },
    )


@pytest.mark.parametrize(("frequency", "horizon", "start"), [("week", 19, "2026-05-04"), ("quarter", 2, "2026-04-01")])
def test_the_horizon_counts_steps(project, frequency, horizon, start):
    project.csv(t="c,t,y,f 2025-12-28,2026-05-10,1,1")
    project.run(
        f"columns: {{time: t, cutoff: c, forecast: f, actual: y}}\nfrequency: {frequency}\ngroups: {{g: [horizon, t]}}"
    )
    project.expect("g", {"horizon": horizon, "t": start})


def test_hours_are_elapsed_hours_when_the_clocks_go_back(project):
    times = instants("2026-10-25 00:10", "2026-10-25 01:10")  # both are 02:10 in Berlin
    project.write("t.parquet", {"c": instants(*["2026-10-24 23:00"] * 2), "t": times, "y": [1, 1], "f": [1, 1]})
    job = (
        "forecasts: {path: t.parquet}\ncolumns: {time: t, cutoff: c, forecast: f, actual: y}\ntimezone: Europe/Berlin\n"
    )
    project.run(job + "frequency: hour\ngroups: {g: [horizon, day]}")
    project.expect("g", {"horizon": 1, "day": "2026-10-25"}, {"horizon": 2, "day": "2026-10-25"})
    project.refuses(job + "groups: {g: [horizon]}", "frequency", error=ConfigError)


def test_a_date_equals_its_midnight_in_the_jobs_zone(project):
    project.csv(f="t,f 2026-06-02,8").write(
        "a.parquet", {"t": instants("2026-06-01 18:30", "2026-06-02 00:00"), "y": [10, 99]}
    )
    project.run(TIMED + "forecasts: {path: f.csv}\nactuals: {path: a.parquet}\ntimezone: Asia/Kolkata")
    project.expect("overall", {"n": 1, "mae": 2.0})


def test_integers_do_not_meet_dates(project):
    project.csv(f="t,f 46082,8", a="t,y 2026-03-01,10").refuses(TIMED + TWO_TABLES, "integers", "time_format")
