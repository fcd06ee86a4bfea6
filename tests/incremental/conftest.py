import pytest

from tests.incremental.nightly import FEBRUARY, JANUARY, NIGHTLY, put


@pytest.fixture
def two_months(project):
    for day, forecast in (("2026-01-30", 9), ("2026-02-02", 15)):
        put(project, "f", day, a=forecast, b=10)
        put(project, "a", day, a=10)
    assert project.run(NIGHTLY).rescored == {JANUARY: "first run", FEBRUARY: "first run"}
    return project
