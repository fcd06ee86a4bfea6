import os
import sys
from pathlib import Path

import pytest
from pyspark.sql import SparkSession

from tests.project import Project

JDBC_DRIVER = Path("/usr/share/java/postgresql.jar")
os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")


def pytest_addoption(parser):
    parser.addoption("--remote", help="run over Spark Connect: local[2], or the sc:// URL of a server on this machine")


@pytest.fixture(scope="session", autouse=True)
def own_cache_folder(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    """A session as a caller might bring it: neither its zone nor its JVM's is the job's."""
    settings = {"spark.sql.session.timeZone": "America/Los_Angeles", "spark.sql.shuffle.partitions": "2"}
    remote = request.config.getoption("--remote")
    if not (remote or "").startswith("sc:"):
        settings |= {
            "spark.driver.memory": "3g",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC "
            "-XX:ReservedCodeCacheSize=400m -Duser.timezone=Asia/Tokyo",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.python.sql.dataFrameDebugging.enabled": "false",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        }
        settings |= {"spark.driver.extraClassPath": str(JDBC_DRIVER)} if JDBC_DRIVER.exists() else {}
    builder = SparkSession.builder.remote(remote) if remote else SparkSession.builder.master("local[2]")
    session = builder.config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def project(tmp_path, spark):
    return Project(tmp_path, spark)


@pytest.fixture
def generated_code(monkeypatch):
    """Runs a few rows the way that many are run."""
    for limit in ("tuning._SMALL", "scoring.pairing._MANY_ACTUALS", "scoring.survey._MANY_ROWS"):
        monkeypatch.setattr(f"fcerr_spark.{limit}", 0)


@pytest.fixture
def offline(tmp_path):
    """A project for tests that start no Spark, or their own."""
    return Project(tmp_path, None)


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("FCERR_TEST_DATA")
    if not folder:
        pytest.skip("FCERR_TEST_DATA does not name the folder of public forecasts")
    return Path(folder).resolve()
