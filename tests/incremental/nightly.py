"""A nightly job, and its sources day by day."""

from tests.project import KEYED, assert_rows

SOURCES = "forecasts: {path: f}\nactuals: {path: a}\nfrequency: day\n"
NIGHTLY = SOURCES + KEYED + "metrics: [mae]\nstate: {path: state}\n"
FROZEN = NIGHTLY.replace("path: state", "path: state, freeze_before: 2026-02-01")
JANUARY, FEBRUARY = "2026-01-01", "2026-02-01"


def put(project, source, day, name="0", **values):
    column = "f" if source == "f" else "y"
    project.write(f"{source}/t={day}/{name}.parquet", {"s": list(values), column: [float(v) for v in values.values()]})


def assert_like_a_run_without_state(project, job, tables):
    project.run(job + "output: {path: plain}")
    for table in tables:
        plain = [{k: v for k, v in row.items() if k != "scored_at"} for row in project.rows(table, "plain")]
        assert_rows(project.rows(table), plain)
