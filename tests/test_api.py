import math
from concurrent.futures import ThreadPoolExecutor

import pytest
from chispa import assert_approx_column_equality, assert_df_equality

import fcerr_spark as fc
from tests.project import KEYED, assert_rows

pytestmark = pytest.mark.portable


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (fc.raw_error, [-30.0, 0.0, 5.0, -8.0, None, None]),
        (fc.percentage_error, [-0.75, None, None, -1.0, None, None]),
        (fc.symmetric_percentage_error, [-1.2, 0.0, 2.0, -2.0, None, None]),
        (fc.log_error, [-math.log(4), None, None, -math.inf, None, None]),
    ],
)
def test_row_errors(spark, error, expected):
    rows = [(10.0, 40.0), (0.0, 0.0), (5.0, 0.0), (0.0, 8.0), (math.nan, 1.0), (1.0, math.inf)]
    frame = spark.createDataFrame(
        [(*row, e) for row, e in zip(rows, expected, strict=True)], "f double, y double, e double"
    )
    frame = frame.withColumn("got", error("f", "y"))
    assert frame.where("e = double('-inf')").count() == frame.where("got = double('-inf')").count()
    assert_approx_column_equality(frame.where("NOT e <=> double('-inf')"), "got", "e", 1e-12)


def test_evaluate_gives_a_row_per_group_and_model(spark):
    frame = spark.createDataFrame(
        [("a", 10, 12, None), ("a", 30, 24, 33), (None, 5, 5, 4)], "g string, y int, p int, q int"
    )
    expected = spark.createDataFrame(
        [("a", "p", 2, 0, 0, 0.2), ("a", "q", 1, 1, 0, 0.1), (None, "p", 1, 0, 0, 0.0), (None, "q", 1, 0, 0, 0.2)],
        "g string, model string, n long, n_missing_forecast long, n_missing_actual long, wape double",
    )
    got = fc.evaluate(frame, forecast=["p", "q"], actual="Y", metrics=["wape"], by=["g"])
    assert_df_equality(got, expected, ignore_row_order=True, ignore_nullable=True)


def test_evaluate_takes_a_long_table_with_weights(spark):
    frame = spark.createDataFrame(
        [("m", 10, 12, 3), ("m", 10, 4, 1), ("m", None, 4, None)], "name string, y int, f int, w int"
    )
    rows = [row.asDict() for row in fc.evaluate(frame, "f", "y", "mae", model="name", weight="w").collect()]
    assert_rows(rows, [{"model": "m", "n": 2, "n_missing_actual": 1, "mae": 3.0}])
    with pytest.raises(Exception, match="weight is missing or negative"):
        fc.evaluate(frame.selectExpr("y", "f", "-w AS w"), "f", "y", "mae", weight="w").collect()


def test_wrong_calls_are_explained(spark):
    frame = spark.range(1).selectExpr("1 AS sales", "2 AS f")
    with pytest.raises(fc.DataError, match="Did you mean `sales`"):
        fc.evaluate(frame, "f", "sale")
    with pytest.raises(fc.DataError, match="holds string"):
        fc.evaluate(frame.selectExpr("'1,200' AS f", "sales"), "f", "sales")
    with pytest.raises(fc.ConfigError, match="history"):
        fc.metric("mase", "f", "sales")


def test_a_run_in_another_thread_borrows_the_programs_session(project, spark):
    with ThreadPoolExecutor() as pool:
        assert pool.submit(fc.run, project.csv(t="y,f 10,8").job()).result().scores[0]["mae"] == 2.0
    assert spark.range(1).count() == 1


def test_a_callers_session_is_left_as_it_was(project, spark):
    cached = spark.range(3).cache()
    before = sorted(spark.sql("SET").collect())
    project.csv(t="s,t,y,f a,1,10,8").run(KEYED)
    project.csv(t="s,t,y,f a,1,10,8 a,1,10,8").refuses(KEYED, "repeats")
    assert sorted(spark.sql("SET").collect()) == before
    assert cached.storageLevel.useMemory
    cached.unpersist()
