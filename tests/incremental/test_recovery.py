"""A state that is damaged, too new, or changed by another run."""

import json
import shutil
import threading

from fcerr_spark import FcerrError
from fcerr_spark.storage.folders import Folders
from fcerr_spark.storage.state import Store
from tests.incremental.nightly import FROZEN, NIGHTLY, put
from tests.project import setting


def test_stored_sums_that_are_gone_are_named(two_months):
    shutil.rmtree(two_months.folder / "state/sums")
    two_months.refuses(None, "audit has lost its files", "--full-refresh", error=FcerrError)
    two_months.run(full_refresh=True)
    two_months.expect("overall", {"n": 2, "mae": 3.0})


def test_a_table_that_has_lost_only_some_of_its_files_is_named_too(two_months):
    with setting(two_months.spark, "spark.sql.files.maxRecordsPerFile", "1"):
        two_months.run(full_refresh=True)
    snapshot = max((two_months.folder / "state/sums").iterdir())
    max(snapshot.glob("audit/*.parquet"), key=lambda file: file.stat().st_size).unlink()
    two_months.refuses(None, "audit has lost its files", error=FcerrError)


def test_a_full_refresh_of_a_damaged_state_does_not_erase_frozen_periods(two_months):
    project = two_months
    project.run(FROZEN, full_refresh=True)
    shutil.rmtree(project.folder / "f/t=2026-01-30")
    commit = max((project.folder / "state/commits").iterdir())
    commit.write_text("{")
    project.refuses(
        None, "is damaged", "go back one run", "without `freeze_before`", error=FcerrError, full_refresh=True
    )
    commit.unlink()
    project.run(full_refresh=True)
    project.expect("overall", {"n": 2, "mae": 3.0})
    shutil.rmtree(project.folder / "state/sums")
    project.refuses(None, "lost its files", "without `freeze_before`", error=FcerrError, full_refresh=True)


def test_a_state_that_has_lost_its_commits_is_not_taken_for_a_new_one(two_months):
    project = two_months
    project.run(FROZEN, full_refresh=True)
    shutil.rmtree(project.folder / "f/t=2026-01-30")
    shutil.rmtree(project.folder / "state/commits")
    for full_refresh in (False, True):
        project.refuses(
            None, "lost its commits", "without `freeze_before`", error=FcerrError, full_refresh=full_refresh
        )
    project.refuses(NIGHTLY, "lost its commits", "--full-refresh", error=FcerrError)
    project.expect("overall", {"n": 2, "mae": 3.0})
    for _ in range(2):
        project.run(full_refresh=True)
    project.expect("overall", {"n": 1, "mae": 5.0})
    assert sorted(int(folder.name[:10]) for folder in (project.folder / "state/sums").iterdir()) == [3, 4]


def test_first_runs_that_die_before_their_commit_leave_a_new_state(two_months):
    for _ in range(2):
        shutil.rmtree(two_months.folder / "state/commits")
        assert set(two_months.run().rescored.values()) == {"first run"}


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


def test_a_run_with_nothing_to_rescore_does_not_replace_newer_results(two_months, monkeypatch):
    project, stage = two_months, Folders.stage
    once = threading.Lock()

    def overtaken(*arguments):
        if once.acquire(blocking=False):
            put(project, "f", "2026-02-02", a=13, b=10)
            project.run()
        stage(*arguments)

    monkeypatch.setattr(Folders, "stage", overtaken)
    project.refuses(None, "Another run", error=FcerrError)
    project.expect("overall", {"mae": 2.0})
