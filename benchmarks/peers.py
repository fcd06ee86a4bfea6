"""What users would run instead. Each is a whole program: peers.py NAME DATA OUT MEMORY"""

import os
import sys

MODELS = ["a", "b", "c"]
SERIES = ["store", "item"]
FOUR_GROUPS = {"overall": [], "by_store": ["store"], "by_day": ["date"], "by_series": SERIES}
BY_SERIES = {"by_series": SERIES}


def metrics_sql(f: str) -> dict[str, str]:
    """The default metrics, in SQL that Spark and DuckDB share."""
    pe, le = f"({f} - y) / nullif(y, 0)", f"ln({f} / nullif(y, 0))"
    return {
        "n": f"count({f} - y)",
        "wape": f"sum(abs({f} - y)) / sum(abs(y))",
        "bias": f"avg({f} - y)",
        "mae": f"avg(abs({f} - y))",
        "mse": f"avg(({f} - y) * ({f} - y))",
        "rmse": f"sqrt(avg(({f} - y) * ({f} - y)))",
        "mape": f"avg(abs({pe}))",
        "rmspe": f"sqrt(avg(({pe}) * ({pe})))",
        "smape": f"avg(2 * abs({f} - y) / nullif(abs({f}) + abs(y), 0))",
        "male": f"avg(abs({le}))",
        "emale": f"exp(avg(abs({le})))",
        "rmsle": f"sqrt(avg({le} * {le}))",
        "ermsle": f"exp(sqrt(avg({le} * {le})))",
    }


WIDE = [f"{sql} AS {name}_{model}" for model in MODELS for name, sql in metrics_sql(model).items()]
LONG = [f"{sql} AS {name}" for name, sql in metrics_sql("f").items()]


def start_spark(memory):
    """What a careful user sets for one machine: its memory, and a few shuffle partitions for each core."""
    from pyspark.sql import SparkSession

    return (
        SparkSession.builder.config("spark.driver.memory", memory)
        .config("spark.sql.shuffle.partitions", 4 * os.cpu_count())
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.execution.arrow.pyspark.enabled", "true")
        .getOrCreate()
    )


def check(frame, keys):
    assert frame.groupBy(*keys).count().where("count > 1").isEmpty(), "a key is repeated"


def write_groups(frame, out, groups, aggregates, more_keys=()):
    from pyspark.sql import functions as F

    for name, keys in groups.items():
        frame.groupBy(*keys, *more_keys).agg(*map(F.expr, aggregates)).write.parquet(f"{out}/{name}")


def by_hand(groups, is_checked):
    def program(data, out, memory):
        frame = start_spark(memory).read.parquet(data)
        if is_checked:
            check(frame, [*SERIES, "date"])
        write_groups(frame, out, groups, WIDE)

    return program


def by_hand_joined(data, out, memory):
    spark = start_spark(memory)
    forecasts, actuals = spark.read.parquet(f"{data}/forecasts"), spark.read.parquet(f"{data}/actuals")
    check(forecasts, ["model", *SERIES, "date"])
    check(actuals, [*SERIES, "date"])
    write_groups(forecasts.join(actuals, [*SERIES, "date"], "left"), out, FOUR_GROUPS, LONG, ["model"])


def one_aggregate(data, out, memory):
    write_groups(start_spark(memory).read.parquet(data), out, {"overall": []}, ["avg(abs(a - y)) AS mae_a"])


def mllib(data, out, memory):
    import pyarrow as pa
    import pyarrow.parquet as pq
    from pyspark.ml.evaluation import RegressionEvaluator

    frame = start_spark(memory).read.parquet(data)
    scores = {
        f"{metric}_{model}": [RegressionEvaluator(predictionCol=model, labelCol="y", metricName=metric).evaluate(frame)]
        for model in MODELS
        for metric in ("mae", "mse", "rmse")
    }
    pq.write_to_dataset(pa.table(scores), f"{out}/overall")


def utilsforecast(data, out, memory):
    from utilsforecast import losses
    from utilsforecast.evaluation import evaluate

    frame = start_spark(memory).read.parquet(data)
    frame = frame.selectExpr("store * 1000 + item AS unique_id", "date AS ds", "y", *MODELS)
    metrics = [losses.mse, losses.rmse, losses.mae, losses.mape, losses.smape, losses.bias, losses.wape]
    evaluate(frame, metrics, models=MODELS).write.parquet(f"{out}/by_series")


def duckdb(groups, aggregates=WIDE, is_joined=False, is_checked=True):
    def program(data, out, memory):
        import duckdb

        database = duckdb.connect(config={"memory_limit": memory.replace("g", "GiB")})
        sides = {"forecasts": ["model"], "actuals": []} if is_joined else {"": []}
        for side, more_keys in sides.items():
            database.sql(
                f"CREATE VIEW t{side} AS FROM read_parquet('{data}/{side}/*/*.parquet', hive_partitioning = 1)"
            )
            keys = ", ".join([*more_keys, *SERIES, "date"])
            assert (
                not is_checked
                or not database.sql(f"SELECT 1 FROM t{side} GROUP BY {keys} HAVING count(*) > 1").fetchall()
            )
        table = "tforecasts LEFT JOIN tactuals USING (store, item, date)" if is_joined else "t"
        for name, keys in groups.items():
            os.makedirs(f"{out}/{name}")
            query = f"SELECT {', '.join([*keys, *['model'] * is_joined, *aggregates])} FROM {table} GROUP BY ALL"
            database.sql(f"COPY ({query}) TO '{out}/{name}/0.parquet'")

    return program


def only(*metrics):
    return [aggregate for aggregate in WIDE if aggregate.rpartition(" ")[2][:-2] in metrics]


SEVEN = ("mse", "rmse", "mae", "mape", "smape", "bias", "wape")
PROGRAMS = {
    "hand-series": by_hand(BY_SERIES, is_checked=True),
    "hand-four": by_hand(FOUR_GROUPS, is_checked=True),
    "hand-four-unchecked": by_hand(FOUR_GROUPS, is_checked=False),
    "hand-joined": by_hand_joined,
    "one-aggregate": one_aggregate,
    "mllib": mllib,
    "utilsforecast": utilsforecast,
    "duckdb-series": duckdb(BY_SERIES),
    "duckdb-seven": duckdb(BY_SERIES, only(*SEVEN)),
    "duckdb-four": duckdb(FOUR_GROUPS),
    "duckdb-joined": duckdb(FOUR_GROUPS, LONG, is_joined=True),
    "duckdb-overall": duckdb({"overall": []}, only("mae", "mse", "rmse")),
}

if __name__ == "__main__":
    PROGRAMS[sys.argv[1]](*sys.argv[2:])
