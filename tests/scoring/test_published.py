"""Against figures that others published, and against utilsforecast."""

import random
from functools import partial

import numpy as np
import pandas as pd
import pytest
from utilsforecast import losses

from tests.project import assert_rows


def test_rossmann_hold_out_against_its_authors_saved_scores(project, real_data):
    project.run(f"""forecasts: {{path: {real_data}/rossmann/final_holdout_predictions.csv}}
columns: {{series: [Store], time: Date, actual: Sales_Actual, forecast: Sales_Predicted}}""")
    published = {
        "rmspe": 0.100957250748125,
        "rmse": 669.029800664688,
        "mae": 456.450643036031,
        "mape": 0.0707813164725997,
    }
    project.expect("overall", {"n": 40282} | published)


def test_m3_against_the_mcomp_vignette(project, real_data):
    project.run(f"""forecasts: {{path: {real_data}/m3/forecasts.parquet}}
actuals: {{path: {real_data}/m3/actuals.parquet}}
history: {{path: {real_data}/m3/history.parquet, rename: {{value: actual}}}}
attributes: [{{path: {real_data}/m3/series.csv}}]
columns: {{series: [series], time: step, model: model, forecast: forecast, actual: actual}}
season: seasonality
metrics: [smape, mape, mase]
groups: {{overall: {{average: series}}}}""")
    got = {
        r["model"]: (round(100 * r["smape"], 2), round(100 * r["mape"], 2), round(r["mase"], 2)) for r in project.rows()
    }
    assert (got["THETA"], got["ForecastPro"]) == ((12.76, 17.42, 1.39), (13.06, 18.00, 1.47))
    assert (got["B-J auto"], got["AutoBox1"]) == ((13.72, 19.13, 1.54), (15.20, 20.36, 1.69))


def test_the_european_hub_against_the_scoringutils_manual(project, real_data):
    project.run(f"""forecasts: {{path: {real_data}/eu_hub/forecasts_quantile.parquet}}
actuals: {{path: {real_data}/eu_hub/actuals.csv}}
columns: {{series: [location, target_type], time: target_end_date, cutoff: forecast_date,
          model: model, quantile: quantile, forecast: forecast, actual: actual}}
metrics: [wis, overprediction, underprediction, dispersion, coverage_50, coverage_90, mae]
groups: {{overall: [], by_type: [target_type]}}
compare: {{baseline: EuroCOVIDhub-baseline, metrics: [wis]}}""")
    ensemble = [
        r for r in project.rows("by_type") if (r["model"], r["target_type"]) == ("EuroCOVIDhub-ensemble", "Cases")
    ]
    published = {
        "wis": 17943.82383,
        "overprediction": 10043.121943,
        "underprediction": 4237.17731,
        "dispersion": 3663.52458,
    }
    assert_rows(ensemble, [published | {"coverage_50": 0.390625, "coverage_90": 0.8046875, "mae": 24101.07031}], 1e-8)
    ratios = {row["model"]: round(row["ratio"], 7) for row in project.rows("overall_vs_baseline")}
    assert (ratios["EuroCOVIDhub-ensemble"], ratios["UMass-MechBayes"]) == (0.6279112, 0.3303053)


def test_flusight_files_as_they_are(project, real_data):
    raw = real_data / "flusight/raw"
    project.run(f"""forecasts:
  path: {raw}/2024-*.csv
  derive: {{team: "regexp_extract(_file, '2024-01-06-(.+).csv', 1)"}}
  where: output_type = 'quantile' AND output_type_id = '0.5'
actuals: {{path: {raw}/target-*.csv, rename: {{date: target_end_date}}}}
columns: {{series: [location], time: target_end_date, model: team, forecast: value, actual: value}}""")
    actuals = pd.read_csv(next(raw.glob("target-*")), dtype={"location": str}).rename(
        columns={"date": "target_end_date"}
    )
    expected = []
    for file in raw.glob("2024-*.csv"):
        medians = pd.read_csv(file, dtype={"location": str, "output_type_id": str}).query("output_type_id == '0.5'")
        errors = medians.merge(actuals, on=["location", "target_end_date"]).eval("value_x - value_y").dropna()
        expected.append({"model": file.stem[11:], "n": len(errors), "mae": float(errors.abs().mean())})
    project.expect("overall", *expected)


def assert_agrees_with_utilsforecast(rows, frame, train, models, season):
    keys = [key for key in ("unique_id", "cutoff") if key in frame]
    ours = pd.DataFrame(rows).pivot(index=keys, columns="model")
    scaled = {name: partial(getattr(losses, name), seasonality=season, train_df=train) for name in ("mase", "rmsse")}
    theirs = {name: loss(frame, models) for name, loss in (scaled | {"wape": losses.wape}).items()}
    bounds = {model: [f"{model}-lo-80", f"{model}-hi-80"] for model in models}
    theirs["pinball"] = losses.mqloss(frame, bounds, np.array([0.1, 0.9]))
    for name, table in theirs.items():
        other = table.set_index(keys)[models].to_numpy(float)
        own = ours[name].loc[table.set_index(keys).index, models].to_numpy(float)
        is_defined = np.isfinite(other) & np.isfinite(own)
        assert is_defined.mean() > 0.9
        np.testing.assert_allclose(own[is_defined], other[is_defined], rtol=1e-9, err_msg=name)


def with_bounds(frame, models):
    return frame.assign(**{f"{m}-{side}-80": frame[m] * k for m in models for side, k in (("lo", 0.5), ("hi", 1.6))})


NIXTLA = (
    "forecasts: {path: cv.parquet}\nhistory: {path: train.parquet}\nmetrics: [mase, rmsse, wape, pinball]\nseason: 7\n"
)


def test_m5_per_series_agrees_with_utilsforecast(project, real_data):
    def read(name):
        names = {"series": "unique_id", "date": "ds", "actual": "y", "value": "y"}
        frame = pd.read_parquet(real_data / f"m5/{name}.parquet").rename(columns=names)
        return frame.assign(unique_id=frame.unique_id.astype(str), ds=pd.to_datetime(frame.ds))

    wide = (
        read("forecasts_computed")
        .astype({"model": str})
        .pivot(index=["unique_id", "ds"], columns="model", values="forecast")
    )
    models, train = list(wide.columns), read("history").astype({"y": float}).sort_values(["unique_id", "ds"])
    frame = with_bounds(wide.astype(float).reset_index().merge(read("actuals")), models)
    frame.to_parquet(project.folder / "cv.parquet")
    train.to_parquet(project.folder / "train.parquet")
    project.run(
        f"{NIXTLA}columns: {{series: [unique_id], time: ds, actual: y, forecast: {models}}}\n"
        "frequency: day\ngroups: {g: [unique_id]}"
    )
    assert_agrees_with_utilsforecast(project.rows("g"), frame, train, models, 7)


@pytest.mark.portable
def test_a_backtest_with_several_cutoffs_agrees_with_utilsforecast(project):
    rng = random.Random(4)
    train = pd.DataFrame({"unique_id": s, "ds": t, "y": float(rng.randrange(1, 30))} for s in "abc" for t in range(60))
    windows = pd.concat(
        train[train.ds.between(cutoff + 1, cutoff + 9)].assign(cutoff=cutoff) for cutoff in (30, 37, 50)
    )
    frame = with_bounds(
        windows.assign(m=[rng.uniform(5, 25) for _ in range(len(windows))]).reset_index(drop=True), ["m"]
    )
    frame.to_parquet(project.folder / "cv.parquet")
    train.to_parquet(project.folder / "train.parquet")
    project.run(
        NIXTLA
        + "columns: {series: [unique_id], time: ds, cutoff: cutoff, actual: y, forecast: m}\n"
        + "groups: {g: [unique_id, cutoff]}"
    )
    assert_agrees_with_utilsforecast(project.rows("g"), frame, train, ["m"], 7)
