"""Stored sums outlive the rows that they were made from."""

import shutil

from fcerr_spark import ConfigError
from tests.incremental.nightly import FROZEN, JANUARY, NIGHTLY, put
from tests.project import KEYED


def test_history_shrinks_only_when_told_to(two_months):
    project = two_months
    shutil.rmtree(project.folder / "a/t=2026-01-30")
    project.refuses(None, JANUARY, "actuals", "freeze_before", "--full-refresh")
    project.run(FROZEN, full_refresh=True)
    project.expect("overall", {"n": 2, "mae": 3.0})
    project.refuses(FROZEN.replace("[mae]", "[mse]"), "frozen", error=ConfigError)
    project.refuses(NIGHTLY.replace("path: state", "path: state, period: year"), JANUARY)
    project.run(NIGHTLY, start=JANUARY, end="2026-01-02")
    project.expect("overall", {"n": 1, "mae": 5.0})


def test_frozen_identifiers_stay_as_written_when_the_rest_become_numbers(project):
    job = "forecasts: {path: f}\n" + KEYED + "groups: {g: [s]}\nstate: {path: state, freeze_before: 2}"
    project.write("f/s=007/0.parquet", {"t": [1], "y": [10], "f": [8]})
    project.write("f/s=7/0.parquet", {"t": [2], "y": [10], "f": [5]})
    project.run(job)
    shutil.rmtree(project.folder / "f/s=007")
    project.run()
    project.expect("g", {"s": "007", "mae": 2.0}, {"s": "7", "mae": 5.0})


def test_a_lookup_may_come_into_use_and_out_of_it_beside_kept_periods(two_months):
    project, job = two_months.csv(s="s,region a,N b,S"), FROZEN + "attributes: [{path: s.csv}]\n"
    shutil.rmtree(project.folder / "state")
    edits = ["{overall: [], g: [region]}", "{overall: []}", "{overall: [], g: {by: [region], last: 7}}"]
    for forecast, groups in zip((15, 17, 19), edits, strict=True):
        put(project, "f", "2026-02-02", a=forecast, b=10)
        project.run(f"{job}groups: {groups}")
        project.expect("overall", {"n": 2, "mae": (1 + forecast - 10) / 2})
