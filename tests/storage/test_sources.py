import gzip
from datetime import date, datetime

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from fcerr_spark import ConfigError, FcerrError
from tests.project import KEYED, setting

pytestmark = pytest.mark.portable
FOLDER = "forecasts: {path: t}\n"
ROW = {"y": [10.0], "f": [8.0]}


def test_partition_values_stay_as_written(project):
    for value in ("007", "7", "a%2Fb", "__HIVE_DEFAULT_PARTITION__"):
        project.write(f"t/store={value}/day=2026-01-05/0.parquet", ROW)
    project.run("forecasts: {path: 't/*/*/*.parquet'}\ngroups: {g: [store, day]}")
    project.expect("g", *({"store": store, "day": "2026-01-05", "n": 1} for store in ("007", "7", "a/b", None)))


def test_parquet_as_pipelines_leave_it(project):
    def midnight(day, unit):
        return pa.array([datetime(2026, 1, day)], pa.timestamp(unit))

    project.write("t/1.parquet", {"s": [7], "t": midnight(1, "ns"), "y": [10], "f": pa.array([8], "uint8")})
    project.write(
        "t/2.parquet",
        {"S": pa.array(["7"]).dictionary_encode(), "t": [date(2026, 1, 2)], "y": [10.5], "f": [6.5], "late": [10.0]},
    )
    project.write("t/3.parquet", {"s": [7.0], "t": midnight(3, "ms"), "y": [10.0], "f": [None], "other": [[1]]})
    project.run(FOLDER + KEYED.replace("forecast: f", "forecast: [f, late]") + "groups: {g: [s]}")
    project.expect(
        "g", {"s": "7", "model": "f", "n": 2, "mae": 3.0}, {"model": "late", "n_missing_forecast": 2, "mae": 0.5}
    )
    project.expect("audit", *({"model": model, "last_time": "2026-01-02 00:00:00"} for model in ("f", "late")))


def test_old_style_timestamps_are_instants(project):
    table = pa.table(ROW | {"s": [1], "t": pa.array([datetime(2026, 1, 1, 23)], pa.timestamp("ns"))})
    pq.write_table(table, project.folder / "t", use_deprecated_int96_timestamps=True)
    project.run(FOLDER + KEYED + "frequency: day\ntimezone: Europe/Athens")
    project.expect("audit", {"last_time": "2026-01-02"})


def test_orc_and_json_lines(project):
    (project.folder / "t/s=01").mkdir(parents=True)
    pyarrow.orc.write_table(pa.table({"t": [1, 2], "f": [8.0, 9.0]}), project.folder / "t/s=01/0.orc")
    project.write("1.jsonl", '{"s": "01", "t": 1, "y": 10}\n\n')
    project.write("2.jsonl.gz", gzip.compress(b'{"y": 10.5, "t": 2, "s": "01", "more": {"a": 1}}\n'))
    project.run(FOLDER + KEYED + "actuals: {path: [1.jsonl, 2.jsonl.gz]}")
    project.expect("overall", {"n": 2, "mae": 1.75})


def test_tables_queries_and_other_formats(project, spark):
    spark.sql("SELECT 'a' AS s, 1 AS t, 8 AS f").createOrReplaceTempView("made")
    project.write("s/lines", "a\n")
    project.run(f"""{KEYED}forecasts: {{table: made}}
actuals: {{query: "SELECT s, t, f + 2 AS y FROM made;"}}
attributes: [{{path: s, format: text, rename: {{value: s}}, derive: {{k: upper(s)}}}}]
groups: {{g: [k]}}""")
    project.expect("g", {"k": "A", "mae": 2.0})
    project.refuses("forecasts: {table: nowhere}", "nowhere")
    project.refuses("forecasts: {query: DROP VIEW made}", "forecasts", error=FcerrError)
    assert spark.catalog.tableExists("made")
    project.refuses("forecasts: {path: s, format: no_such}", "no_such", "JAR", error=ConfigError)


def test_a_callers_stale_cache_of_the_same_file_is_not_used(project, spark):
    cached = spark.read.parquet(str(project.write("t/0.parquet", ROW))).cache()
    assert cached.count() == 1
    project.write("t/0.parquet", {"y": [10.0], "f": [1.0]})
    project.run(FOLDER)
    project.expect("overall", {"mae": 9.0})
    cached.unpersist()


def test_a_files_own_column_wins_over_its_folders(project):
    project.write("t/k=a%2Fb/day=1/0.parquet", ROW | {"day": [2]})
    project.run(FOLDER + "groups: {g: [k, day]}")
    project.expect("g", {"k": "a/b", "day": 2})


def damaged_pages(project):
    content = project.write("t/2.parquet", ROW).read_bytes()
    project.write("t/2.parquet", content[:4] + b"\xff" * 60 + content[64:])


@pytest.mark.parametrize(
    ("spoil", "mentions"),
    [
        (lambda project: project.write("t/2.parquet", "PAR1 cut short"), ["2.parquet", "damaged"]),
        (damaged_pages, ["2.parquet"]),
        (lambda project: (project.folder / "t/1.parquet").unlink(), ["no files"]),
        (lambda project: project.write("t/2.csv", "y,f\n1,1\n"), ["different kinds"]),
        (lambda project: project.write("t/1.parquet.1", ROW), ["different kinds"]),
        (lambda project: project.write("t/_delta_log/0.json", "{}"), ["format: delta"]),
    ],
)
def test_a_spoiled_source_gives_one_line_and_keeps_the_earlier_result(project, spark, spoil, mentions):
    project.write("t/1.parquet", ROW)
    project.run(FOLDER + "metrics: [mae]")
    spoil(project)
    with setting(spark, "spark.sql.files.ignoreCorruptFiles", "true"):
        assert "\n" not in project.refuses(None, *mentions)
    project.expect("overall", {"n": 1, "mae": 2.0})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.jsonl", '{"y": 1, "f": 1}\n{"y": 1, "f"\n'),
        ("t.csv.gz", gzip.compress(b"y,f\n" + b"10,8\n" * 99)[:-9]),
        ("t.orc", "x" * 99),
    ],
    ids=["json", "gzip", "orc"],
)
def test_a_damaged_file_of_another_format_is_refused(project, name, content):
    project.write(name, content)
    assert "\n" not in project.refuses(f"forecasts: {{path: {name}}}", name)
