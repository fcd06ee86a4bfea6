import math
import random
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.project import KEYED, TIMED, TWO_TABLES

pytestmark = pytest.mark.portable
PARQUET = "forecasts: {path: t.parquet}\n"


def test_the_headline_metrics_and_the_row_errors(project):
    project.csv(t="y,f 20,80 20,10 0,0").run("output: {path: out, errors: true, sums: true}")
    ln2 = math.log(2)
    counts = {"n": 3, "n_pct": 2, "n_log": 2, "sum_abs_le": 3 * ln2, "sum_sq_le": 5 * ln2**2}
    values = {"mse": 3700 / 3, "mape": 1.75, "smape": (1.2 + 2 / 3) / 3, "rmspe": 4.625**0.5, "male": 1.5 * ln2}
    values |= {"rmsle": 2.5**0.5 * ln2, "emale": 2**1.5, "ermsle": 2 ** (2.5**0.5), "wape": 1.75, "bias": 50 / 3}
    project.expect("overall", counts | values)
    project.expect(
        "errors",
        {"forecast": 80.0, "actual": 20.0, "re": 60.0, "pe": 3.0, "spe": 1.2, "le": 2 * ln2},
        {"re": -10.0, "pe": -0.5, "spe": -2 / 3, "le": -ln2},
        {"re": 0.0, "pe": None, "spe": 0.0, "le": None},
    )


def test_each_forecast_is_counted_once(project):
    columns = {
        "shut": [1, 1, 0, 0, 0, 0, None],
        "y": [5, None, None, None, 5, 5, 5],
        "f": [1, None, None, 1, math.nan, math.inf, 4],
    }
    project.write("t.parquet", columns)
    project.run(PARQUET + "exclude: shut = 1")
    counts = {"n_excluded": 2, "n_missing_forecast": 3, "n_missing_actual": 1, "n": 1}
    project.expect("overall", counts | {"wape": 0.2})
    project.expect("audit", counts)


def test_forecasting_zero_is_infinitely_wrong_until_the_job_says_otherwise(project):
    result = project.csv(t="y,f 3,0 3,7").run("metrics: [male]")
    project.expect("overall", {"n_log": 2, "n_nonpositive": 1, "male": math.inf})
    assert any("log_offset" in note and "log_nonpositive: skip" in note for note in result.notes)
    project.run("metrics: [male]\nlog_nonpositive: skip")
    project.expect("overall", {"n_log": 1, "n_nonpositive": 1, "male": math.log(7 / 3)})
    project.run("metrics: [male]\nlog_offset: 1")
    project.expect("overall", {"n_log": 2, "n_nonpositive": 0, "male": 1.5 * math.log(2)})


def test_numbers_become_doubles_first(project):
    close = pa.array([Decimal("2000000000.25")], pa.decimal128(38, 18))
    project.write(
        "t.parquet",
        {"y": pa.array([2_000_000_000], "int32"), "far": pa.array([-2_000_000_000], "int32"), "close": close},
    )
    project.run(PARQUET + "columns: {actual: y, forecast: [far, close]}")
    project.expect("overall", {"model": "far", "mse": 1.6e19}, {"model": "close", "mse": 0.0625})


def test_weights_literal_names_and_a_null_group(project):
    project.write("t.csv", "a.b c,y,w,m.1,m`2\nA,10,3,14,\nA,10,1,2,11\n,10,0,0,9\nB,,,1,1\n")
    result = project.run(
        "columns: {actual: y, forecast: [m.1, m`2], weight: w}\nmetrics: [mae, male]\ngroups: {g: [a.b c]}"
    )
    project.expect(
        "g",
        {"a.b c": "A", "model": "m.1", "n": 2, "mae": 5.0},
        {"a.b c": "A", "model": "m`2", "n": 1, "mae": 1.0},
        *(
            {"a.b c": group, "model": m, "n": n, "mae": None, "male": None}
            for group, n in ((None, 1), ("B", 0))
            for m in ("m.1", "m`2")
        ),
    )
    assert "different rows" in result.notes[0]


def test_models_scored_on_equally_many_but_different_rows_are_pointed_out(project):
    result = project.csv(t="m,t,y,f a,1,5,4 a,2,5,4 b,2,5,4 b,3,5,4").run(
        "columns: {model: m, time: t, forecast: f, actual: y}"
    )
    assert "different rows" in result.notes[0]


@pytest.mark.parametrize("weight", ["", "-1"])
def test_a_bad_weight_on_a_complete_pair_is_shown(project, weight):
    project.csv(t=f"t,w,y,f 1,1,5,4 77,{weight},5,4").refuses(
        "columns: {time: t, weight: w, forecast: f, actual: y}", "`w`", "t=77"
    )


@pytest.mark.usefixtures("generated_code")
def test_two_tables_with_attributes_and_cutoffs(project):
    project.csv(
        f="m,s,c,t,v A,1,0,1,9 A,1,0,2,6 A,1,1,2,8 A,,1,2,1 A,2,1,2,5 A,1,1,4,5 B,1,1,2,13",
        a="s,t,v,open 1,0,9,1 1,1,10,1 1,2,10,1 ,2,2,1 2,2,0,0 2,3,7,1 2,4,,1",
        s="s,region 1,north 2,south",
    )
    result = project.run(f"""{TWO_TABLES}attributes: [{{path: s.csv}}]
columns: {{series: [s], time: t, cutoff: c, model: m, forecast: v, actual: v}}
exclude: open = 0 OR horizon > 9
groups: {{regions: [region], horizons: [horizon]}}""")
    project.expect(
        "regions",
        {"region": "north", "model": "A", "n": 3, "n_missing_actual": 1, "mae": 7 / 3},
        {"region": "south", "model": "A", "n": 0, "n_excluded": 1, "mae": None},
        {"region": None, "model": "A", "n": 1, "mae": 1.0},
        {"region": "north", "model": "B", "mae": 3.0},
    )
    project.expect(
        "horizons",
        {"horizon": 1, "model": "A", "mae": 4 / 3},
        {"horizon": 2, "mae": 4.0},
        {"horizon": 3},
        {"model": "B"},
    )
    project.expect("audit", {"model": "A", "n_unforecast": 1, "last_time": 2}, {"model": "B", "n_unforecast": 4})
    assert any("attributes[0]" in note for note in result.notes)


@pytest.mark.usefixtures("generated_code")
def test_many_models_and_many_groups_in_one_pass(project):
    rng, models = random.Random(5), [f"m{number}" for number in range(7)]
    rows = [{"s": s, "t": t, "k": rng.choice(["x", "y", None]), "y": 10.0} for s in range(4) for t in range(-5, 600, 7)]
    rows = [row | {model: rng.uniform(5, 15) for model in models} for row in rows]
    project.write("t.parquet", rows)
    groups = {"a": ["s"], "b": ["k"], "c": ["s", "k"], "d": ["t"], "e": []}
    project.run(
        f"{PARQUET}columns: {{series: [s], time: t, actual: y, forecast: {models}}}\nmetrics: [bias]\ngroups: {groups}"
    )
    for name, keys in groups.items():
        expected = []
        for values in {tuple(row[key] for key in keys) for row in rows}:
            own = [row for row in rows if tuple(row[key] for key in keys) == values]
            key = dict(zip(keys, values, strict=True))
            expected += [
                key | {"model": m, "n": len(own), "bias": sum(r[m] - 10 for r in own) / len(own)} for m in models
            ]
        project.expect(name, *expected)
    project.expect("audit", *({"model": model, "last_time": 597} for model in models))


@pytest.mark.parametrize(
    ("files", "job", "mentions"),
    [
        ({"t": "s,t,y,f k1,300,1,1 k1,44,1,1 k7,5,1,1 k7,5,1,2"}, KEYED, ["s=k7, t=5, rows=2", "columns.cutoff"]),
        (
            {"t": "c,t,y,f 1,5,1,1 2,5,1,1 2,5,1,1"},
            "columns: {time: t, cutoff: c, forecast: f, actual: y}",
            ["t=5, c=2"],
        ),
        ({"t": "t,y,f 2026-01-05,1,1 2026-01-09,1,1"}, TIMED + "frequency: month", ["t=2026-01-01", "frequency"]),
        ({"f": "t,f 1,1", "a": "t,y 1,1 9,1 9,1"}, TIMED + TWO_TABLES, ["a.csv", "t=9", "sum: true"]),
        ({"t": "s,t,y,f a,1,1,1", "s": "s,k a,1 a,2"}, KEYED + "attributes: [{path: s.csv}]", ["s.csv", "s=a"]),
    ],
)
def test_a_repeated_key_is_shown_with_the_cure(project, files, job, mentions):
    project.csv(**files).refuses(job, *mentions)


def test_times_that_share_a_bit_are_no_repeat(project):
    project.csv(t="t,y,f 2026-01-01T00:00,1,1 2026-01-01T00:15,1,1 2026-01-11T16:00,1,1").run(TIMED)
    project.expect("overall", {"n": 3})


def test_text_and_numbers_compare_as_text(project):
    project.write("f.parquet", {"s": [7, 2**53, 2**53 + 1], "k": [1.0] * 3, "f": [1, 2, 3]})
    project.csv(a=f"s,k,y 007,1,100 {2**53},1,4 {2**53 + 1},1,9")
    project.run(
        "forecasts: {path: f.parquet}\nactuals: {path: a.csv}\ncolumns: {series: [s, k], forecast: f, actual: y}"
    )
    project.expect("overall", {"n": 2, "n_missing_actual": 1, "mae": 4.0})


def test_no_match_at_all_shows_keys_of_both_sides(project):
    project.csv(f="t,f 2026-04-30,9", a="t,y 2026-04-01,10").refuses(TIMED + TWO_TABLES, "2026-04-30", "2026-04-01")
    project.run(TIMED + TWO_TABLES + "frequency: month")
    project.expect("audit", {"n": 1, "last_time": "2026-04-01"})


def test_columns_that_are_missing_or_offered_twice(project):
    project.csv(f="t,k,f 1,a,9", a="t,k,sales 1,b,10").refuses(TIMED + TWO_TABLES, "`y`", "sales")
    project.csv(a="t,k,y 1,b,10").refuses(TIMED + TWO_TABLES + "groups: {g: [k]}", "Both", "`k`", "rename")


def test_a_real_column_wins_over_a_calendar_group(project, caplog):
    project.csv(t="t,week,y,f 2026-01-07,W2,1,1").run(TIMED + "groups: {g: [week]}")
    project.expect("g", {"week": "W2"})
    assert "`week` is a column" in caplog.text


def test_transactions(project):
    project.csv(
        f="s,t,f a,2025-12-01,1 a,2026-01-01,10 a,2026-02-01,10 a,2026-03-01,10 b,2026-01-01,3 c,2026-01-01,1",
        a="s,t,y a,2026-01-09,4 a,2026-01-09,3 c,2026-01-02,1 c,2026-01-03, a,2026-03-30,6",
    )
    job = (
        KEYED
        + "forecasts: {path: f.csv}\nactuals: {path: a.csv, sum: true, absent: zero}\nfrequency: month\n"
        + "groups: {g: [s]}"
    )
    project.run(job)
    others = [{"s": "b", "n": 1, "bias": 3.0}, {"s": "c", "n": 0}]
    project.expect("g", {"s": "a", "n": 2, "n_missing_actual": 2, "bias": 6.5}, *others)
    project.write("a.csv", (project.folder / "a.csv").read_text() + "z,2026-03-31,1\n")
    project.run(job)
    project.expect("g", {"s": "a", "n": 3, "n_missing_actual": 1, "bias": 17 / 3}, *others)


def test_too_many_models_are_refused(project):
    project.write("t.parquet", {"m": range(1001), "y": [1] * 1001, "f": [1] * 1001})
    project.refuses(PARQUET + "columns: {model: m, forecast: f, actual: y}", "`m`", "1,000 models")
