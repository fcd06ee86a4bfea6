import re
import shlex
import subprocess

import pytest

from fcerr_spark.local_jvm import local_settings


def code_cache_bytes(options):
    command = ["java", *options, "-XX:+PrintFlagsFinal", "-version"]
    flags = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return int(re.search(r"ReservedCodeCacheSize\s*= (\d+)", flags)[1])


@pytest.mark.parametrize("is_light", [False, True])
def test_the_jvm_has_no_less_room_for_compiled_code_than_a_plain_one(is_light):
    """Spark dies at random once that room is full."""
    options = shlex.split(local_settings({}, is_light, [])["spark.driver.defaultJavaOptions"])
    assert code_cache_bytes(options) >= code_cache_bytes([])
