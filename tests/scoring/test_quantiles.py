import pytest

pytestmark = pytest.mark.portable
LONG = "columns: {time: t, quantile: q, forecast: f, actual: y}\n"
METRICS = "metrics: [mae, pinball, coverage_80, interval_score_80]\n"


def test_a_long_table_counts_forecasts_not_levels(project):
    project.csv(t="t,q,y,f 1,0.1,10,4 1,0.5,10,6 1,0.9000000001,10,8 2,0.1,10,12 2,0.5,10,10 2,0.9,10,11 3,0.5,10,9")
    project.run(LONG + METRICS)
    losses = (0.6 + 2 + 1.8) + (1.8 + 0 + 0.1)
    expected = {"n": 3, "n_quantile": 2, "n_crossed": 1, "mae": 5 / 3, "pinball": losses / 6, "coverage_80": 0.0}
    project.expect("overall", expected | {"interval_score_80": (24 + 19) / 2})
    project.run(LONG.replace("}", ", levels: [0.5]}") + "metrics: [wis]")
    project.expect("overall", {"n_quantile": 3, "wis": 5 / 3})


def test_in_a_wide_table_the_point_forecast_is_no_quantile(project):
    project.csv(t="y,m,m-lo-80,m-hi-80,bare 10,99,10,14,9").run("columns: {forecast: [m, bare], actual: y}\n" + METRICS)
    project.expect(
        "overall",
        {"model": "m", "mae": 89.0, "pinball": 0.2, "coverage_80": 1.0, "interval_score_80": 4.0},
        {"model": "bare", "n": 1, "n_quantile": 0, "pinball": None},
    )


def test_intervals_without_a_median_are_scored(project):
    project.csv(t="t,q,y,f 1,0.25,10,8 1,0.75,10,12").run(
        LONG + "metrics: [coverage_50]\noutput: {path: out, errors: true}"
    )
    project.expect("errors", {"forecast": None, "re": None})
    project.expect("overall", {"n": 1, "n_missing_forecast": 0, "coverage_50": 1.0})


@pytest.mark.parametrize(
    ("rows", "mentions"),
    [
        ("1,0.5,10,8 1,0.5,10,9", ["t=1, q=0.5"]),
        ("1,50,10,8", ["'50'", "between 0 and 1"]),
        ("1,0.4,10,8 1,0.5,11,9", ["t=1", "share its actual"]),
    ],
)
def test_faults_in_a_long_table(project, rows, mentions):
    project.csv(t=f"t,q,y,f {rows}").refuses(LONG + "metrics: [wis]", *mentions)


def test_a_metric_whose_levels_are_absent_is_refused(project):
    project.csv(t="t,q,y,f 1,0.5,10,8").refuses(LONG + "metrics: [coverage_90]", "0.05, 0.95")
