"""Each model's counts, beside a plain tally of the same seeded rows."""

import random

import pytest

import fcerr_spark as fc
from tests.project import assert_rows, setting

pytestmark = pytest.mark.portable
COUNTS = {
    "n_excluded": lambda f, y, is_open: not is_open,
    "n_missing_forecast": lambda f, y, is_open: is_open and f is None,
    "n_missing_actual": lambda f, y, is_open: is_open and f is not None and y is None,
    "n": lambda f, y, is_open: is_open and None not in (f, y),
    "n_pct": lambda f, y, is_open: is_open and None not in (f, y) and y != 0,
    "n_log": lambda f, y, is_open: is_open and None not in (f, y) and y > 0,
    "n_nonpositive": lambda f, y, is_open: is_open and None not in (f, y) and y > 0 >= f,
}


@pytest.mark.parametrize("count", [1, 5, 6])  # five models need a second column of flags, and six are stacked
def test_every_kind_of_row_is_counted_for_each_model(project, generated_code, count):
    rng, models = random.Random(count), [f"m{number}" for number in range(count)]
    rows = [
        {"s": s, "t": t, "open": rng.random() < 0.9}
        | {name: rng.choice([None, -1.0, 0.0, 2.0, 3.0]) for name in ("y", *models)}
        for s in range(3)
        for t in range(150)
    ]
    project.write("t.parquet", rows)
    project.run(
        f"forecasts: {{path: t.parquet}}\ncolumns: {{series: [s], time: t, actual: y, forecast: {models}}}\n"
        "exclude: not open\ngroups: {by_series: [s]}"
    )
    expected = [
        {"s": s, "model": model}
        | {name: sum(holds(r[model], r["y"], r["open"]) for r in rows if r["s"] == s) for name, holds in COUNTS.items()}
        for s in range(3)
        for model in models
    ]
    project.expect("by_series", *expected)


@pytest.mark.parametrize("is_sort_preferred", ["true", "false"])
@pytest.mark.parametrize("arranged", ["CLUSTER BY s", "DISTRIBUTE BY s"])
def test_input_that_needs_no_shuffle_is_counted_alike(project, spark, generated_code, is_sort_preferred, arranged):
    query = f"SELECT id % 2 AS s, if(id = 0, NULL, 3d) AS f, 2d AS y FROM range(10) {arranged}"
    expected = [{"s": 0, "n": 4, "n_missing_forecast": 1}, {"s": 1, "n": 5, "n_missing_forecast": 0}]
    lazy = fc.evaluate(spark.sql(query), "f", "y", by="s")
    with setting(spark, "spark.sql.execution.replaceHashWithSortAgg", is_sort_preferred):
        project.run(f"forecasts: {{query: '{query}'}}\ngroups: {{by_s: [s]}}")
        assert_rows([row.asDict() for row in lazy.collect()], expected)
    project.expect("by_s", *expected)
