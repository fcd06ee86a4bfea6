import random

import numpy as np
import pytest
from pyspark.sql import functions as F
from scipy import stats

from fcerr_spark.scoring.significance import two_sided_t
from tests.project import assert_rows

pytestmark = pytest.mark.portable
GROUPS = "groups: {pooled: [], mean: {average: series}, totals: {sum_to: [t]}, recent: {last: 1}}\n"


def diebold_mariano(differences, h):
    d, size = np.array(differences) - np.mean(differences), len(differences)
    gamma = [d[k:] @ d[: size - k] / size for k in range(h)]
    statistic = np.mean(differences) / np.sqrt((gamma[0] + 2 * sum(gamma[1:])) / size)
    return float(2 * stats.t.sf(abs(statistic * np.sqrt((size + 1 - 2 * h + h * (h - 1) / size) / size)), size - 1))


def test_the_t_distribution_agrees_with_scipy(spark):
    cases = [(t, freedom) for t in (0.0, -0.3, 1.0, 2.5, 7.0, 1e6) for freedom in (1, 2, 3, 7, 8, 29, 500, 20001)]
    frame = spark.createDataFrame(cases, "t double, freedom long")
    got = [row[0] for row in frame.select(two_sided_t(F.col("t"), F.col("freedom"))).collect()]
    assert got == pytest.approx([2 * stats.t.sf(abs(t), freedom) for t, freedom in cases], abs=1e-11)


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        (
            "s,t,y,base,new a,1,10,14,11 a,2,10,90, b,1,10,8,15 b,2,10,12,7 c,2,10,13,7 c,1,10,,50",
            "forecast: [base, new]",
        ),
        (
            "m,s,t,y,f base,a,1,10,14 base,a,2,10,90 base,b,1,10,8 base,b,2,10,12 base,c,2,10,13 "
            "new,a,1,10,11 new,b,1,10,15 new,b,2,10,7 new,c,2,10,7 new,c,1,10,50",
            "forecast: f, model: m",
        ),
    ],
    ids=["wide", "long"],
)
def test_every_figure_is_over_shared_forecasts(project, table, columns):
    result = project.csv(t=table).run(
        f"columns: {{series: [s], time: t, actual: y, {columns}}}\ncompare: {{baseline: base}}\n{GROUPS}"
    )
    shared = {"model": "new", "metric": "mae", "n": 4, "n_skipped": 1, "p_value": None}
    project.expect(
        "pooled_vs_baseline", shared | {"value": 3.0, "baseline_value": 2.75, "ratio": 12 / 11, "win_rate": 0.5}
    )
    project.expect("mean_vs_baseline", shared | {"value": 8 / 3, "baseline_value": 3.0, "win_rate": 0.5})
    project.expect("totals_vs_baseline", shared | {"value": 6.0, "baseline_value": 3.5, "win_rate": 0.0})
    project.expect(
        "recent_vs_baseline", {"n": 2, "n_skipped": 1, "value": 3.0, "baseline_value": 2.5, "win_rate": 0.25}
    )
    assert_rows(result.previews["pooled_vs_baseline"], [shared])


def test_p_values_follow_each_groups_horizon(project):
    rng = random.Random(8)
    rows = [
        {"s": s, "c": t - h, "t": t, "y": 50.0, "base": rng.gauss(50, 6), "new": rng.gauss(50, 5)}
        for s in "ab"
        for t in range(40)
        for h in (1, 4, 21)
    ]
    project.write("t.parquet", [row | {"shifted": row["base"]} for row in rows])
    project.run("""forecasts: {path: t.parquet}
columns: {series: [s], time: t, cutoff: c, actual: y, forecast: [base, new, shifted]}
groups: {g: [horizon]}
compare: {baseline: base, metrics: [wape, rmse]}""")
    expected = []
    for h in (1, 4, 21):
        for metric, power in (("wape", 1), ("rmse", 2)):
            steps = [[r for r in rows if (r["t"], r["c"]) == (t, t - h)] for t in range(40)]
            d = [np.mean([abs(r["new"] - 50) ** power - abs(r["base"] - 50) ** power for r in step]) for step in steps]
            expected.append(
                {"horizon": h, "metric": metric, "model": "new", "p_value": diebold_mariano(d, h) if h < 21 else None}
            )
            expected.append(
                {"horizon": h, "metric": metric, "model": "shifted", "p_value": None, "ratio": 1.0, "win_rate": 0.5}
            )
    project.expect("g_vs_baseline", *expected)


def test_a_naive_baseline_in_a_long_table_and_an_unknown_one(project):
    project.csv(f="m,t,f a,3,8 a,4,8 b,4,9", a="t,y 1,1 2,5 3,7 4,10")
    job = "forecasts: {path: f.csv}\nactuals: {path: a.csv}\ncolumns: {model: m, time: t, forecast: f, actual: y}\n"
    project.run(job + "compare: {baseline: naive}")
    project.expect(
        "overall_vs_baseline",
        {"model": "a", "n": 2, "n_skipped": 0, "value": 1.5, "baseline_value": 3.5},
        {"model": "b", "n": 1, "n_skipped": 1, "value": 1.0, "baseline_value": 5.0},
    )
    project.refuses(job + "compare: {baseline: niave}", "Did you mean `naive`")


def test_weights_quantiles_averaging_and_a_naive_baseline_together(project):
    project.csv(f="s,t,w,f,f-lo-80,f-hi-80 a,2,1,9,8,12 b,2,3,7,8,12", a="s,t,y a,1,6 a,2,10 b,1,2 b,2,10")
    project.run("""forecasts: {path: f.csv}
actuals: {path: a.csv}
columns: {series: [s], time: t, weight: w, forecast: f, actual: y}
metrics: [wis]
groups: {g: {average: series}}
compare: {baseline: naive}""")
    project.expect("g", {"wis": 0.4})
    project.expect("g_vs_baseline", {"value": 2.5, "baseline_value": 7.0})
