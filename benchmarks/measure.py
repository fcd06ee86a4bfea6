"""Times a whole process, and builds the product's command lines."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil
import yaml
from pyspark.sql import SparkSession

import fcerr_spark as fc

MEMORY = "4g"
BIN = Path(sys.executable).parent
ROOT = Path(__file__).resolve().parent.parent
COLUMNS = {"series": ["store", "item"], "time": "date", "actual": "y", "forecast": ["a", "b", "c"]}
_API = f"""
import sys, fcerr_spark as fc
from pyspark.sql import SparkSession
fc.run(sys.argv[1], SparkSession.builder.config("spark.driver.memory", "{MEMORY}").getOrCreate())
"""
INTERFACES = {
    "cli": [BIN / "fcerr", "run"],
    "spark-submit": [BIN / "spark-submit", "--driver-memory", MEMORY, ROOT / "jobs/evaluate.py"],
    "python": [sys.executable, "-c", _API],
}


@dataclass
class Timing:
    seconds: float
    gigabytes: float  # the peak resident memory of the process and its children
    output: str = ""

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.gigabytes:.1f} GB"


def timed(command) -> Timing:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        started, peak, seen = time.monotonic(), 0, set()
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=log, stdin=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                seen.update(family[1:])
                peak = max(peak, sum(member.memory_info().rss for member in family))
                process.wait(0.25)
        seconds = time.monotonic() - started
        psutil.wait_procs(seen, timeout=5)  # a JVM outlives its Python for a moment
        output.seek(0)
        log.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{output.read()[-2000:]}{log.read()[-2000:]}")
        return Timing(seconds, peak / 1e9, output.read())


@contextmanager
def runs_through(interface):
    """Gives a function that runs a job, and says how many seconds it took once Spark had started."""

    def as_process(job):
        output = timed([*INTERFACES[interface], job, "--json"]).output
        return json.loads(output[output.index("{") :].splitlines()[0])["seconds"]

    if interface != "python":
        yield as_process
        return
    settings = {"spark.driver.memory": MEMORY, "spark.ui.showConsoleProgress": "false", "spark.log.level": "ERROR"}
    with SparkSession.builder.config(map=settings).getOrCreate() as spark:
        yield lambda job: fc.run(job, spark).seconds


def medians(timings) -> Timing:
    return Timing(median(t.seconds for t in timings), median(t.gigabytes for t in timings))


def job_file(folder: Path, **keys) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    job = {"columns": COLUMNS, "spark": {"spark.driver.memory": MEMORY}, "output": {"path": "out"}} | keys
    (folder / "job.yaml").write_text(yaml.safe_dump(job, sort_keys=False))
    return folder / "job.yaml"
