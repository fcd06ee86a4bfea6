"""A folder with input files and a job, and ways to run it and read its results."""

import re
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fcerr_spark as fc

ROOT = Path(__file__).resolve().parent.parent
DEFAULTS = {"forecasts": "{path: t.csv}", "columns": "{actual: y, forecast: f}", "output": "{path: out}"}
TWO_TABLES = "forecasts: {path: f.csv}\nactuals: {path: a.csv}\n"
KEYED = "columns: {series: [s], time: t, forecast: f, actual: y}\n"
TIMED = "columns: {time: t, forecast: f, actual: y}\n"


class Project:
    def __init__(self, folder, spark):
        self.folder, self.spark, self.file = folder, spark, folder / "job.yaml"

    def write(self, name, content):
        """Text and bytes as they are; columns or rows as Parquet."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            pq.write_table(pa.Table.from_pylist(content) if isinstance(content, list) else pa.table(content), path)
        return path

    def csv(self, **files):
        """Each file's lines, set apart by spaces."""
        for name, lines in files.items():
            self.write(f"{name}.csv", "\n".join(lines.split()) + "\n")
        return self

    def job(self, text=""):
        added = [f"{key}: {value}" for key, value in DEFAULTS.items() if not re.search(rf"^{key}:", text, re.M)]
        self.file.write_text("\n".join([text, *added]))
        return self.file

    def run(self, text=None, **arguments):
        return fc.run(self.file if text is None else self.job(text), self.spark, **arguments)

    def refuses(self, text, *mentions, error=fc.DataError, **arguments):
        with pytest.raises(error) as raised:
            self.run(text, **arguments)
        message = str(raised.value).replace(str(self.folder), "")
        assert [word for word in mentions if word not in message] == [], message
        assert "\tat " not in message
        return message

    def rows(self, table="overall", out="out"):
        return pq.read_table(self.folder / out / table).to_pylist()

    def expect(self, table, *expected):
        assert_rows(self.rows(table), expected)


def is_same(got, wanted, tolerance):
    if isinstance(wanted, float):
        return isinstance(got, float) and got == pytest.approx(wanted, rel=tolerance, abs=1e-12)
    return got is None if wanted is None else str(got) == str(wanted)


def assert_rows(rows, expected, tolerance=1e-9):
    """Each expected row matches a row of its own in the columns that it names, and there are no others."""
    left = list(rows)
    for wanted in expected:
        match = next((row for row in left if all(is_same(row[k], v, tolerance) for k, v in wanted.items())), None)
        assert match is not None, f"no row like {wanted} in {[{k: row[k] for k in wanted} for row in left[:12]]}"
        left.remove(match)
    assert left == []


@contextmanager
def setting(spark, key, value):
    before = spark.conf.get(key, None)
    spark.conf.set(key, value)
    try:
        yield
    finally:
        spark.conf.unset(key) if before is None else spark.conf.set(key, before)
