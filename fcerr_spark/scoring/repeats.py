"""Repeated keys, found with a bit per step instead of a row per key.

A key repeats exactly when some group has more rows than bits set. Grouping by 64 steps at a time shuffles up to 64
times fewer rows than counting each key does.
"""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fcerr_spark.inputs.clock import Clock
from fcerr_spark.metrics.sums import Rows, Sql, Sum
from fcerr_spark.scoring.pairs import STEP

_USUAL_WORDS, _MOST_WORDS = 4, 32


def _slot(clock: Clock) -> str:
    gap = clock.usual_gap
    return STEP if gap == 1 else f"(({STEP} - pmod({STEP}, {gap})) div {gap})"


def bit_for(position: str) -> str:
    return f"shiftleft(1L, cast({position} & 63 AS int))"


def distinct_steps(frame: DataFrame, keys: Sequence[str], clock: Clock, *others: Column) -> DataFrame:
    """Rows of the keys and `n_steps`, which add up to the number of distinct steps of each key."""
    slot = _slot(clock)
    block = [F.expr(f"shiftright({slot}, 6)"), *[F.expr(f"pmod({STEP}, {clock.usual_gap})")] * (clock.usual_gap > 1)]
    return frame.groupBy(*keys, *block).agg(F.expr(f"bit_count(bit_or({bit_for(slot)})) AS n_steps"), *others)


def folded_sums(clock: Clock, span: int | None) -> list[Sum]:
    """Bits that ride along with a per-series aggregation, enough for this `span` of steps if that is known.

    Two steps may still share a bit, so a shortfall is only a doubt.
    """
    is_covered = span is not None and span < _MOST_WORDS * 64 * clock.usual_gap
    words = (span or 0) // clock.usual_gap // 64 + 1 if is_covered else _USUAL_WORDS
    slot = _slot(clock)
    word, bit = F.expr(f"pmod(shiftright({slot}, 6), {words})"), Sql(bit_for(slot))

    def bits(number: int) -> Sum:
        rows = Rows(f"in_word_{number}", lambda _: word == number, is_rare=True)
        return Sum(f"steps_{number}", rows, bit, weighted=False, merge="bit_or", is_per_model=False)

    return [bits(number) for number in range(words)]


def folded_steps(bits: Sequence[Sum]) -> Column:
    return F.expr(" + ".join(f"bit_count(coalesce({word.name}, 0L))" for word in bits))


def repeated_keys(frame: DataFrame, keys: Sequence[str]) -> DataFrame:
    """The plain way, for showing examples once a repeat is certain."""
    return frame.groupBy(*keys).agg(F.count("*").alias("n_rows")).where("n_rows > 1")
