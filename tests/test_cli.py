import json
import subprocess
import sys
from contextlib import nullcontext

import psutil
import pyarrow.parquet as pq
import pytest

from fcerr_spark import __version__, cli
from tests.project import KEYED, ROOT


@pytest.fixture
def fcerr(monkeypatch, capsys, spark):
    """The command, on the tests' session."""
    monkeypatch.setattr(cli, "command_session", lambda *_: nullcontext(spark))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["fcerr", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code, *capsys.readouterr()

    return run


def test_commands_that_need_no_spark(fcerr, offline):
    assert fcerr("--version")[:2] == (0, f"fcerr-spark {__version__}\n")
    assert "exp(male)" in fcerr("metrics")[1]
    assert "forecasts" in json.loads(fcerr("schema")[1])["required"]
    code, out, _ = fcerr("validate", offline.job(KEYED + "state: {path: s}\ngroups: {a: [], b: {last: 3}}"))
    assert (code, out.splitlines()[2:]) == (
        0,
        ["Stored in its state: a, audit.", "Computed from the sources on every run: b."],
    )


def test_the_summary_keeps_users_text_as_text(fcerr, offline):
    offline.write("t.csv", "m,y,f\n[bold]x\x1b[2J,10,20\n")
    code, out, err = fcerr("run", offline.job("columns: {model: m, forecast: f, actual: y}"))
    assert code == 0
    assert "[bold]x\\x1b[2J" in out
    assert "×2.000" in out
    assert "Scoring" in err


def test_a_failed_check_exits_with_4_after_strict_json(fcerr, offline):
    offline.csv(t="y,f 10,0").job("checks: [{table: overall, expect: 'mae < ${var.most}'}]")
    code, out, _ = fcerr("run", offline.file, "--var", "most=3", "--json")
    result = json.loads(out, parse_constant=pytest.fail)
    assert (code, result["scores"][0]["male"], result["checks"][0]["n_failed"]) == (4, "Infinity", 1)


@pytest.mark.parametrize(
    ("job", "arguments", "code"),
    [
        ("output: {path: job.yaml/x}", [], 1),
        ("metrics: [x]", [], 2),
        ("", ["--var", "x"], 2),
        ("", ["--start", "2026-01-01"], 2),
        ("forecasts: {path: gone}", [], 3),
    ],
)
def test_each_kind_of_failure_has_its_exit_code(fcerr, offline, job, arguments, code):
    got, out, err = fcerr("run", offline.csv(t="y,f 1,1").job(job), *arguments)
    assert (got, out) == (code, "")
    assert err.splitlines()[-1].startswith("Error: ")


def test_the_demo_leaves_other_peoples_folders_alone(fcerr, offline):
    offline.write("job.yaml", "mine")
    assert fcerr("demo", offline.folder)[0] == 2
    assert offline.file.read_text() == "mine"


def test_a_process_of_its_own_shows_nothing_of_java(offline):
    job = offline.csv(t="y,f 10,8").job("forecasts: {path: t.csv, where: open = 1}")
    done = subprocess.run(["fcerr", "run", job], capture_output=True, text=True)
    assert done.returncode == 3
    assert "no column `open`" in done.stderr
    assert all(" s  " in line for line in done.stderr.splitlines()[:-1])


@pytest.mark.slow
def test_a_jvm_that_is_killed_is_named_as_the_cause(offline):
    job = offline.csv(t="y,f 10,8").job()
    with psutil.Popen(["fcerr", "run", job], stderr=subprocess.PIPE, text=True) as process:
        assert any("Scoring" in line for line in process.stderr)
        (jvm,) = process.children()
        jvm.kill()
        *log, error = process.stderr
        assert process.wait() == 1
    assert all(" s  " in line for line in log)
    assert error.startswith("Error: Spark stopped in the middle of the run")


@pytest.mark.slow
def test_spark_submit_with_two_executors_that_have_no_python(offline):
    for day in range(4):
        offline.write(f"t/t={day}/0.parquet", {"s": ["a"], "y": [10], "f": [10 + day]})
    offline.job(
        KEYED
        + "forecasts: {path: t}\ngroups: {g: [t]}\n"
        + "spark: {spark.sql.parquet.compression.codec: zstd, spark.sql.files.maxRecordsPerFile: 1}"
    )
    options = ["--master", "local-cluster[2,1,1024]", "--conf", "spark.sql.parquet.compression.codec=gzip"]
    options += ["--conf", "spark.pyspark.python=/no/python", "--conf", f"spark.pyspark.driver.python={sys.executable}"]
    command = ["spark-submit", *options, ROOT / "jobs/evaluate.py", offline.file, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=offline.folder)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)["scores"][0]["bias"] == 1.5
    rows_per_file = [pq.read_metadata(file).num_rows for file in (offline.folder / "out/g").glob("*.gz.parquet")]
    assert (sum(rows_per_file), max(rows_per_file)) == (4, 1)  # spark-submit's codec, and the job's file size


@pytest.mark.slow
def test_the_command_over_spark_connect(offline):
    job = offline.csv(t="y,f 10,8").job("spark: {spark.remote: 'local[2]'}")
    done = subprocess.run(["fcerr", "run", job, "--json"], capture_output=True, text=True, cwd=offline.folder)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["scores"][0]["mae"] == 2.0
