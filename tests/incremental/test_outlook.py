import random
from datetime import date, timedelta

import pytest
from pyspark import SparkContext

from fcerr_spark.config.loading import load_job
from fcerr_spark.incremental.outlook import is_light
from fcerr_spark.incremental.periods import Window
from tests.project import KEYED

JOB = KEYED + "forecasts: {path: t}\nattributes: [{path: s.csv}]\nfrequency: day\nstate: {path: state, period: week}\n"


def test_a_night_is_light_only_while_most_of_the_table_stays_unread(project, monkeypatch):
    def write(day):
        rows = {"s": [1], "y": [1.0], "f": [2.0], "unused": [random.Random(day).randbytes(20_000)]}
        project.write(f"t/t={date(2026, 1, 1) + timedelta(days=day)}/0.parquet", rows)

    def guess(text=JOB, **window):
        with monkeypatch.context() as patch:
            patch.setattr(SparkContext, "_active_spark_context", None)
            return is_light(load_job(project.job(text), {}), Window(**window))

    monkeypatch.setattr("fcerr_spark.incremental.outlook._LIGHT_WITH_STATE", 15 * 20_000)
    for day in range(30):
        write(day)
    project.csv(s="s,region 1,N")
    assert not guess()
    project.run()
    write(30)
    assert guess()
    assert guess(JOB + "groups: {recent: {last: 3, previous: 3}}")
    assert not guess(JOB + "groups: {recent: {last: 14, previous: 14}}")
    assert not guess(full_refresh=True)
    for edit in ("log_offset: 1", "groups: {g: [s]}", "output: {path: out, errors: true}", "exclude: y > rand()"):
        assert not guess(JOB + edit), edit
    project.csv(s="s,region 1,S")
    assert not guess()


@pytest.mark.parametrize(("path", "expected"), [("t.csv", True), ("gone.csv", False), ("hdfs:///t.csv", False)])
def test_only_small_files_on_this_machine_are_light(offline, path, expected):
    offline.csv(t="y,f 1,2")
    assert is_light(load_job(offline.job(f"forecasts: {{path: '{path}'}}"), {}), Window()) == expected
