"""A state that is damaged, too new, or changed by another run."""

import json
import shutil

from fcerr_spark import FcerrError
from fcerr_spark.storage.state import Store
from tests.incremental.nightly import put


def test_stored_sums_that_are_gone_are_named(two_months):
    shutil.rmtree(two_months.folder / "state/sums")
    two_months.refuses(None, "audit has lost its files", "--full-refresh", error=FcerrError)
    two_months.run(full_refresh=True)
    two_months.expect("overall", {"n": 2, "mae": 3.0})


def test_a_newer_format_is_refused(two_months):
    (commit,) = (two_months.folder / "state/commits").iterdir()
    commit.write_text(json.dumps({"version": 2}))
    two_months.refuses(None, "version 2", "Upgrade", error=FcerrError, full_refresh=True)


def test_of_two_overlapping_runs_one_stops_clearly(two_months, monkeypatch):
    project, commit = two_months, Store.commit

    def overtaken(store, pending):
        monkeypatch.undo()
        put(project, "f", "2026-02-02", a=13, b=10)
        project.run()
        commit(store, pending)

    monkeypatch.setattr(Store, "commit", overtaken)
    put(project, "f", "2026-02-02", a=99, b=10)
    project.refuses(None, "Another run", error=FcerrError)
    project.expect("overall", {"mae": 2.0})
    assert project.run().rescored == {}
