import csv
import json

import pytest

from fcerr_spark import ConfigError, FcerrError
from fcerr_spark.config.loading import load_job
from fcerr_spark.storage.files import LocalFiles
from fcerr_spark.storage.folders import Folders
from tests.project import setting


@pytest.mark.portable
def test_other_files_in_a_tables_folder_start_with_an_underscore(project):
    project.csv(t="y,f 10,8").run("")
    project.csv(t="y,f 10,7").run()
    project.expect("overall", {"mae": 3.0})
    assert all(file.name.startswith(("part-", "_")) for file in (project.folder / "out/overall").iterdir())
    assert sorted(file.name for file in (project.folder / "out").iterdir()) == ["audit", "overall"]

    precious = project.write("out/audit/notes.txt", "mine")
    project.csv(t="y,f 10,1").refuses(None, "out/audit", "did not write", error=FcerrError)
    project.expect("overall", {"mae": 3.0})
    assert precious.exists()


@pytest.mark.portable
@pytest.mark.parametrize(
    "job", ["forecasts: {path: out/overall}", "forecasts: {path: out}\noutput: {path: out/scores}"]
)
def test_results_and_input_may_not_overlap(project, job):
    project.write("out/overall/0.parquet", {"y": [1], "f": [1]})
    project.refuses(job, "overlaps", error=ConfigError)


@pytest.mark.portable
def test_an_unwritable_output_is_one_line(project):
    message = project.csv(t="y,f 10,8", x="").refuses(
        "output: {path: x.csv/out}", "Cannot write", "x.csv/out", error=FcerrError
    )
    assert "\n" not in message


def test_a_failure_while_storing_the_last_table_replaces_none(project, monkeypatch):
    project.csv(t="y,f 10,8").run("")
    stage = Folders.stage
    monkeypatch.setattr(
        Folders, "stage", lambda self, name, table: stage(self, name, table) if name != "audit" else 1 / 0
    )
    project.csv(t="y,f 10,1").refuses(None, error=FcerrError)
    project.expect("overall", {"mae": 2.0})


@pytest.mark.portable
def test_csv_results_are_safe_in_a_spreadsheet_and_read_back_whole(project, spark):
    names = ["=SUM(A1)", "@x", "+cmd", "-5", "'=kept", 'say "hi",\nthen', " padded"]
    project.write("t.parquet", {"=g": names, "y": [10] * len(names), "f": [8] * len(names)})
    project.run("forecasts: {path: t.parquet}\ngroups: {g: ['=g']}\noutput: {path: out, format: csv}")
    (file,) = (project.folder / "out/g").glob("*.csv")
    with file.open(newline="") as text:
        rows = list(csv.DictReader(text))
    assert {row["'=g"] for row in rows} == {"'=SUM(A1)", "'@x", "'+cmd", "-5", "''=kept", *names[-2:]}
    assert {row["bias"] for row in rows} == {"-2.0"}
    assert {row["=g"] for row in Folders(spark, load_job(project.file)).read("g").collect()} == set(names)


def test_a_hadoop_file_system_serves_sources_state_and_results(project, spark, monkeypatch):
    project.write("t/t=1/0.parquet", {"y": [10], "f": [8]})
    project.write("t/t=2/0.parquet", {"y": [10.5], "f": [6.5]})
    project.csv(k="t;k 1;a 2;a")
    monkeypatch.delattr(LocalFiles, "find")
    job = """forecasts: {path: "viewfs://lake/x/t"}
attributes: [{path: "viewfs://lake/x/k.csv"}]
columns: {time: t, forecast: f, actual: y}
groups: {g: [k]}
state: {path: "viewfs://lake/x/state"}
output: {path: "viewfs://lake/x/out", format: json}"""
    with setting(spark, "fs.viewfs.mounttable.lake.link./x", project.folder.as_uri()):
        project.run(job)
        project.write("t/t=2/0.parquet", {"y": [10], "f": [2]})
        assert list(project.run().rescored) == ["2"]
    (line,) = (line for file in (project.folder / "out/g").glob("part-*") for line in file.read_text().splitlines())
    assert (json.loads(line)["k"], json.loads(line)["mae"]) == ("a", 5.0)
