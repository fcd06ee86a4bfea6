"""What is added to each row before it is aggregated."""

from dataclasses import dataclass, field
from functools import reduce

from pyspark.sql import Column
from pyspark.sql import functions as F

_BITS = 31
# Where this is on, Spark 3.5 drops each FILTER from an aggregation of sorted input, and miscounts.
SORT_AGGREGATION = "spark.sql.execution.replaceHashWithSortAgg"


@dataclass(frozen=True)
class Projection:
    """An aggregate with FILTER can only be written in SQL, so its condition needs a column."""

    may_filter: bool
    shared: dict[str, Column] = field(default_factory=dict)  # values that several terms use
    _bits: list[Column] = field(default_factory=list)

    def flag(self, condition: Column) -> str:
        """SQL for a number that is 0 unless the condition is true.

        Flags share a column, since the JVM does not optimise a generated method that takes dozens of arguments.
        """
        word, bit = divmod(len(self._bits), _BITS)
        self._bits.append(F.when(condition, 1 << bit).otherwise(0))
        return f"(flags_{word} & {1 << bit})"

    @property
    def layers(self) -> list[dict[str, Column]]:
        """The columns; later ones use earlier ones."""
        words = (self._bits[start : start + _BITS] for start in range(0, len(self._bits), _BITS))
        flags = {f"flags_{word}": reduce(lambda a, b: a.bitwiseOR(b), bits) for word, bits in enumerate(words)}
        return [self.shared, flags]
