import random
from math import ceil

import pytest

from tests.project import KEYED, TWO_TABLES
from tests.reference import REFERENCE

pytestmark = pytest.mark.portable


@pytest.mark.usefixtures("generated_code")
def test_scales_and_baselines_agree_with_plain_loops(project):
    """Gaps in the history, several cutoffs, a cutoff after its time, and a season for each series."""
    rng, seasons = random.Random(2), {"a": 1, "b": 3, "c": 4, "flat": 2}
    history = {
        (s, t): 5.0 if s == "flat" else float(rng.randrange(20))
        for s in seasons
        for t in range(-6, 30)
        if rng.random() < 0.8
    }
    forecasts = [
        {"s": s, "c": c, "t": c + h, "f": rng.uniform(0, 20)}
        for s in seasons
        for c in (9, 14, 20)
        for h in (-1, 1, 2, 5)
    ]
    project.write("f.parquet", forecasts)
    project.write("a.parquet", [{"s": s, "t": t, "y": y} for (s, t), y in history.items()])
    project.write("s.parquet", {"s": list(seasons), "period": list(seasons.values())})
    pairs = []
    for row in forecasts:
        s, t, m, cut = row["s"], row["t"], seasons[row["s"]], min(row["c"], row["t"] - 1)
        past = {step: y for (own, step), y in history.items() if own == s and step <= cut}
        changes = [y - past[step - m] for step, y in past.items() if step - m in past]
        scales = {"s1": sum(map(abs, changes)) / len(changes), "s2": sum(d * d for d in changes) / len(changes)}
        baselines = {"naive": past[max(past)], "seasonal_naive": past.get(t - m * ceil((t - cut) / m))}
        pairs.append(row | scales | baselines | {"y": history.get((s, t)), "w": 1})

    for baseline in ("naive", "seasonal_naive"):
        project.run(f"""forecasts: {{path: f.parquet}}
actuals: {{path: a.parquet}}
attributes: [{{path: s.parquet}}]
columns: {{series: [s], time: t, cutoff: c, forecast: f, actual: y}}
season: period
metrics: [mase, rmsse]
groups: {{g: [s]}}
compare: {{baseline: {baseline}, metrics: [mase]}}""")
        own = {s: [p for p in pairs if p["s"] == s] for s in seasons}
        project.expect(
            "g", *({"s": s} | {name: REFERENCE[name](own[s]) for name in ("mase", "rmsse")} for s in seasons)
        )
        theirs = {s: REFERENCE["mase"]([p | {"f": p[baseline]} for p in own[s]]) for s in seasons}
        project.expect("g_vs_baseline", *({"s": s, "baseline_value": theirs[s]} for s in seasons))


def test_without_a_cutoff_history_ends_before_any_models_first_forecast(project):
    project.csv(f="m,s,t,f early,1,3,0 late,1,5,46", h="s,t,y 1,1,1 1,2,4 1,3,50 1,4,90", a="s,t,y 1,3,9 1,5,40")
    project.run(
        TWO_TABLES
        + "history: {path: h.csv}\ncolumns: {model: m, series: [s], time: t, forecast: f, actual: y}\n"
        + "season: 1\nmetrics: [mase]"
    )
    project.expect("overall", {"model": "early", "mase": 3.0}, {"model": "late", "mase": 2.0})


def test_absent_rows_are_zeros_from_the_series_own_first_row(project):
    project.csv(f="s,t,f a,7,6", a="s,t,y old,1,1 a,4,6 a,7,4")
    project.run(KEYED + "forecasts: {path: f.csv}\nactuals: {path: a.csv, absent: zero}\nseason: 1\nmetrics: [mase]")
    project.expect("overall", {"mase": 2 / 3})  # the history is 6, 0, 0


def test_no_scale_at_all_stops_the_run(project):
    project.csv(f="s,t,f a,3,6", a="s,t,y a,1,1 a,2,2 a,3,4").refuses(
        KEYED + TWO_TABLES + "season: 7\nmetrics: [mase]", "season"
    )


def test_a_scaled_comparison_without_scales_stops_the_run(project):
    project.csv(f="s,t,f a,3,6", a="s,t,y a,1,1 a,2,2 a,3,4")
    project.refuses(
        KEYED + TWO_TABLES + "season: 7\ncompare: {baseline: naive, metrics: [mase]}", "No pair has a scale"
    )


def test_a_season_that_varies_within_a_series_is_refused(project):
    project.csv(f="s,t,m,f a,3,1,6 a,4,2,6", a="s,t,y a,1,1 a,2,2 a,3,4")
    project.refuses(KEYED + TWO_TABLES + "season: m\nmetrics: [mase]", "`m`", "s=a")
