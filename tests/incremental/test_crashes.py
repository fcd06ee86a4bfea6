"""Whatever stops a run, the next gives the right result with no tidying by hand."""

import itertools
import os
import random
import signal
import subprocess
import time

import pytest

from fcerr_spark import FcerrError
from fcerr_spark.storage.files import LocalFiles
from fcerr_spark.storage.folders import Folders
from fcerr_spark.storage.state import Store
from tests.project import TIMED

pytestmark = pytest.mark.slow
JOB = TIMED + "forecasts: {path: f}\nmetrics: [bias]\nstate: {path: state}\n"
WRITES = [(LocalFiles, "write"), (LocalFiles, "move"), (Store, "write_table"), (Folders, "stage")]


def restate(project, error):
    project.write("f/t=2/0.parquet", {"y": [10.0], "f": [10.0 + error]})


def assert_recovers(project, error):
    project.run()
    project.expect("overall", {"n": 2, "bias": (error + 1) / 2})
    project.expect("audit", {"n": 2})


@pytest.fixture
def scored(project):
    project.write("f/t=1/0.parquet", {"y": [10.0], "f": [11.0]})
    restate(project, 0)
    project.run(JOB)
    return project


def test_a_failure_at_each_write(scored, monkeypatch):
    def failing(write, calls, fails_at):
        def wrapped(*arguments):
            if next(calls) >= fails_at:  # the disk stays broken, so nothing can be put back
                raise OSError(5, "Input/output error")
            return write(*arguments)

        return wrapped

    for fails_at in itertools.count():
        restate(scored, fails_at + 1)
        with monkeypatch.context() as patch:
            calls = itertools.count()
            for owner, name in WRITES:
                patch.setattr(owner, name, failing(getattr(owner, name), calls, fails_at))
            try:
                scored.run()
                break
            except FcerrError:
                pass
        assert_recovers(scored, fails_at + 1)
    assert fails_at >= 10


def test_kills_at_scattered_moments(scored):
    def start(error):
        restate(scored, error)
        process = subprocess.Popen(
            ["fcerr", "run", scored.file], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
        )
        assert any(b"Re-scoring" in line for line in process.stderr)  # nothing is stored before this
        return process

    with start(-1) as process:
        began = time.monotonic()
        assert process.wait() == 0
        duration = time.monotonic() - began
    rng = random.Random(6)
    for error in range(20):
        with start(error) as process:
            time.sleep(duration * ((error + rng.random()) / 20) ** 0.5)  # denser towards the end, where the writes are
            os.killpg(process.pid, signal.SIGKILL)
        assert_recovers(scored, error)
