"""The pass over the pairs: it adds up what the tables need, and checks the input on the way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fcerr_spark.config.job import MAX_MODELS, Job
from fcerr_spark.exceptions import DataError
from fcerr_spark.metrics.catalogue import find_metrics
from fcerr_spark.metrics.scaled import SCALED
from fcerr_spark.metrics.sums import COMPLETE, Merge, Rows, Sql, Sum, base_counts
from fcerr_spark.scoring.aggregate import Sums, accumulate, plan_passes
from fcerr_spark.scoring.history import History
from fcerr_spark.scoring.pairing import BAD_WEIGHT, Pairing, Scope, everything
from fcerr_spark.scoring.pairs import FAULT, FORECAST, MATCHED, MODEL, PERIOD, STEP, Pairs
from fcerr_spark.scoring.quantiles import N_READ
from fcerr_spark.scoring.repeats import distinct_steps, folded_steps, folded_sums
from fcerr_spark.scoring.rows import rows_of
from fcerr_spark.scoring.sides import LEVEL, Side
from fcerr_spark.scoring.tables import Need

COVERED = "n_covered"  # actuals for which the model has a row
_MANY_ROWS = 30_000_000
_CHAINED_LANES = 20  # a longer chain of ORs strains Spark's stack


def _count(name: str, flag: str | None, is_rare: bool = False) -> Sum:
    rows = Rows(name, lambda _: F.col(flag), is_rare=is_rare) if flag else None
    return Sum(name, rows, weighted=False, is_per_model=False)


def _extreme(name: str, rows: Rows | None, merge: Merge) -> Sum:
    return Sum(name, rows, lambda _: F.col(STEP), weighted=False, merge=merge, is_per_model=rows is not None)


def audit_sums(job: Job) -> list[Sum]:
    """What `audit` and the summary are made of."""
    sums = [*base_counts(bool(job.exclude)), _count("n_rows", None), _count("n_matched", MATCHED)]
    if job.columns.model or job.columns.forecast[1:]:
        mark = Sql("mark")  # in a wide table of few models, only rows with gaps have one
        marked = Rows("n_marked", lambda pair: COMPLETE.holds(pair) & mark(pair).isNotNull(), is_rare=True)
        sums.append(Sum("mark", marked, mark, weighted=False))
    if job.columns.time:
        sums += [_extreme("first_step", None, "min"), _extreme("final_step", None, "max")] * bool(job.actuals)
        sums.append(_extreme("last_scored_step", COMPLETE, "max"))
    return sums


def _mark(pairs: Pairs, keys: Sequence[str]) -> Column:
    """A hash whose sums differ between models that are scored on different rows, even if on equally many."""
    if pairs.is_long:
        return F.hash(F.lit(0), *(key for key in keys if key != MODEL)).bitwiseAND(0xFFFF)
    gaps = F.array(*(F.col(FORECAST + suffix).isNull() for suffix in pairs.lanes))
    mark = F.hash(gaps).bitwiseAND(0xFFFF)
    if len(pairs.lanes) > _CHAINED_LANES:
        return mark
    return F.when(F.expr(" OR ".join(f"{FORECAST}{suffix} IS NULL" for suffix in pairs.lanes)), mark)


@dataclass(frozen=True)
class Survey:
    pairs: Pairs
    sums: Sums
    models: list[str | None]
    actuals: Side | None


class Surveyor:
    def __init__(self, pairing: Pairing, is_tiny: bool) -> None:
        self.pairing, self.job, self.is_tiny = pairing, pairing.job, is_tiny
        self.history = History(pairing)
        if self.job.columns.model and not is_tiny:  # a column of identifiers would make the pass itself very long
            first = pairing.sides["forecasts"].frame.select(MODEL).limit(5 * MAX_MODELS).collect()
            self._limit_models(len(set(first)))
        for side in pairing.attributes:
            cure = "A lookup needs one row per key; keep one with `where`, or complete `columns.series`."
            pairing.rows_read[side.table.key] = side.verify(cure)

    def survey(
        self,
        needs: Iterable[Need],
        scope: Scope = everything,
        added: Mapping[str, Column] = {},
        span: int | None = None,
    ) -> Survey:
        """`added` are further keys, for every grain; `span` is the most steps that share their values."""
        pairing, job, needs = self.pairing, self.job, list(needs)
        rows = scope(pairing.sides["forecasts"])
        forecasts = pairing.one_row_each(rows)
        actuals = scope(pairing.sides["actuals"]) if job.actuals else None
        if actuals:  # before the join, which would multiply repeated keys
            count = pairing.observed["actuals"].verify(actuals)
            pairing.rows_read |= {"actuals": count} if scope is everything else {}
        pairs = pairing.pairs(forecasts, actuals)
        compared = find_metrics(job.compare.metrics) if job.compare and PERIOD not in added else []
        is_scaled = any(metric.scaled for metric in (*compared, *(metric for need in needs for metric in need.metrics)))
        pairs = self.history.with_scales(pairs) if is_scaled else pairs
        pairs = pairs.with_frame(pairs.frame.withColumns({"mark": _mark(pairs, forecasts.keys), **added}))

        watched = [
            COMPLETE.count,
            _count("n_rows", None),
            _count("n_faults", FAULT, is_rare=True),
            *[SCALED.count] * is_scaled,
        ]
        watched += [_count("n_bad_weights", BAD_WEIGHT, is_rare=True)] * bool(job.columns.weight)
        watched += [Sum(N_READ, None, lambda _: F.col(N_READ), weighted=False)] * bool(job.columns.quantile)
        sums, overall = self._accumulate(pairs, needs, list(added), watched, span)
        names = [*(total.name for total in watched), "n_steps"]
        per_model = overall.groupBy(MODEL).agg(*(F.sum(name).alias(name) for name in names)) if added else overall
        models = rows_of(per_model.select(MODEL, *names), MAX_MODELS + 1)
        self._limit_models(len(models))
        totals = {name: sum(model[name] or 0 for model in models) for name in names}
        self._verify(totals, rows, forecasts, pairs)
        if scope is everything:
            pairing.rows_read["forecasts"] = totals.get(N_READ, totals["n_rows"]) // len(pairs.lanes)
        return Survey(pairs, sums, [model[MODEL] for model in models], actuals)

    def _accumulate(
        self, pairs: Pairs, needs: list[Need], added: list[str], watched: list[Sum], span: int | None
    ) -> tuple[Sums, DataFrame]:
        """The sums; and those by model alone, with `n_steps`, which equals `n_rows` only if no key is repeated."""
        pairing = self.pairing
        grains = [{*grain, *added} for grain in (*(need.keys for need in needs), ())]
        sums = [*audit_sums(self.job), *(total for need in needs for total in need.sums), *watched]
        sums += [_count(f"n_{name}", name) for name in pairing.joined_attributes]
        finest, n_steps = {*pairing.series, *added}, F.lit(0)
        if self._can_fold(pairs, grains, finest):
            bits = folded_sums(pairing.layout.clock, span or self._whole_span())
            sums, n_steps = [*sums, *bits], folded_steps(bits)
        else:
            finest = set(added)
        found = accumulate(pairs, [*grains, finest], sums, pairing.keep)
        # Kept, since the checks, the audit and the summary all start from them.
        overall = pairing.keep(found.merged(found.by(finest), added, F.sum(n_steps).alias("n_steps")))
        finer = {keys: frame for keys, frame in found.grains.items() if keys != set(added)}
        return replace(found, grains={frozenset(added): overall, **finer}), overall

    def _limit_models(self, count: int) -> None:
        if count > MAX_MODELS:
            raise DataError(f"`{self.job.columns.model}` holds over {MAX_MODELS:,} models. Split the job with `where`.")

    def _verify(self, totals: Mapping[str, int], rows: Side, forecasts: Side, pairs: Pairs) -> None:
        if totals["n_faults"]:
            rows.refuse_faults()
            rows.refuse_repeats(self._cure(), [*rows.keys, LEVEL])
        if self._has_key and totals["n_steps"] != totals["n_rows"]:
            forecasts.verify(self._cure())
        if totals.get("n_bad_weights"):
            self._refuse_weights(forecasts, pairs)
        if totals["n"] and totals.get(SCALED.name) == 0:
            raise DataError(
                "No pair has a scale: no series has two different actuals a `season` apart at or before its cut-off. "
                "Check `season` and `frequency`, and that the history holds these series before their forecasts."
            )

    @property
    def _has_key(self) -> bool:
        """Without a time, rows need no key, unless they are to be matched with each other."""
        columns = self.job.columns
        return bool(columns.time or columns.quantile or (columns.model and self.job.compare))

    def _can_fold(self, pairs: Pairs, grains: list[set[str]], by_series: set[str]) -> bool:
        """Whether checking the keys in an aggregation by series is cheaper than in a scan of its own."""
        if not self.job.columns.time or self.job.columns.cutoff:
            return False
        return self.is_tiny or any(grain >= by_series for grain in plan_passes(pairs, grains))

    def _whole_span(self) -> int | None:
        """From the first forecast's step to the last one's, if a look costs little beside the pass."""
        forecasts = self.pairing.sides["forecasts"]
        if (forecasts.table.rows or 0) < _MANY_ROWS:
            return None
        first, last = forecasts.step_range
        return last - first

    def _cure(self) -> str:
        columns = self.job.columns
        roles = {"cutoff": "were made at different times", "model": "come from different models"}
        roles |= {"quantile": "are quantiles"}
        cures = [
            f"if they {why}, name that column in `columns.{k}`" for k, why in roles.items() if not getattr(columns, k)
        ]
        levels = " All levels of one forecast must share its actual, weight and group columns." * bool(columns.quantile)
        return "; ".join([*cures, "check `columns.series` and `frequency`."]).replace("if", "If", 1) + levels

    def _refuse_weights(self, forecasts: Side, pairs: Pairs) -> None:
        keys = forecasts.keys
        where = f", as at {forecasts.examples(pairs.frame.where(BAD_WEIGHT), keys)}" if keys else ""
        raise DataError(
            f"The weight `{self.job.columns.weight}` is missing or negative on a complete pair{where}. "
            "Fill it in with `derive`, or leave such pairs out with `exclude`."
        )

    def covered(self, survey: Survey, keys: Sequence[str]) -> DataFrame | None:
        """`n_covered` by model and keys, where it differs from `n_matched`: several forecasts may share an actual."""
        columns, pairs = self.job.columns, survey.pairs
        if not self.job.actuals or (columns.time and not columns.cutoff):
            return None
        frame = pairs.frame if columns.time else pairs.frame.withColumn(STEP, F.lit(0).cast("long"))
        keys = [*keys, *[MODEL] * pairs.is_long]
        blocks = distinct_steps(frame.where(MATCHED), [*keys, *pairs.series], self.pairing.layout.clock)
        counted = blocks.groupBy(*keys).agg(F.sum("n_steps").alias(COVERED))
        models = F.explode(F.array(*map(F.lit, pairs.lanes.values())))
        return counted if pairs.is_long else counted.withColumn(MODEL, models)

    def refuse_unmatched(self) -> None:
        """Shows keys of both sides, since the cause is nearly always in how they are written."""
        forecasts, actuals = self.pairing.sides["forecasts"], self.pairing.sides.get("actuals")
        for side in filter(None, (forecasts, actuals)):
            if side.frame.isEmpty():
                hint = "Check its `where`." if side.table.source.where else "Check that it is complete."
                raise DataError(f"{side.table.label} has no rows to score. {hint}")
        if not actuals:
            raise DataError(f"Not one forecast has an actual: `{self.job.columns.actual}` is missing in every row.")
        ours, theirs = (side.examples(side.frame, actuals.keys) for side in (forecasts, actuals))
        raise DataError(
            f"Not one forecast finds its actual. Forecasts have keys like {ours}. Actuals have keys like {theirs}. "
            "If they differ in spelling, use `derive`; if they mean the same period, set `frequency`."
        )
