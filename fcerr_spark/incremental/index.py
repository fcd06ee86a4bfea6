"""Which periods each file holds rows of. Only new and changed files are read to find out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from pyspark.sql import functions as F

from fcerr_spark.incremental.periods import Periods
from fcerr_spark.inputs.table import FILE, path_of
from fcerr_spark.scoring.pairs import PERIOD, STEP
from fcerr_spark.scoring.sides import Side
from fcerr_spark.storage.listing import Listing
from fcerr_spark.storage.state import IndexedFile
from fcerr_spark.tuning import Size

Index = dict[str, IndexedFile]  # by path
_UNSEEN = "(not a file)"


def is_current(index: Index | None, listing: Listing | None) -> bool:
    stamps = {path: file.stamp for path, file in (index or {}).items()}
    return listing is not None and stamps == {entry.path: entry.stamp for entry in listing.entries}


def updated_index(side: Side, listing: Listing | None, known: Index, periods: Periods) -> Index:
    stamps = {entry.path: entry.stamp for entry in listing.entries} if listing else {_UNSEEN: ""}
    index = {
        path: known[path] for path, stamp in stamps.items() if stamp and path in known and known[path].stamp == stamp
    }
    changed = {path: IndexedFile(stamp=stamp, uri="", rows={}) for path, stamp in stamps.items() if path not in index}
    if not changed:
        return index
    frame = side.frame if listing else side.frame.withColumn(FILE, F.lit(_UNSEEN))
    if index:
        frame = frame.where(F.array_contains(F.split(F.lit("\0".join(changed)), "\0"), path_of(F.col(FILE))))
    if listing:
        frame = Size.of([entry.size for entry in listing.entries if entry.path in changed]).fitted(frame)
    by_step = frame.groupBy(FILE, STEP).count()
    by_period = by_step.groupBy(FILE, periods.of_step(F.col(STEP)).cast("string").alias(PERIOD))
    counts = by_period.agg(F.sum("count"), F.min(STEP), F.max(STEP))
    for uri, period, rows, first, last, path in counts.select("*", path_of(F.col(FILE))).collect():
        if period is None:
            side.refuse_faults()
        file = changed[path]
        steps = (first, last, *(file.steps or ()))
        file.uri, file.rows[period], file.steps = uri, rows, (min(steps), max(steps))
    return index | changed


def unchanged(before: Index, now: Index) -> Index:
    """The earlier entries of the files that are still there as they were, and give as many rows."""
    return {
        path: file
        for path, file in before.items()
        if file.stamp and path in now and now[path].stamp == file.stamp
        if sum(now[path].rows.values()) == sum(file.rows.values())
    }


def rows_by_period(indexes: Mapping[str, Index]) -> dict[str, dict[str, int]]:
    """For each period, the rows of each source."""
    rows: dict[str, Counter[str]] = defaultdict(lambda: Counter(dict.fromkeys(indexes, 0)))
    for key, index in indexes.items():
        for file in index.values():
            for period, count in file.rows.items():
                rows[period][key] += count
    return {period: dict(counts) for period, counts in rows.items()}


def files_by_period(indexes: Mapping[str, Index]) -> dict[str, list[tuple[str, str, str]]]:
    files = defaultdict(list)
    for key, index in indexes.items():
        for path, file in sorted(index.items()):
            for period in file.rows:
                files[period].append((key, path, file.stamp))
    return files


def holding(indexes: Mapping[str, Index], periods: Collection[str]) -> dict[str, Index]:
    """The files that have rows in any of these periods."""
    return {
        key: {path: file for path, file in index.items() if any(period in periods for period in file.rows)}
        for key, index in indexes.items()
    }


def meeting(index: Index, first: int, last: int) -> Index:
    """The files that may have rows of these steps."""
    spans = {path: file.steps or (first, last) for path, file in index.items() if file.rows}
    return {path: index[path] for path, (start, end) in spans.items() if start <= last and first <= end}


def steps_in(indexes: Mapping[str, Index]) -> tuple[int, int] | None:
    """The first and the last step. None if there is no file, or one whose steps were not recorded."""
    files = [file for index in indexes.values() for file in index.values()]
    steps = [step for file in files for step in file.steps or ()]
    return (min(steps), max(steps)) if files and all(file.steps for file in files) else None
