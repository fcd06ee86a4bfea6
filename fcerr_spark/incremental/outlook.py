"""How much a run is likely to read, guessed before there is a session. It affects speed alone."""

from collections.abc import Mapping

from fcerr_spark.config.job import Job
from fcerr_spark.incremental.fingerprints import context_of
from fcerr_spark.incremental.index import steps_in
from fcerr_spark.incremental.periods import Periods, Window
from fcerr_spark.incremental.plan import holds_but_for_files
from fcerr_spark.local_jvm import SQL_DEFAULTS
from fcerr_spark.storage.listing import Listing, list_source, total_bytes
from fcerr_spark.storage.state import Commit, Store
from fcerr_spark.tuning import MB

# Below these, the JVM's optimising compiler costs more than it saves. A run with state plans twice as many queries.
_LIGHT, _LIGHT_WITH_STATE = 32 * MB, 96 * MB


def is_light(job: Job, window: Window) -> bool:
    """Never for files that are not on this machine."""
    try:
        listings = {key: list_source(None, job, key, source) for key, source in job.sources.items()}
        size = total_bytes(listings.values())
        if size is not None and job.state and window == Window() and not _reads_everything(job):
            store, context = Store(None, job), context_of(job, listings, (SQL_DEFAULTS | job.spark).get)
            if (old := store.latest()) and holds_but_for_files(old, job, context):
                size = _recent_bytes(job, old, listings) + sum(store.file_sizes(old))
    except Exception:  # if something is wrong, the run itself will say what
        return False
    return size is not None and size < (_LIGHT_WITH_STATE if job.state else _LIGHT)


def _reads_everything(job: Job) -> bool:
    """Whether every run does, whatever its state holds."""
    return bool(
        job.compare
        or job.output.errors
        or any(metric.scaled for metric in job.all_metrics)
        or job.groups_over_all_rows
        or (job.actuals and job.actuals.has_span)
        or (job.columns.quantile and not job.columns.levels)
    )


def _recent_bytes(job: Job, old: Commit, listings: Mapping[str, Listing | None]) -> int:
    """Of the changed files, and of those that the newest period or a window may reach."""
    windows = [group.last + (group.previous or 0) for group in job.groups.values() if group.last]
    newest = min((steps_in({key: index}) or (0, 0))[1] for key, index in old.files.items())
    settled = newest - max([Periods(old.clock, old.period).most_steps, *windows])
    size = 0
    for key, listing in listings.items():
        for entry in listing.entries if listing else []:
            file = old.files.get(key, {}).get(entry.path)
            is_settled = file and file.stamp == entry.stamp and file.steps and file.steps[1] <= settled
            size += 0 if is_settled else entry.size
    return size
