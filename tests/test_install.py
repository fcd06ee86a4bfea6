"""The package as users get it, outside the checkout."""

import subprocess
import sys

import pytest

from tests.project import ROOT


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_installed_package(tmp_path, source):
    def process(*arguments):
        return subprocess.run(arguments, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    if source == "wheel":
        process(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
        requirement = f"{next(tmp_path.glob('*.whl'))}[report]"
    else:
        requirement = f"git+{ROOT.as_uri()}"
    process(sys.executable, "-m", "venv", "env")
    process("env/bin/pip", "install", "--no-compile", requirement)
    assert "overall_vs_baseline" in process("env/bin/fcerr", "demo")
    assert (tmp_path / "demo/out/by_series/_fcerr.json").exists()
    assert (tmp_path / "demo/report.html").exists() == (source == "wheel")
    assert list(tmp_path.glob("env/lib/*/site-packages/fcerr_spark/py.typed"))
