import subprocess
import sys

import pytest

from fcerr_spark import FcerrError
from tests.project import ROOT


@pytest.mark.portable
def test_catalog_results_replace_only_their_own_tables(project, spark):
    spark.sql("CREATE DATABASE shop")
    output = "output: {table: shop.acc}\n"
    project.csv(t="y,f 10,8").run(output + "metrics: [mae]")
    project.csv(t="y,f 10,7").run(output + "metrics: [bias]")
    project.csv(t="y,f 10,6").run()
    project.csv(t="y,f 10,x").refuses(None, "'x'")
    assert [row.bias for row in spark.table("shop.acc_overall").collect()] == [-4.0]
    assert sorted(table.name for table in spark.catalog.listTables("shop") if not table.isTemporary) == [
        "acc_audit",
        "acc_overall",
    ]

    spark.sql("CREATE TABLE shop.acc_mine USING parquet AS SELECT 1 AS precious")
    project.refuses(output + "groups: {mine: []}", "shop.acc_mine", error=FcerrError)
    project.refuses(
        output + "forecasts: {query: 'SELECT n AS y, bias AS f FROM shop.acc_overall'}", "is read as", error=FcerrError
    )
    project.refuses("output: {table: nowhere.acc}", "`nowhere`", error=FcerrError)
    assert spark.table("shop.acc_mine").columns == ["precious"]


_IN_HIVE = """
import sys
from pyspark.sql import SparkSession
options = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=400m"
builder = SparkSession.builder.config("spark.driver.extraJavaOptions", options)
spark = builder.enableHiveSupport().getOrCreate()
for statement in sys.argv[1:]:
    rows = spark.sql(statement).collect()
print([tuple(row) for row in rows])
"""


@pytest.mark.slow
def test_the_hive_metastore_across_restarts(offline):
    def process(*arguments):
        return subprocess.run(arguments, cwd=offline.folder, capture_output=True, text=True, check=True).stdout

    process(
        *(sys.executable, "-c", _IN_HIVE, "CREATE DATABASE shop"),
        "CREATE TABLE shop.made (y int, f int) PARTITIONED BY (t date) STORED AS PARQUET",
        "INSERT INTO shop.made VALUES (10, 8, DATE '2026-01-01'), (10, 16, DATE '2026-01-02')",
    )
    offline.job("""forecasts: {table: shop.made, where: "t <= '${var.to}'"}
columns: {time: t, forecast: f, actual: y}
spark: {spark.sql.catalogImplementation: hive}
output: {table: shop.acc}""")
    process("fcerr", "run", "job.yaml", "--var", "to=2026-01-01")
    process("spark-submit", ROOT / "jobs/evaluate.py", "job.yaml", "--var", "to=2026-01-02")
    assert process(sys.executable, "-c", _IN_HIVE, "SELECT n, mae FROM shop.acc_overall").strip().endswith("[(2, 4.0)]")
