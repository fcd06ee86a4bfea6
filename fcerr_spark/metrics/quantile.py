"""Metrics of quantile forecasts."""

import operator
from collections.abc import Callable, Sequence
from itertools import pairwise

from pyspark.sql import Column
from pyspark.sql import functions as F

from fcerr_spark.errors import divide
from fcerr_spark.metrics.scaled import ABS_SCALE, SCALED
from fcerr_spark.metrics.sums import Metric, Pair, Rows, Sum, mean_of

LEVEL_DECIMALS = 6
MEDIAN = 0.5


def rounded(level: float) -> float:
    return round(level, LEVEL_DECIMALS)


def bounds_of(percent: float) -> tuple[float, float]:
    """The levels that bound a central interval."""
    return rounded((100 - percent) / 200), rounded((100 + percent) / 200)


def _fold(join: Callable[[Column, Column], Column], terms: Sequence[Column], empty: object = 0.0) -> Column:
    """A balanced tree, since a chain over hundreds of levels overflows Spark's stack."""
    if len(terms) <= 1:
        return terms[0] if terms else F.lit(empty)
    half = len(terms) // 2
    return join(_fold(join, terms[:half]), _fold(join, terms[half:]))


def _by_level(pair: Pair) -> dict[float, Column]:
    quantiles = pair.quantiles
    return {level: quantiles[index] for index, level in enumerate(pair.conventions.levels)}


def _excess(value: Column) -> Column:
    return F.greatest(value, F.lit(0.0))


def _level_mean(name: str, term: Callable[[float, dict[float, Column], Column], Column], factor: float = 2) -> Sum:
    """`factor` times the mean over the levels of term(level, quantiles, actual)."""

    def build(pair: Pair) -> Column:
        quantiles = _by_level(pair)
        terms = [term(level, quantiles, pair.actual) for level in quantiles]
        return _fold(operator.add, terms) * (factor / len(terms))

    return Sum(f"sum_{name}", QUANTILE, lambda pair: pair.once(name, lambda: build(pair)))


def _pinball(level: float, quantiles: dict[float, Column], actual: Column) -> Column:
    shortfall = actual - quantiles[level]
    return F.greatest(shortfall * level, shortfall * (level - 1))


def _dispersion(level: float, quantiles: dict[float, Column], _: Column) -> Column:
    return (quantiles[rounded(1 - level)] - quantiles[level]) * level if level < MEDIAN else F.lit(0.0)


def _penalty(beyond: Column, level: float, is_bound: bool) -> Column:
    return _excess(beyond) if is_bound else _excess(beyond) / 2 if level == MEDIAN else F.lit(0.0)


def _is_scored(pair: Pair) -> Column:
    return pair.quantiles.isNotNull() & pair.actual.isNotNull()


def _is_crossed(pair: Pair) -> Column:
    falls = [lower > upper for lower, upper in pairwise(_by_level(pair).values())]
    return _is_scored(pair) & _fold(operator.or_, falls, empty=False)


CROSSED = Rows("n_crossed", _is_crossed, is_rare=True)
QUANTILE = Rows("n_quantile", _is_scored, shown_with=(CROSSED,))
SCALED_QUANTILE = Rows(
    "n_scaled_quantile", lambda p: _is_scored(p) & F.col(ABS_SCALE).isNotNull(), shown_with=(QUANTILE, CROSSED, SCALED)
)

PINBALL = _level_mean("pinball", _pinball, factor=1)
DISPERSION = _level_mean("dispersion", _dispersion)
OVERPREDICTION = _level_mean("overprediction", lambda q, f, y: _penalty(f[q] - y, q, is_bound=q < MEDIAN))
UNDERPREDICTION = _level_mean("underprediction", lambda q, f, y: _penalty(y - f[q], q, is_bound=q > MEDIAN))
ABS_ACTUAL = Sum("sum_abs_actual_quantile", QUANTILE, lambda p: F.abs(p.actual))


def _doubled(total: Column, denominator: Column) -> Column:
    return divide(total * 2, denominator)


# fmt: off
METRICS = (
    Metric("pinball", "mean ρ, ρ = max(q(y − f_q), (q − 1)(y − f_q))", "Average quantile loss over all levels.",
           mean_of(PINBALL), divide, probabilistic=True),
    Metric("wis", "2 · pinball", "Weighted interval score: the whole distribution's miss, in the actual's units.",
           mean_of(PINBALL), _doubled, probabilistic=True),
    Metric("wql", "Σ wis / Σ|y|", "Weighted quantile loss: WIS as a share of all volume.",
           (PINBALL, ABS_ACTUAL), _doubled, shown_as="percent", probabilistic=True),
    Metric("dispersion", "mean (2/L) Σq(u − l)", "The part of WIS that comes from wide intervals.",
           mean_of(DISPERSION), divide, probabilistic=True, needs_paired_levels=True),
    Metric("overprediction", "mean (2/L) (Σ(l − y)₊ + (m − y)₊/2)", "The part of WIS that comes from running too high.",
           mean_of(OVERPREDICTION), divide, probabilistic=True, needs_paired_levels=True),
    Metric("underprediction", "mean (2/L) (Σ(y − u)₊ + (y − m)₊/2)", "The part of WIS that comes from running too low.",
           mean_of(UNDERPREDICTION), divide, probabilistic=True, needs_paired_levels=True),
)
# fmt: on


def interval_metrics(label: str) -> tuple[Metric, ...]:
    """The entries for the central interval that covers `label` percent."""
    levels = bounds_of(float(label))
    alpha = 1 - float(label) / 100
    tag = label.replace(".", "_")

    def bounds(pair: Pair) -> list[Column]:
        return [pair.quantiles[pair.conventions.levels.index(level)] for level in levels]

    def score(pair: Pair) -> Column:
        lower, upper = bounds(pair)
        return upper - lower + (_excess(lower - pair.actual) + _excess(pair.actual - upper)) * (2 / alpha)

    covered = Sum(f"sum_covered_{tag}", QUANTILE, lambda p: p.actual.between(*bounds(p)).cast("double"))
    plain = Sum(f"sum_interval_score_{tag}", QUANTILE, score)
    scaled = Sum(f"sum_scaled_interval_score_{tag}", SCALED_QUANTILE, lambda p: score(p) / F.col(ABS_SCALE))
    # fmt: off
    return (
        Metric(f"coverage_{label}", "share with l ≤ y ≤ u", f"How often the {label}% interval held the actual.",
               mean_of(covered), divide, best="nominal", shown_as="percent", probabilistic=True, levels=levels),
        Metric(f"interval_score_{label}", "mean (u − l) + (2/α)((l − y)₊ + (y − u)₊)",
               f"Width of the {label}% interval, plus a penalty for actuals outside it.",
               mean_of(plain), divide, probabilistic=True, levels=levels),
        Metric(f"msis_{label}", "mean(interval score / s₁)", f"The {label}% interval score, scaled as in MASE.",
               mean_of(scaled), divide, scaled=True, probabilistic=True, levels=levels),
    )
    # fmt: on
