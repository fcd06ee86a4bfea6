"""An opened source. Its columns have internal names, so that no user's name can clash or need quoting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, StringType

from fcerr_spark.config.job import Source
from fcerr_spark.exceptions import DataError, did_you_mean, listed

FILE = "file"  # the URI of the row's file, in sources that are read file by file
SAMPLE_ROWS = 2000


def match_name(name: str, names: Iterable[str]) -> list[str]:
    """The exact match; failing that, those in another letter case."""
    alike = [other for other in names if other.casefold() == name.casefold()]
    return [name] if name in alike else alike


@dataclass
class Input:
    key: str
    label: str
    source: Source
    frame: DataFrame
    columns: dict[str, str]  # the user's name: the internal one
    untyped: frozenset[str] = frozenset()  # text only because the format has no types
    flaws: dict[str, str] = field(default_factory=dict)  # why a column cannot be used; it matters only if it is
    has_semicolons: bool = False
    careful: bool = False  # settle spellings from all rows, not from the first
    rows: int | None = None  # before `where`, if known without a scan of its own
    is_filtered: bool = False
    decisions: set[str] = field(default_factory=set)  # how spellings were settled; stored sums depend on it

    @cached_property
    def types(self) -> dict[str, DataType]:
        return {column.name: column.dataType for column in self.frame.schema}

    def is_text(self, column: str) -> bool:
        return isinstance(self.types[column], StringType)

    def name_of(self, column: str) -> str:
        return next(name for name, internal in self.columns.items() if internal == column)

    def find(self, name: str) -> str | None:
        matches = match_name(name, self.columns)
        if len(matches) > 1:
            raise DataError(f"{self.label}: `{name}` could be {' or '.join(matches)}. Write it as the source does.")
        if matches and (flaw := self.flaws.get(self.columns[matches[0]])):
            raise DataError(f"{self.label}: the column `{matches[0]}` {flaw}")
        return self.columns[matches[0]] if matches else None

    def require(self, name: str, role: str) -> str:
        if column := self.find(name):
            return column
        raise DataError(
            f"{self.label} has no column `{name}` ({role}).{did_you_mean(name, self.columns)} "
            f"Its columns are: {listed(self.columns)}. If it has another name there, use `rename`."
        )

    @cached_property
    def sample(self) -> dict[str, list[str]]:
        """The distinct texts of the first rows, by column."""
        columns = [column for column in self.columns.values() if self.is_text(column)]
        rows = self.frame.select(*columns).limit(SAMPLE_ROWS).collect()
        self._is_sample_whole = len(rows) < SAMPLE_ROWS
        if self._is_sample_whole and not self.is_filtered:
            self.rows = len(rows)
        return {
            column: sorted({row[index].strip(" ") for row in rows if row[index] is not None})
            for index, column in enumerate(columns)
        }

    def witnesses(self, columns: Sequence[str], patterns: Sequence[str]) -> dict[str, list[str]]:
        """From all rows, a text for each way that the patterns can come out."""
        sample = self.sample
        if self._is_sample_whole:
            return {column: sample[column] for column in columns}
        cells = self.frame.select(F.posexplode(F.array(*map(F.trim, columns))).alias("position", "text"))
        outcome = F.array(*(F.col("text").rlike(whole(pattern)) for pattern in patterns))
        found = cells.groupBy("position", outcome).agg(F.first("text").alias("text"), F.count("*").alias("n")).collect()
        texts: dict[str, list[str]] = {column: [] for column in columns}
        for row in found:
            if row.text is not None:
                texts[columns[row.position]].append(row.text)
        if not self.is_filtered:
            self.rows = sum(row.n for row in found) // len(columns)
        return texts


def path_of(uri: Column) -> Column:
    """Spark's URL-encoded name for a file, as listings here give it."""
    return F.regexp_replace(F.url_decode(F.replace(uri, F.lit("+"), F.lit("%2B"))), "^file:/+", "/")


def with_columns(frame: DataFrame, columns: dict[str, Column]) -> DataFrame:
    """Spark Connect refuses an empty `withColumns`."""
    return frame.withColumns(columns) if columns else frame


def whole(pattern: str) -> str:
    """A regular expression for all of a text, in any letter case. Patterns here mean the same in Python and Java."""
    return f"(?i)^(?:{pattern})$"
