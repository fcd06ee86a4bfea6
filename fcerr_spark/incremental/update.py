"""Brings the stored sums up to date, and gives them as if one pass had made them."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fcerr_spark.config.job import Job
from fcerr_spark.incremental.fingerprints import blind_spot, context_of, meaning_of
from fcerr_spark.incremental.index import is_current, narrowed
from fcerr_spark.incremental.periods import Periods, Window
from fcerr_spark.incremental.plan import Plan, Planner, frozen_periods
from fcerr_spark.metrics.sums import Merge
from fcerr_spark.scoring.aggregate import Sums, merges_of
from fcerr_spark.scoring.audit import Tally
from fcerr_spark.scoring.joins import in_common_types
from fcerr_spark.scoring.layout import Layout
from fcerr_spark.scoring.pairing import everything
from fcerr_spark.scoring.pairs import MODEL, PERIOD, STEP
from fcerr_spark.scoring.scorer import Scorer
from fcerr_spark.scoring.sides import Side
from fcerr_spark.scoring.survey import audit_sums
from fcerr_spark.scoring.tables import need_of
from fcerr_spark.session import concurrently
from fcerr_spark.storage.listing import Listing
from fcerr_spark.storage.state import Commit, Store, schemas_of

log = logging.getLogger(__name__)
_COVERED, _ACTUALS = "audit+covered", "audit+actuals"  # no group can have these names


@dataclass
class Update:
    spark: SparkSession
    job: Job
    store: Store
    listings: Mapping[str, Listing | None]
    window: Window
    reasons: dict[str, str] = field(default_factory=dict)
    commit: Commit | None = None  # the newest, stored or about to be
    is_pending: bool = False

    def __post_init__(self) -> None:
        job = self.job
        self.needs = {name: need_of(job, group) for name, group in job.groups.items() if job.is_stored(group)}
        self.merges = merges_of([*audit_sums(job), *(total for need in self.needs.values() for total in need.sums)])

    def tally(self, scorer: Scorer) -> tuple[Layout, Tally]:
        job, window = self.job, self.window
        self.commit = old = self.store.latest(may_be_damaged=window.full_refresh)
        meaning, context = meaning_of(job), context_of(self.spark, job, self.listings)
        has_needed_sums = old is None or self._has_needed_sums(old)
        if not (old and has_needed_sums and self._is_up_to_date(old, meaning, context)):
            unseen = blind_spot(job, self.listings)
            pairing = scorer.surveyor.pairing
            plan = Planner(
                self.spark, pairing, self.listings, window, old, meaning, context, has_needed_sums, unseen
            ).plan()
            self._write(plan, scorer, old)
        assert self.commit
        return Layout(job, self.commit.clock), self._as_tally(self.store.read(self.commit))

    def finish(self) -> None:
        if self.is_pending and self.commit:
            self.store.commit(self.commit)

    def discard(self) -> None:
        if self.is_pending and self.commit:
            self.store.discard(self.commit.snapshot)

    def _has_needed_sums(self, old: Commit) -> bool:
        stored = [{column["name"] for column in schema["fields"]} for schema in old.tables.values()]
        wanted = [{*keys, *self.merges} for keys in ((), *(need.keys for need in self.needs.values()))]
        return all(any(names <= columns for columns in stored) for names in wanted)

    def _is_up_to_date(self, old: Commit, meaning: str, context: str) -> bool:
        assert self.job.state
        is_same_job = (old.meaning, old.context) == (meaning, context)
        return (
            self.window == Window()
            and is_same_job
            and (self.job.state.period or Periods.of(old.clock, None).length) == old.period
            and set(old.waiting) <= frozen_periods(old, self.job)
            and all(is_current(index, self.listings[key]) for key, index in old.files.items())
        )

    def _write(self, plan: Plan, scorer: Scorer, old: Commit | None) -> None:
        self.reasons, commit = plan.reasons, plan.commit
        log.info("Re-scoring %d of %d periods", len(plan.reasons), len(plan.reasons) + len(plan.kept))
        tables = self._rescored(plan, scorer)
        if old and plan.kept:
            kept = self._tables(self._as_tally(self.store.read(old)), plan.periods, tables["audit"].columns)
            for name, table in tables.items():
                earlier = kept[name].where(plan.periods.among(plan.kept)).select(*table.columns)
                table, earlier = in_common_types(table, earlier, table.columns)
                tables[name] = table.union(earlier)
        commit.snapshot, commit.tables = self.store.new_snapshot(), schemas_of(tables)
        self.commit, self.is_pending = commit, True
        concurrently(lambda name: self.store.write_table(commit.snapshot, name, tables[name]), tables)

    def _rescored(self, plan: Plan, scorer: Scorer) -> dict[str, DataFrame]:
        def scope(side: Side) -> Side:
            return narrowed(side, plan.commit.files[side.table.key], plan.periods, plan.reasons)

        is_all = not plan.kept and not plan.commit.waiting
        period = {PERIOD: plan.periods.of_step(F.col(STEP))}
        survey = scorer.surveyor.survey(
            self.needs.values(), everything if is_all else scope, period, plan.periods.most_steps
        )
        tally = Tally.of(scorer.surveyor, survey, [PERIOD])
        return self._tables(tally, plan.periods, list(survey.sums.merges))

    def _tables(self, tally: Tally, periods: Periods, offered: list[str]) -> dict[str, DataFrame]:
        """One table for each grain that the job stores."""
        sums = [*self.merges, *(name for name in offered if name.startswith("n_found_"))]
        grains: dict[frozenset[str], str] = {frozenset(): "audit"}
        for name, need in self.needs.items():
            grains.setdefault(frozenset(need.keys), name)
        tables = {
            name: tally.sums.by([PERIOD, *sorted(keys)]).select(PERIOD, *sorted(keys), MODEL, *sums)
            for keys, name in grains.items()
        }
        if tally.covered is not None:
            tables[_COVERED] = tally.covered
        if tally.actual_counts is not None:
            tables[_ACTUALS] = tally.actual_counts.withColumn(PERIOD, periods.of_step(F.col(STEP)))
        return tables

    def _as_tally(self, tables: dict[str, DataFrame]) -> Tally:
        covered, actual_counts = tables.pop(_COVERED, None), tables.pop(_ACTUALS, None)
        grains = {frozenset(table.columns[: table.columns.index(MODEL)]): table for table in tables.values()}
        found: dict[str, Merge] = {name: "sum" for name in tables["audit"].columns if name.startswith("n_found_")}
        ordered = {keys: grains[keys] for keys in sorted(grains, key=len)}
        return Tally(Sums(ordered, {**self.merges, **found}), covered, actual_counts)
