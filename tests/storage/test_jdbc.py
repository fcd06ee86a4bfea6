"""Against a real PostgreSQL, started here on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from fcerr_spark import FcerrError
from tests.conftest import JDBC_DRIVER
from tests.project import ROOT

pytestmark = pytest.mark.slow
PASSWORD = "hunter2-sesame"


@pytest.fixture(scope="module")
def port():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not programs or not JDBC_DRIVER.exists():
        pytest.skip("needs Debian's postgresql and libpostgresql-jdbc-java")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        free = probe.getsockname()[1]
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:

        def program(name, *arguments):
            subprocess.run(
                [programs / name, "-D", "data", *arguments],
                user=user,
                cwd=folder,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        program("initdb", "-U", "scorer", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8", "--no-sync")
        program("pg_ctl", "-l", "log", "-o", f"-p {free} -h 127.0.0.1 -k {folder}", "-w", "start")
        yield free
        program("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def sql(port):
    def run(statements):
        command = ["psql", "-h", "127.0.0.1", "-p", str(port), "-U", "scorer", "-qAtc", statements, "postgres"]
        return subprocess.check_output(command, env=os.environ | {"PGPASSWORD": PASSWORD}, text=True).strip()

    run("DROP SCHEMA IF EXISTS shop CASCADE; CREATE SCHEMA shop")
    run("CREATE TABLE shop.made AS SELECT 'a' AS \"Store's\", timestamp '2026-03-08 02:30' AS t, 10 AS y, 8.0 AS f")
    return run


def job(port, password=PASSWORD, table="shop.made"):
    options = f'{{url: "jdbc:postgresql://127.0.0.1:{port}/postgres?password={password}", user: scorer}}'
    return f"""forecasts: {{format: jdbc, table: {table}, options: {options}}}
columns: {{series: ["Store's"], time: t, forecast: f, actual: y}}
groups: {{g: ["Store's", t]}}
output: {{format: jdbc, table: shop.acc, options: {options}}}
"""


@pytest.mark.portable
def test_replacing_keeps_grants_and_indexes_and_a_failure_keeps_the_rows(project, port, sql):
    project.run(job(port) + "metrics: [mae, mse]")
    assert sql("SELECT t, mae FROM shop.acc_g") == "2026-03-08 02:30:00|2"
    sql("CREATE INDEX by_model ON shop.acc_g (model); GRANT SELECT ON shop.acc_g TO PUBLIC; UPDATE shop.made SET f = 0")
    project.run(job(port) + "metrics: [mae, male]")
    assert sql("SELECT mae, male FROM shop.acc_g") == "10|Infinity"
    assert (
        sql(
            "SELECT indexname, has_table_privilege('public', 'shop.acc_g', 'SELECT') "
            "FROM pg_indexes WHERE schemaname = 'shop'"
        )
        == "by_model|t"
    )

    sql("ALTER TABLE shop.acc_audit ADD CHECK (n < 2); INSERT INTO shop.made VALUES ('b', now(), 1, 1)")
    project.refuses(None, "check constraint", error=FcerrError)
    assert sql("SELECT mae FROM shop.acc_g") == "10"
    tables = sql("SELECT tablename FROM pg_tables WHERE schemaname = 'shop'")
    assert sorted(tables.split()) == ["acc__fcerr", "acc_audit", "acc_g", "made"]


@pytest.mark.portable
def test_foreign_and_missing_tables_are_named(project, port, sql):
    project.refuses(job(port, table="shop.nowhere"), "shop.nowhere")
    sql("CREATE TABLE shop.acc_g AS SELECT 1 AS precious")
    project.refuses(job(port), "shop.acc_g", "did not write", error=FcerrError)
    assert sql("SELECT precious FROM shop.acc_g") == "1"


@pytest.mark.parametrize(("password", "code"), [(PASSWORD, 0), ("wrong-sesame", 1)])
def test_a_password_appears_nowhere(offline, port, sql, password, code):
    offline.job(job(port, "${env.DB_PASSWORD}") + f"state: {{path: state}}\nspark: {{spark.jars: {JDBC_DRIVER}}}")
    command = ["fcerr", "run", offline.file, "--verbose", "--report", offline.folder / "report.html"]
    done = subprocess.run(command, env=os.environ | {"DB_PASSWORD": password}, capture_output=True)
    assert done.returncode == code, done.stderr
    stored = [file.read_bytes() for file in offline.folder.rglob("*") if file.is_file()]
    assert not any(b"sesame" in content for content in (done.stdout, done.stderr, *stored))


def test_the_example(project, port, sql, monkeypatch):
    sql("""CREATE SCHEMA retail;
        CREATE TABLE retail.sales AS SELECT 1 AS store, date '2026-01-01' AS day, 100 AS sales;
        CREATE TABLE retail.forecasts AS SELECT store, day AS date, 110 AS ets, 95 AS lgbm FROM retail.sales""")
    for name, value in (
        ("URL", f"jdbc:postgresql://127.0.0.1:{port}/postgres"),
        ("USER", "scorer"),
        ("PASSWORD", PASSWORD),
    ):
        monkeypatch.setenv(f"DB_{name}", value)
    project.run((ROOT / "conf/jdbc.yaml").read_text())
    assert sql("SELECT model, wape FROM retail.accuracy_overall ORDER BY 1").split() == ["ets|0.1", "lgbm|0.05"]
