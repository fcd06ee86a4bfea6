"""The rows that a run scores, and the files that it must read for them."""

from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql import functions as F

from fcerr_spark.incremental.index import Index
from fcerr_spark.incremental.periods import Periods
from fcerr_spark.inputs.table import FILE
from fcerr_spark.scoring.pairs import PERIOD, STEP
from fcerr_spark.scoring.sides import Side
from fcerr_spark.storage.listing import Listing
from fcerr_spark.tuning import Size


@dataclass(frozen=True)
class Reach:
    periods: Periods
    chosen: list[str]
    files: dict[str, Index]  # by source
    after: int | None = None  # the stored sums hold the steps up to this one

    def size(self, listings: Mapping[str, Listing | None]) -> Size | None:
        size = Size.of([])
        for key, index in self.files.items():
            if not (listing := listings[key]):
                return None
            rows = sum(count for file in index.values() for count in file.rows.values())
            size += Size.of([entry.size for entry in listing.entries if entry.path in index], rows)
        return size

    def narrowed(self, side: Side, listing: Listing | None) -> Side:
        frame = side.frame.withColumn(PERIOD, self.periods.of_step(F.col(STEP)))
        frame = frame.where(self.periods.among(self.chosen)).drop(PERIOD)
        if self.after is not None:
            frame = frame.where(F.col(STEP) > self.after)
        return in_files(side.with_frame(frame), self.files[side.table.key], listing)


def in_files(side: Side, files: Index, listing: Listing | None) -> Side:
    """Naming the files prunes a table that is not partitioned by time too."""
    if not listing or len(files) == len(listing.entries):
        return side
    return side.with_frame(side.frame.where(F.col(FILE).isin([file.uri for file in files.values()])))
