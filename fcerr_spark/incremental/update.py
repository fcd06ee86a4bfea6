"""Brings the stored sums up to date, and gives them as if one pass had made them."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from fcerr_spark.config.job import Job
from fcerr_spark.incremental.fingerprints import blind_spot, context_of
from fcerr_spark.incremental.index import is_current, meeting
from fcerr_spark.incremental.periods import Window
from fcerr_spark.incremental.plan import Plan, Planner, holds_but_for_files
from fcerr_spark.incremental.reach import in_files
from fcerr_spark.incremental.retention import retained_by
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
        self.commit = old = self.store.latest(self.window.full_refresh)
        context = context_of(self.job, self.listings, self.spark.conf.get)
        if not (old and self._is_up_to_date(old, context)):
            planner = Planner(self.spark, scorer.surveyor.pairing, self.listings, self.window, old, context)
            self._write(planner.plan(), scorer, old)
        assert self.commit
        tables, sizes = self.store.read(self.spark, self.commit)
        return Layout(self.job, self.commit.clock), self.contents.as_tally(_fitted(tables, Size.of(sizes)))

    def steps_between(self, first: int, last: int) -> Scope:
        """These steps, from the files that hold them."""

        def scope(side: Side) -> Side:
            assert self.commit
            files = meeting(self.commit.files[side.table.key], first, last)
            return in_files(between(first, last)(side), files, self.listings[side.table.key])

        return scope

    def finish(self) -> None:
        if self.is_pending and self.commit:
            self.store.commit(self.commit)
        else:
            self.store.refuse_overtaken()

    def discard(self) -> None:
        if self.is_pending and self.commit:
            self.store.discard(self.commit.snapshot)

    def _is_up_to_date(self, old: Commit, context: str) -> bool:
        return (
            self.window == Window()
            and holds_but_for_files(old, self.job, context)
            and all(is_current(index, self.listings[key]) for key, index in old.files.items())
        )

    def _write(self, plan: Plan, scorer: Scorer, old: Commit | None) -> None:
        self.reasons, commit = plan.reasons, plan.commit
        log.info("Re-scoring %d of %d periods", len(plan.reasons), len(plan.reasons) + len(plan.kept))
        # Spark cannot move a filter past SQL such as rand(), so all files may be read.
        size = None if blind_spot(self.job, self.listings) else plan.reach.size(self.listings)
        tables = self._rescored(plan, scorer, size)
        if plan.base and (plan.kept or plan.extended):
            tables = self._with_stored(tables, plan, plan.base, size)
        commit.snapshot, commit.tables = self.store.new_snapshot(), schemas_of(tables)
        commit.retained = retained_by(commit, old, self.job) if old else []
        self.commit, self.is_pending = commit, True
        concurrently(lambda name: self.store.write_table(commit, name, tables[name]), tables)

    def _with_stored(self, tables: Tables, plan: Plan, base: Commit, size: Size | None) -> Tables:
        periods, (stored, sizes) = plan.reach.periods, self.store.read(self.spark, base)
        stored = self.contents.as_tables(self.contents.as_tally(stored), periods)
        size = size + Size.of(sizes) if size else None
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
