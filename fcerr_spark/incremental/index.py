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
    by_step = frame.groupBy(FILE, STEP).count()
    counts = by_step.groupBy(FILE, periods.of_step(F.col(STEP)).cast("string").alias(PERIOD)).agg(F.sum("count"))
    for uri, period, rows, path in counts.select("*", path_of(F.col(FILE))).collect():
        if period is None:
            side.refuse_faults()
        changed[path].uri = uri
        changed[path].rows[period] = rows
    return index | changed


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


def narrowed(side: Side, index: Index, periods: Periods, chosen: Collection[str]) -> Side:
    """The rows of these periods. Naming their files prunes a table that is not partitioned by time too."""
    frame = side.frame.withColumn(PERIOD, periods.of_step(F.col(STEP))).where(periods.among(chosen)).drop(PERIOD)
    uris = [file.uri for file in index.values() if any(period in chosen for period in file.rows)]
    if FILE in frame.columns and len(uris) < len(index):
        frame = frame.where(F.col(FILE).isin(uris))
    return side.with_frame(frame)
