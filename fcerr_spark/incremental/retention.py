"""Stored sums that the sources could not make again: frozen periods, and periods that have lost rows."""

from collections.abc import Collection, Mapping

from fcerr_spark.config.job import Job
from fcerr_spark.exceptions import ConfigError, DataError, listed
from fcerr_spark.incremental.index import Index, rows_by_period, unchanged
from fcerr_spark.incremental.periods import Periods
from fcerr_spark.incremental.snapshots import Contents, columns_in, holds
from fcerr_spark.inputs.clock import Clock
from fcerr_spark.storage.state import Commit


def frozen_periods(commit: Commit | None, job: Job) -> set[str]:
    if not commit or not job.state or (before := job.state.freeze_before) is None:
        return set()
    periods = Periods(commit.clock, commit.period)
    return {period for period in commit.periods if periods.ends_before(period, before)}


def holder_of_frozen(old: Commit, frozen: Collection[str], contents: Contents, meaning: str | None) -> Commit:
    """The snapshot that has all the job's sums for the frozen periods."""
    if all(old.periods[period].meaning == meaning for period in frozen):
        for commit in (old, *old.retained):
            if contents.are_in(commit) and all(commit.periods.get(p) == old.periods[p] for p in frozen):
                return commit
    raise ConfigError(
        f"The frozen periods ({listed(sorted(frozen), 3)}) were scored under other settings, or lack sums that "
        "the job now needs. Undo the edit, or list the earlier quantile levels in `columns.levels`; "
        "or give a new `state.path`; or remove `freeze_before` and run with "
        "--full-refresh, which loses what the sources no longer hold."
    )


def retained_by(new: Commit, old: Commit, job: Job) -> list[Commit]:
    """The earlier snapshots with frozen sums that the new one lacks, so that the job's edit can be undone."""
    earlier = [old.model_copy(update={"files": {}, "retained": []}), *old.retained]
    # A backfill may be run without `freeze_before`; the periods whose rows have expired are then waiting.
    held = {*frozen_periods(new, job), *new.waiting} & {*new.periods}
    return [
        commit
        for commit in earlier
        if any(commit.periods.get(period) == new.periods[period] for period in held)
        if not holds(new, columns_in(commit))
    ]


def refuse_shrinking(old: Commit, indexes: Mapping[str, Index], periods: Collection[str], clock: Clock) -> None:
    """`indexes` are of today's files, by the old commit's periods."""
    rows = rows_by_period(indexes)
    moved = {}
    if clock != old.clock:  # another time zone or frequency moves rows between periods, all of which are re-scored
        moved = rows_by_period({key: unchanged(old.files.get(key, {}), index) for key, index in indexes.items()})
    losses = [
        f"{period} ({key}: {count:,} rows, now {left:,})"
        for period in sorted(periods)
        for key, count in old.periods[period].rows.items()
        if key in indexes and (left := rows.get(period, {}).get(key, 0)) < count
        if moved.get(period, {}).get(key, 0) < count
    ]
    if losses:
        raise DataError(
            f"Re-scoring would erase history: there are fewer rows than before in the period {listed(losses, 5)}. "
            "Restore the rows; or keep old periods as they are with `state.freeze_before`; "
            "or accept the loss with --start and --end around the period, or with --full-refresh."
        )
