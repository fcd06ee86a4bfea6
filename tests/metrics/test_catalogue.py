"""Every catalogue entry, against its reference and however the rows are split."""

import math
import random

import pytest
from pyspark.sql import functions as F

import fcerr_spark as fc
from fcerr_spark.metrics.catalogue import CATALOGUE, find_metric
from fcerr_spark.metrics.sums import Conventions, sums_of
from fcerr_spark.scoring.aggregate import accumulate, finish
from fcerr_spark.scoring.pairs import Pairs
from tests.project import is_same, setting
from tests.reference import REFERENCE

pytestmark = pytest.mark.portable
LEVELS = (0.1, 0.25, 0.5, 0.75, 0.9)
KINDS = {
    "ordinary": lambda rng: (rng.lognormvariate(3, 1), rng.lognormvariate(3, 1)),
    "huge": lambda rng: (rng.uniform(1e11, 1e12), rng.uniform(1e11, 1e12)),
    "zero and negative actuals": lambda rng: (rng.uniform(1, 9), rng.choice([0.0, 0.0, -3.0, 4.0, 7.5])),
    "zero forecasts": lambda rng: (rng.choice([0.0, -1.0, 2.0]), rng.choice([0.0, 2.0, 5.0])),
    "gaps": lambda rng: (rng.choice([None, 3.0, 8.0]), rng.choice([None, 4.0, 6.0])),
    "all zero": lambda rng: (0.0, 0.0),
    "no actual": lambda rng: (1.0, None),
}


def made_pairs():
    rng = random.Random(11)
    for kind, draw in KINDS.items():
        for _ in range(40):
            f, y = draw(rng)
            scale = rng.choice([None, rng.uniform(0.5, 4), rng.uniform(0.5, 4)])
            quantiles = {q: None if f is None else f + (q - 0.5) * 6 + rng.gauss(0, 0.7) for q in LEVELS}
            weight = rng.choice([0.0, 1.0, rng.uniform(0, 5)])
            yield {"kind": kind, "part": rng.randrange(5) ** 2 // 3, "f": f, "y": y, "w": weight, "q": quantiles} | {
                "s1": scale,
                "s2": scale and scale**2 * 1.3,
            }


PAIRS = list(made_pairs())
WAYS = {  # weighted, merged from parts, partitions, ANSI mode
    "plain": (False, False, 1, "true"),
    "weighted": (True, False, 1, "true"),
    "merged from a split": (True, True, 3, "true"),
    "other partitions, ANSI off": (False, True, 7, "false"),
}


@pytest.fixture(scope="module")
def scores(spark):
    rows = [
        (
            p["kind"],
            p["part"],
            "m",
            p["f"],
            p["y"],
            p["w"],
            p["s1"],
            p["s2"],
            None if p["f"] is None else [*p["q"].values()],
        )
        for p in PAIRS
    ]
    doubles = ", ".join(f"{name} double" for name in ("forecast", "actual", "weight", "abs_scale", "sq_scale"))
    frame = spark.createDataFrame(rows, f"kind string, part int, model string, {doubles}, quantiles array<double>")
    found = {}
    for way, (is_weighted, is_merged, partitions, ansi) in WAYS.items():
        with setting(spark, "spark.sql.ansi.enabled", ansi):
            pairs = Pairs(
                (frame if is_weighted else frame.drop("weight")).repartition(partitions), Conventions(levels=LEVELS)
            )
            sums = accumulate(
                pairs, [["kind", "part"] if is_merged else ["kind"]], sums_of(CATALOGUE.values(), is_weighted)
            )
            values = (finish(metric, is_weighted).alias(name) for name, metric in CATALOGUE.items())
            found[way] = {row.kind: row for row in sums.by(["kind"]).select("kind", *values).collect()}
    return found


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", CATALOGUE)
def test_agrees_with_the_reference(scores, name, way):
    for kind in KINDS:
        pairs = [p if WAYS[way][0] else p | {"w": 1.0} for p in PAIRS if p["kind"] == kind]
        expected = REFERENCE[name](pairs)
        assert is_same(scores[way][kind][name], None if expected is None else float(expected), 1e-9), kind


def test_log_errors_match_percentage_errors_to_first_order(spark):
    rng = random.Random(3)
    shocks = [rng.uniform(-1, 1) for _ in range(50)]
    rows = [(size, 100.0, 100 * (1 + size * shock)) for size in (0.1, 0.01, 0.001) for shock in shocks]
    frame = spark.createDataFrame(rows, "size double, y double, f double")
    # ln(1 + p) − p ≈ −p²/2, so the gap is the errors' size times this constant.
    slope = math.sqrt(sum(shock**4 / 4 for shock in shocks) / sum(shock**2 for shock in shocks))
    scores = fc.evaluate(frame, "f", "y", ["log_gap", "rmsle", "rmspe"], by="size").collect()
    assert len(scores) == 3
    for row in scores:
        assert row.log_gap / row.size == pytest.approx(slope, rel=row.size)
        assert row.rmsle == pytest.approx(row.rmspe, rel=row.size)


def test_the_public_aggregates_agree_with_the_reference(spark):
    names = [name for name, metric in CATALOGUE.items() if not metric.scaled and not metric.probabilistic]
    pairs = [p for p in PAIRS if p["kind"] == "zero and negative actuals"]
    frame = spark.createDataFrame([(p["f"], p["y"], p["w"]) for p in pairs], "`f.1` double, y double, w double")
    row = frame.agg(*(fc.metric(name, "f.1", F.col("y"), weight="w") for name in names)).collect()[0]
    assert row.asDict() == pytest.approx({name: REFERENCE[name](pairs) for name in names}, rel=1e-9)


def test_any_central_interval_has_its_levels():
    assert find_metric("coverage_95").levels == (0.025, 0.975)
    assert find_metric("MSIS_99.5").levels == (0.0025, 0.9975)
    with pytest.raises(fc.ConfigError, match="coverage_80"):
        find_metric("coverage_100")
