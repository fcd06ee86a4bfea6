"""A sum is a named term over a named set of rows; a metric is a function of sums."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pyspark.sql import Column
from pyspark.sql import functions as F

from fcerr_spark import errors
from fcerr_spark.metrics.projection import Projection


@dataclass(frozen=True)
class Conventions:
    """The settings that give the terms their meaning."""

    log_offset: float = 0.0
    skip_nonpositive: bool = False
    levels: tuple[float, ...] = ()

    @classmethod
    def of(cls, log_offset: float, log_nonpositive: str, levels: Iterable[float] = ()) -> "Conventions":
        return cls(log_offset, log_nonpositive == "skip", tuple(levels))


@dataclass
class Pair:
    """One model's view of a row: what terms are written in."""

    forecast: Column
    actual: Column
    conventions: Conventions
    weight: Column | None = None
    excluded: Column | None = None
    suffix: str = ""
    rival: "Pair | None" = field(default=None, repr=False)  # in a comparison, only rows that suit both sides count
    projection: Projection | None = None  # None inlines every value

    def once(self, name: str, build: Callable[[], Column]) -> Column:
        """A value that several terms share. Spark would compute it anew inside each conditional sum."""
        if self.projection is None:
            return build()
        name += self.suffix
        if name not in self.projection.shared:
            self.projection.shared[name] = build()
        return F.col(name)

    @property
    def re(self) -> Column:
        return self.once("re", lambda: errors.raw(self.forecast, self.actual))

    @property
    def pe(self) -> Column:
        return self.once("pe", lambda: errors.percentage(self.forecast, self.actual))

    @property
    def spe(self) -> Column:
        return self.once("spe", lambda: errors.symmetric(self.forecast, self.actual))

    @property
    def le(self) -> Column:
        return self.once("le", lambda: errors.logarithmic(self.forecast, self.actual, self.conventions.log_offset))

    @property
    def quantiles(self) -> Column:
        """An array in the order of the levels; null if the forecast lacks one of them."""
        return F.col("quantiles" + self.suffix)

    def unless_excluded(self, condition: Column) -> Column:
        return condition if self.excluded is None else ~self.excluded & condition


Term = Callable[[Pair], Column]
Merge = Literal["sum", "min", "max", "bit_or"]


@dataclass(frozen=True)
class Sql:
    """A term that is the same for every model. Only such a one can be summed under FILTER."""

    text: str

    def __call__(self, _: Pair) -> Column:
        return F.expr(self.text)


@dataclass(frozen=True)
class Rows:
    """A set of rows, named as the column that counts them."""

    name: str
    holds: Term = field(compare=False)
    shown_with: tuple["Rows", ...] = ()
    is_rare: bool = False  # most rows are outside it; this affects speed alone

    @property
    def count(self) -> "Sum":
        return Sum(self.name, self, weighted=False)

    @property
    def weight(self) -> "Sum":
        return Sum("sum_weight" + self.name.removeprefix("n"), self)


@dataclass(frozen=True)
class Sum:
    """Σ weight·term over some rows. With no term, it is their total weight or their count."""

    name: str
    rows: Rows | None
    term: Term | None = field(default=None, compare=False)
    weighted: bool = True
    merge: Merge = "sum"
    is_per_model: bool = True  # if not, the models of a wide table share it

    def stored_as(self, has_weight: bool) -> "Sum":
        """Without weights, the total weight of some rows is their count."""
        return self.rows.count if self.rows and self.term is None and not has_weight else self

    def over(self, pair: Pair) -> Column:
        """The aggregate expression."""
        is_count = self.term is None and not self.weighted
        merge = F.count if is_count else getattr(F, self.merge)
        if not self.rows:
            return merge(self._value(pair))
        included = self.rows.holds(pair) & self.rows.holds(pair.rival) if pair.rival else self.rows.holds(pair)
        sql = self.term.text if isinstance(self.term, Sql) and self.rows.is_rare and not self.weighted else None
        if not (pair.projection and pair.projection.may_filter and (is_count or sql)):
            return merge(F.when(included, self._value(pair)))

        # A row that FILTER turns away costs almost nothing, so only the exceptions are counted.
        flag = pair.projection.flag(included)
        if not self.rows.is_rare:
            return F.expr(f"count(1) - count(1) FILTER (WHERE {flag} = 0)")
        aggregate = "count(1)" if is_count else f"{self.merge}({sql})"
        return F.expr(f"{aggregate} FILTER (WHERE {flag} != 0)")

    def _value(self, pair: Pair) -> Column:
        value = self.term(pair) if self.term else F.lit(1)
        if self.weighted and pair.weight is not None:
            return F.when(pair.weight == 0, 0.0).otherwise(pair.weight * value)  # 0·∞ would be NaN
        return value


COMPLETE = Rows("n", lambda p: p.re.isNotNull())
EXCLUDED = Rows("n_excluded", lambda p: F.lit(False) if p.excluded is None else p.excluded, is_rare=True)
MISSING_FORECAST = Rows("n_missing_forecast", lambda p: p.unless_excluded(p.forecast.isNull()), is_rare=True)
MISSING_ACTUAL = Rows(
    "n_missing_actual", lambda p: p.unless_excluded(p.forecast.isNotNull() & p.actual.isNull()), is_rare=True
)


def base_counts(has_exclude: bool) -> list[Sum]:
    """The counts that take each forecast exactly once."""
    return [rows.count for rows in (COMPLETE, MISSING_FORECAST, MISSING_ACTUAL, *[EXCLUDED] * has_exclude)]


@dataclass(frozen=True)
class Metric:
    """One entry of the catalogue."""

    name: str
    formula: str
    meaning: str
    sums: tuple[Sum, ...]
    finish: Callable[..., Column] = field(compare=False)  # takes the sums in order
    best: Literal["lowest", "zero", "one", "nominal"] | None = "lowest"
    shown_as: Literal["number", "percent", "factor"] = "number"
    scaled: bool = False
    probabilistic: bool = False
    levels: tuple[float, ...] = ()  # the quantile levels that it cannot do without
    needs_paired_levels: bool = False
    is_mean: bool = True  # it rises with the mean of its first sum's term, so that term can be tested

    @property
    def counts(self) -> list[Sum]:
        rows = [total.rows for total in self.sums if total.rows]
        return distinct(shown.count for own in rows for shown in (own, *own.shown_with))

    def value(self, sums: Mapping[str, Column], has_weight: bool) -> Column:
        result = self.finish(*(sums[total.stored_as(has_weight).name] for total in self.sums))
        return not_nan(result)


def not_nan(value: Column) -> Column:
    return F.nanvl(value, F.lit(None).cast("double"))


def mean_of(total: Sum) -> tuple[Sum, Sum]:
    """The two sums whose quotient is a mean."""
    assert total.rows
    return total, total.rows.weight


def root_mean(total: Column, weight: Column) -> Column:
    return F.sqrt(errors.divide(total, weight))


def distinct(sums: Iterable[Sum]) -> list[Sum]:
    return list({total.name: total for total in sums}.values())


def counts_of(metrics: Iterable[Metric]) -> list[Sum]:
    return distinct(count for metric in metrics for count in metric.counts)


def sums_of(metrics: Iterable[Metric], has_weight: bool) -> list[Sum]:
    """Every sum and count behind these metrics, each once."""
    return distinct(total.stored_as(has_weight) for metric in metrics for total in (*metric.counts, *metric.sums))
