"""The whole job: read, pair, accumulate, finish, check, publish."""

import logging
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime, timezone

from pyspark.sql import DataFrame, SparkSession

from fcerr_spark.config.job import Job, comparison_name
from fcerr_spark.config.secrets import redact
from fcerr_spark.exceptions import Misread
from fcerr_spark.failures import explained
from fcerr_spark.incremental.periods import Window
from fcerr_spark.incremental.update import Update
from fcerr_spark.inputs.prepare import prepare
from fcerr_spark.inputs.table import Input
from fcerr_spark.outcome import RunResult, SourceRows
from fcerr_spark.report.notes import notes_on, scores_in
from fcerr_spark.scoring.aggregate import Keep
from fcerr_spark.scoring.audit import Audit, Tally
from fcerr_spark.scoring.checks import checks_table, judge
from fcerr_spark.scoring.pairing import Pairing, between
from fcerr_spark.scoring.rows import rows_of
from fcerr_spark.scoring.scorer import Scorer
from fcerr_spark.scoring.survey import Surveyor
from fcerr_spark.session import caches, concurrently
from fcerr_spark.storage.destinations import open_results
from fcerr_spark.storage.listing import Listing, label_of, list_source, total_bytes
from fcerr_spark.storage.results import Results
from fcerr_spark.storage.sources import open_source
from fcerr_spark.storage.state import Store
from fcerr_spark.tuning import Size, Tuning

log = logging.getLogger(__name__)
PREVIEW_ROWS = 60
_BYTES_PER_LINE, _BYTES_PER_PACKED_ROW = 20, 2  # to guess the rows of files that do not say


def run_job(spark: SparkSession, job: Job, window: Window) -> RunResult:
    started = time.monotonic()
    with explained(job.secrets):
        store = Store(spark, job) if job.state else None
        listings = {key: list_source(spark, job, key, source) for key, source in job.sources.items()}
        run = _Run(spark, job, window, listings, store)
        try:
            result = run.attempt(careful=False)
        except Misread:
            log.info("Later rows are written differently from the first; reading all of them with care")
            result = run.attempt(careful=True)
    return replace(result, seconds=round(time.monotonic() - started, 2))


@dataclass
class _Run:
    spark: SparkSession
    job: Job
    window: Window
    listings: Mapping[str, Listing | None]
    store: Store | None
    size: Size | None = None  # of the sources, if they are files and have been opened

    def attempt(self, careful: bool) -> RunResult:
        spark, job = self.spark, self.job
        with explained(job.secrets), Tuning(spark) as tuning, caches() as keep, ExitStack() as tidying:
            tuning.partition_for(total_bytes(self.listings.values()))
            results = open_results(spark, job)
            self._refuse_overlap(results)
            tidying.callback(results.discard_staged)
            results.refuse_foreign()

            scorer = Scorer(job, lambda: self._open_sources(keep, careful, tuning))
            update = Update(spark, job, self.store, self.listings, self.window, tuning) if self.store else None
            if update:
                tidying.callback(update.discard)
                layout, tally = update.tally(scorer)
            else:
                layout, tally = scorer.surveyor.pairing.layout, Tally.of(scorer.surveyor, scorer.whole)
            if self.size and self.size.is_few_rows:
                tuning.interpret()
            audit = Audit.of(layout, tally)
            if audit.is_unmatched:
                scorer.surveyor.refuse_unmatched()
            if update and job.groups_over_all_rows:
                audit = audit.completed_by(Audit.of(layout, Tally(scorer.whole.sums, None, None)))

            in_steps = update.steps_between if update else between
            tables = scorer.tables(layout, tally.sums, in_steps, *self._for_windows(scorer, audit))
            tables["audit"] = audit.table(spark, layout, datetime.now(timezone.utc))
            previewed = self._previewed(audit)
            previews = {name: rows_of(keep(tables[name]), PREVIEW_ROWS, job.timezone) for name in previewed}
            verdicts = [judge(n, check, tables[check.table], job.timezone) for n, check in enumerate(job.checks)]
            tables |= {"checks": checks_table(spark, verdicts)} if verdicts else {}

            self._publish(results, tables, update)
            return RunResult(
                tables={name: redact(results.place_of(name), job.secrets) for name in job.table_names},
                scores=scores_in(job, audit),
                previews=previews,
                notes=notes_on(job, audit),
                checks=verdicts,
                sources=_source_rows(scorer.surveyor.pairing) if scorer.is_open else {},
                rescored=update.reasons if update else None,
            )

    def _refuse_overlap(self, results: Results) -> None:
        listings = [listing for listing in self.listings.values() if listing]
        results.refuse_overlap(listings)
        if self.store:
            self.store.refuse_overlap(listings)

    def _open_sources(self, keep: Keep, careful: bool, tuning: Tuning) -> Surveyor:
        log.info("Reading %s", ", ".join(self.listings))
        opened = []
        for key, listing in self.listings.items():
            with explained(self.job.secrets, label_of(key, self.job.sources[key])):
                opened.append(open_source(self.spark, self.job, key, listing, careful))
        self.size = size = self._size_of(opened)
        if size and size.is_few_rows:
            tuning.plan_once()
        if is_tiny := bool(size and size.is_tiny):
            tuning.interpret()
        fitted = (replace(table, frame=size.fitted(table.frame)) if size else table for table in opened)
        surveyor = Surveyor(Pairing(self.job, {table.key: prepare(table, self.job) for table in fitted}, keep), is_tiny)
        log.info("Scoring")
        return surveyor

    def _size_of(self, tables: Iterable[Input]) -> Size | None:
        size = Size.of([])
        for table in tables:
            if not (listing := self.listings[table.key]):
                return None
            sizes = [entry.size for entry in listing.entries]
            per_row = _BYTES_PER_LINE if listing.is_plain_text else _BYTES_PER_PACKED_ROW
            size += Size.of(sizes, table.rows or sum(sizes) // per_row)
        return size

    def _for_windows(self, scorer: Scorer, audit: Audit) -> tuple[list[str | None], int | None]:
        """The models, and the step at which `last` ends."""
        if not any(group.last for group in self.job.groups.values()):
            return [], None
        if self.window.is_bounded:  # stored sums may lag behind the sources
            return scorer.whole.models, scorer.newest_complete_step()
        return audit.models, audit.last_scored_step

    def _previewed(self, audit: Audit) -> list[str]:
        """The tables with a row per model that say something else than the pooled scores do."""
        overall = {name: group for name, group in self.job.groups.items() if not group.by}
        names = [
            name
            for name, group in overall.items()
            if not group.is_pooled or group.last or not {*self.job.metrics_of(group)} <= {*audit.metrics}
        ]
        return names + [comparison_name(next(iter(overall or self.job.groups)))] * bool(self.job.compare)

    def _publish(self, results: Results, tables: Mapping[str, DataFrame], update: Update | None) -> None:
        log.info("Writing %d tables", len(tables))
        concurrently(lambda name: results.stage(name, tables[name]), tables)
        if update:
            update.finish()
        results.replace_all()


def _source_rows(pairing: Pairing) -> dict[str, SourceRows]:
    counts = {}
    for key, side in pairing.sides.items():
        if (kept := pairing.rows_read.get(key)) is not None:
            before = side.table.rows if side.table.is_filtered else kept
            counts[key] = SourceRows(kept, None) if before is None else SourceRows(before, before - kept)
    return counts
