"""Jobs as large as the stated limits allow."""

import pytest

from fcerr_spark.config.job import MAX_GROUPS, MAX_LEVELS, MAX_MODELS

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("generated_code")]


def test_the_most_model_columns(project):
    models = [f"m{number}" for number in range(MAX_MODELS)]
    project.write(
        "t.parquet", {"t": [1, 2], "y": [10.0, 20.0]} | {name: [10.0 + k, 20.0] for k, name in enumerate(models)}
    )
    project.run(f"forecasts: {{path: t.parquet}}\ncolumns: {{time: t, actual: y, forecast: {models}}}")
    assert {row["model"]: row["mae"] for row in project.rows()} == {name: k / 2 for k, name in enumerate(models)}


def test_the_most_levels(project):
    levels = [(number + 0.5) / MAX_LEVELS for number in range(MAX_LEVELS)]
    project.write("t.parquet", [{"t": t, "q": q, "f": 14.0, "y": 10.0} for t in (1, 2) for q in levels])
    project.run(
        "forecasts: {path: t.parquet}\ncolumns: {time: t, actual: y, forecast: f, quantile: q}\n"
        "metrics: [wis, dispersion, overprediction]"
    )
    # Where all quantiles are one value, WIS is its absolute error.
    project.expect("overall", {"n_quantile": 2, "wis": 4.0, "dispersion": 0.0, "overprediction": 4.0})


def test_the_most_groups(project):
    keys = [f"k{number}" for number in range(MAX_GROUPS)]
    project.write("t.parquet", {"y": [10.0, 20.0], "f": [11.0, 23.0]} | {key: [k, -1] for k, key in enumerate(keys)})
    project.run(f"forecasts: {{path: t.parquet}}\nmetrics: [mae]\ngroups: { {key: [key] for key in keys} }")
    for k, key in enumerate(keys):
        project.expect(key, {key: k, "mae": 1.0}, {key: -1, "mae": 3.0})
