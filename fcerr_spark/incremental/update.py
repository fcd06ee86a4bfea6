"""Brings the stored sums up to date, and gives them as if one pass had made them."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from fcerr_spark.config.job import Job
from fcerr_spark.incremental.fingerprints import blind_spot, context_of, meaning_of
from fcerr_spark.incremental.index import is_current, meeting
from fcerr_spark.incremental.periods import Periods, Window
from fcerr_spark.incremental.plan import Plan, Planner, frozen_periods
from fcerr_spark.incremental.reach import in_files
from fcerr_spark.incremental.snapshots import Contents, Tables, united
from fcerr_spark.scoring.audit import Tally
from fcerr_spark.scoring.layout import Layout
from fcerr_spark.scoring.pairing import Scope, between, everything
from fcerr_spark.scoring.pairs import PERIOD, STEP
from fcerr_spark.scoring.scorer import Scorer
from fcerr_spark.scoring.sides import Side
from fcerr_spark.session import concurrently
from fcerr_spark.storage.listing import Listing, total_bytes
from fcerr_spark.storage.state import Commit, Store, schemas_of
from fcerr_spark.tuning import Size, Tuning

log = logging.getLogger(__name__)


@dataclass
class Update:
    spark: SparkSession
    job: Job
    store: Store
    listings: Mapping[str, Listing | None]
    window: Window
    tuning: Tuning
    reasons: dict[str, str] = field(default_factory=dict)
    commit: Commit | None = None  # the newest, stored or about to be
    is_pending: bool = False

    def __post_init__(self) -> None:
        self.contents = Contents(self.job)

    def tally(self, scorer: Scorer) -> tuple[Layout, Tally]:
        job, window = self.job, self.window
        self.commit = old = self.store.latest(may_be_damaged=window.full_refresh)
        meaning, context = meaning_of(job), context_of(job, self.listings, self.spark.conf.get)
        has_needed_sums = old is None or self.contents.are_in(old)
        if not (old and has_needed_sums and self._is_up_to_date(old, meaning, context)):
            unseen = blind_spot(job, self.listings)
            pairing = scorer.surveyor.pairing
            plan = Planner(
                self.spark, pairing, self.listings, window, old, meaning, context, has_needed_sums, unseen
            ).plan()
            self._write(plan, scorer, old)
        assert self.commit
        tables = _fitted(self.store.read(self.spark, self.commit), Size.of(self.store.file_sizes(self.commit)))
        return Layout(job, self.commit.clock), self.contents.as_tally(tables)

    def between(self, first: int, last: int) -> Scope:
        """These steps, from the files that hold them."""

        def scope(side: Side) -> Side:
            assert self.commit
            files = meeting(self.commit.files[side.table.key], first, last)
            return in_files(between(first, last)(side), files, self.listings[side.table.key])

        return scope

    def finish(self) -> None:
        if self.is_pending and self.commit:
            self.store.commit(self.commit)

    def discard(self) -> None:
        if self.is_pending and self.commit:
            self.store.discard(self.commit.snapshot)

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
        size = plan.reach.size(self.listings)
        tables = self._rescored(plan, scorer, size)
        if old and (plan.kept or plan.extended):
            tables = self._with_stored(tables, plan, old, size)
        commit.snapshot, commit.tables = self.store.new_snapshot(), schemas_of(tables)
        self.commit, self.is_pending = commit, True
        concurrently(lambda name: self.store.write_table(commit.snapshot, name, tables[name]), tables)

    def _with_stored(self, tables: Tables, plan: Plan, old: Commit, size: Size | None) -> Tables:
        periods, stored_size = plan.reach.periods, Size.of(self.store.file_sizes(old))
        stored = self.contents.as_tables(self.contents.as_tally(self.store.read(self.spark, old)), periods)
        size = size + stored_size if size else None
        if plan.extended:
            tables = self.contents.merged(_fitted(united(tables, stored, periods.among(plan.extended)), size))
        return _fitted(united(tables, stored, periods.among(plan.kept)), size)

    def _rescored(self, plan: Plan, scorer: Scorer, size: Size | None) -> Tables:
        def scope(side: Side) -> Side:
            side = plan.reach.narrowed(side, self.listings[side.table.key])
            return side.with_frame(size.fitted(side.frame)) if size else side

        periods, is_all = plan.reach.periods, not (plan.kept or plan.extended or plan.commit.waiting)
        self.tuning.partition_for(size.bytes if size else None)
        survey = scorer.surveyor.survey(
            self.contents.needs.values(),
            everything if is_all else scope,
            {PERIOD: periods.of_step(F.col(STEP))},
            periods.most_steps,
        )
        self.tuning.partition_for(total_bytes(self.listings.values()))
        return self.contents.as_tables(Tally.of(scorer.surveyor, survey, [PERIOD]), periods)


def _fitted(tables: Tables, size: Size | None) -> Tables:
    return {name: size.fitted(table) for name, table in tables.items()} if size else tables
