import os
import re
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from fcerr_spark.local_jvm import class_archive, find_java, local_settings


def code_cache_bytes(options):
    command = [find_java(), *options, "-XX:+PrintFlagsFinal", "-version"]
    flags = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return int(re.search(r"ReservedCodeCacheSize\s*= (\d+)", flags)[1])


@pytest.mark.parametrize("is_light", [False, True])
def test_the_jvm_has_no_less_room_for_compiled_code_than_a_plain_one(is_light):
    """Spark dies at random once that room is full."""
    options = shlex.split(local_settings({}, is_light, [])["spark.driver.defaultJavaOptions"])
    assert code_cache_bytes(options) >= code_cache_bytes([])


@pytest.mark.slow
def test_a_jvm_that_cannot_archive_classes_runs_without(offline):
    job = offline.csv(t="y,f 10,8").job()
    environment = os.environ | {"XDG_CACHE_HOME": str(offline.folder / "cache"), "JAVA_TOOL_OPTIONS": "-Xshare:off"}
    for _ in range(2):  # the second would make the archive
        done = subprocess.run(["fcerr", "run", job], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_failed_runs_do_not_pile_up_drafts_of_the_archive(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("FCERR_CLASS_ARCHIVE", raising=False)
    for process in range(4):
        monkeypatch.setattr(os, "getpid", lambda process=process: process)
        with suppress(KeyError), class_archive() as options:
            for option in options:
                Path(option.strip('"').partition("=")[2]).write_text("the JVM saves this as it ends")
            raise KeyError
    assert sorted(file.suffix for file in tmp_path.glob("*/*")) == [".3", ".runs"]
