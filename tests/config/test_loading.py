import pytest

from fcerr_spark import ConfigError
from fcerr_spark.config.loading import load_job
from fcerr_spark.config.secrets import redact
from tests.project import KEYED, TWO_TABLES


def problems(project, text, **variables):
    with pytest.raises(ConfigError) as raised:
        load_job(project.job(text), variables)
    return str(raised.value)


def test_scalars_mean_what_was_typed(offline):
    job = load_job(offline.job("columns: {actual: 007, forecast: 12:30}\ngroups: {off: [NO]}\nlog_offset: 2e-3"))
    assert (job.columns.actual, job.columns.forecast, job.log_offset) == ("007", ["12:30"], 0.002)
    assert job.groups["off"].by == ["NO"]


def test_all_errors_come_together_with_lines_and_suggestions(offline):
    lines = problems(
        offline, "metrics: [wpae]\nfrequncy: day\ntimezone: Europe/Berln\ntimezone: Europe/Berln"
    ).splitlines()
    assert [line.split("job.yaml:")[1][0] for line in lines] == ["1", "2", "4", "4"]
    for word in ("`wape`", "`frequency`", "`Europe/Berlin`", "repeated"):
        assert any(word in line for line in lines)


@pytest.mark.parametrize(
    "text", ["forecasts:\u00a0{path: a}", "forecasts:\n\u00a0\u00a0path: a", "metrics\u00a0: [mae]"]
)
def test_a_no_break_space_is_named_as_the_likely_cause(offline, text):
    assert "no-break space" in problems(offline, text)


def test_a_name_may_hold_a_no_break_space(offline):
    assert load_job(offline.job("columns: {actual: net\u00a0sales, forecast: f}")).columns.actual == "net\u00a0sales"


def test_variables_are_filled_in_after_parsing(offline, monkeypatch):
    monkeypatch.setenv("FOLDER", "a: b")
    job = load_job(offline.job('forecasts: {path: "${env.FOLDER}/${var.day}"}'), {"day": "}, x: {"})
    assert job.forecasts.path == ["a: b/}, x: {"]
    assert "--var day=" in problems(offline, 'forecasts: {path: "${var.day}"}')


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("groups: {audit: []}", "Another result table"),
        ("groups: {../up: []}", "folder's name"),
        ("groups: {g: [n]}", "of their own"),
        ("groups: {g: {average: series}}", "columns.series"),
        (KEYED + "groups: {g: {previous: 3}}", "needs `last`"),
        (KEYED + "groups: {g: {by: [a], sum_to: [b]}}", "subset"),
        (KEYED + "groups: {g: {sum_to: [s], metrics: [wis]}}", "quantiles do not add up"),
        (KEYED + TWO_TABLES + "metrics: [mase]", "`season`"),
        (KEYED + "season: 7\nmetrics: [mase]", "`history`"),
        (KEYED + TWO_TABLES + "compare: {baseline: naive, metrics: [bias]}", "lower is better"),
        (KEYED + TWO_TABLES + "compare: {baseline: naive, metrics: [wis]}", "no quantiles"),
        ("columns: {actual: y, forecast: [ets, lgbm]}\ncompare: {baseline: est}", "Did you mean `ets`"),
        ("columns: {actual: y, forecast: [a, b], model: m}", "one column per model"),
        ("columns: {actual: y, forecast: f, levels: [0.1, 0.5]}\nmetrics: [dispersion]", "pair up"),
        ("columns: {actual: y, forecast: f, levels: [0.1, 0.9]}\nmetrics: [coverage_50]", "0.25, 0.75"),
        ("state: {path: s}", "columns.time"),
        ("checks: [{table: overal, expect: n > 0}]", "Did you mean `overall`"),
        ("forecasts: {path: a, table: b}", "exactly one"),
        ("forecasts: {path: a, time_format: dd/mm/yyyy}", "MM the month"),
        ("forecasts: t.csv", "{path: …}"),
        ("exclude: !(sales > 0)", "starts with `!`"),
        ("output: {table: 'a; DROP TABLE b'}", "db.prefix"),
        ("series: [s]", "under `columns`"),
        ("groups: {" + ", ".join(f"g{n}: []" for n in range(201)) + "}", "limit is 200"),
        ("columns: {actual: y, forecast: [" + ", ".join(f"m{n}" for n in range(1001)) + "]}", "limit is 1,000"),
        ("metrics: &a [*a]", "aliases"),
        ("exclude: ! is_open", "in quotes"),
        ("metrics: mae, mse", "[mae, mse]"),
        ("groups: [store]", "Give each group a name"),
        ("forecast: {path: a}", "Did you mean `forecasts`"),
        (KEYED + "history: {path: h, actual: value}", "`rename`"),
        (KEYED + "groups: {g: {sum_to: [s]}}\ncompare: {baseline: f, metrics: [wis]}", "compare.metrics: `wis`"),
        ("metrics: [mae", "not valid YAML"),
    ],
    ids=lambda value: value[-30:],
)
def test_what_has_no_meaning_is_refused_with_the_reason(offline, text, reason):
    assert reason in problems(offline, text)


def test_a_yaml_error_does_not_quote_a_password(offline):
    assert "sesame" not in problems(offline, "spark: {password: *sesame}")


def test_secrets_are_known_wherever_they_stand(offline, monkeypatch):
    monkeypatch.setenv("LOGIN", "from-env")
    options = '{url: "jdbc:postgresql://db/x?password=in%20url", password: typed, user: "${env.LOGIN}"}'
    job = load_job(offline.job(f"forecasts: {{format: jdbc, table: t, options: {options}}}"))
    assert redact("typed, in url, in%20url, from-env, t", job.secrets) == "***, ***, ***, ${env.LOGIN}, t"
