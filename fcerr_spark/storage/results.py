"""What every place for results does: stage all tables first, and only then replace any."""

import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable

from pyspark.sql import DataFrame, SparkSession

from fcerr_spark.config.job import Job
from fcerr_spark.exceptions import DataError, FcerrError
from fcerr_spark.inputs.sql import names_in
from fcerr_spark.storage.listing import Listing

ABANDONED_AFTER = 24 * 3600  # seconds; a younger staging area may belong to a run that is still going


class Results(ABC):
    def __init__(self, spark: SparkSession, job: Job) -> None:
        self.spark, self.job, self.output = spark, job, job.output
        self.stamp = f"{int(time.time())}_{uuid.uuid4().hex[:8]}"

    @abstractmethod
    def place_of(self, name: str) -> str: ...

    @abstractmethod
    def ownership(self, name: str) -> bool | None:
        """Whether a run wrote this table; None if there is none."""

    @abstractmethod
    def stage(self, name: str, table: DataFrame) -> None: ...

    @abstractmethod
    def replace_all(self) -> None:
        """Puts the staged tables in the place of the earlier ones."""

    @abstractmethod
    def discard_staged(self) -> None: ...

    @abstractmethod
    def load(self, name: str) -> DataFrame: ...

    @abstractmethod
    def refuse_overlap(self, listings: Iterable[Listing]) -> None:
        """Stops a run that would replace its own input."""

    def refuse_foreign(self) -> None:
        for name in self.job.table_names:
            if self.ownership(name) is False:
                raise FcerrError(
                    f"{self.place_of(name)} holds data that fcerr did not write, so it is not replaced. "
                    "Move it away, or choose another `output` or group name."
                )

    def read(self, name: str) -> DataFrame:
        if not self.ownership(name):
            raise DataError(f"There is no result at {self.place_of(name)}. Run the job first.")
        return self.load(name)


class NamedTables(Results):
    """Tables named <output.table>_<name>."""

    def place_of(self, name: str) -> str:
        return f"{self.output.table}_{name}"

    def staging_of(self, name: str) -> str:
        return f"{self.output.table}__{self.stamp}_{self.job.table_names.index(name)}"

    def refuse_overlap(self, listings: Iterable[Listing]) -> None:
        for key, source in self.job.sources.items():
            text = " ".join(filter(None, [source.table, source.query, *source.options.values()]))
            read = {word.casefold() for word in names_in(text.replace(".", " ").replace('"', " "))}
            for place in map(self.place_of, self.job.table_names):
                if place.rpartition(".")[2].casefold() in read:
                    raise FcerrError(f"{place} is read as `{key}`, so it is not replaced. Choose another `output`.")


def is_abandoned(stamp: str) -> bool:
    started = stamp.partition("_")[0]
    return started.isdigit() and int(started) < time.time() - ABANDONED_AFTER
