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
        """With the attributes, which are joined whole."""
        sizes = []
        for key, listing in listings.items():
            if not listing:
                return None
            if key in self.files:
                sizes += [entry.size for entry in listing.entries if entry.path in self.files[key]]
            elif key != "history":
                sizes += [entry.size for entry in listing.entries]
        rows = sum(sum(file.rows.values()) for index in self.files.values() for file in index.values())
        return Size.of(sizes, rows)

    def narrowed(self, side: Side, listing: Listing | None) -> Side:
        is_wanted = self.periods.among(self.chosen)
        if self.after is not None:
            is_wanted &= F.col(STEP) > self.after
        side = side.with_frame(side.frame.withColumn(PERIOD, self.periods.of_step(F.col(STEP)))).at_steps(is_wanted)
        return in_files(side.with_frame(side.frame.drop(PERIOD)), self.files[side.table.key], listing)


def in_files(side: Side, files: Index, listing: Listing | None) -> Side:
    """Naming the files prunes a table that is not partitioned by time too."""
    if not listing or len(files) == len(listing.entries):
        return side
    return side.with_frame(side.frame.where(F.col(FILE).isin([file.uri for file in files.values()])))
