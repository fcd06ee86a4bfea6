"""Which periods a run re-scores, and why."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from fcerr_spark.config.job import Job
from fcerr_spark.exceptions import DataError
from fcerr_spark.incremental.fingerprints import blind_spot, derive_order, digest, meaning_of, reading_of
from fcerr_spark.incremental.index import Index, files_by_period, holding, rows_by_period, steps_in, updated_index
from fcerr_spark.incremental.periods import Periods, Window, position
from fcerr_spark.incremental.reach import Reach
from fcerr_spark.incremental.retention import frozen_periods, holder_of_frozen, refuse_shrinking
from fcerr_spark.incremental.snapshots import Contents
from fcerr_spark.scoring.pairing import Pairing
from fcerr_spark.scoring.rows import frame_of
from fcerr_spark.storage.listing import Listing
from fcerr_spark.storage.state import Commit, StoredPeriod


@dataclass(frozen=True)
class Plan:
    reach: Reach
    reasons: dict[str, str]  # for each period to re-score
    extended: list[str]  # those of them whose stored sums only need later steps added
    kept: list[str]
    base: Commit | None  # holds the sums of the extended and the kept
    commit: Commit  # the next one, less its tables


@dataclass(frozen=True)
class Planner:
    spark: SparkSession
    pairing: Pairing
    listings: Mapping[str, Listing | None]
    window: Window
    old: Commit | None
    context: str

    @property
    def meaning(self) -> str:
        return meaning_of(self.pairing.job)

    def plan(self) -> Plan:
        job, old, window = self.pairing.job, self.old, self.window
        assert job.state
        periods, reading = Periods.of(self.pairing.layout.clock, job.state.period), reading_of(self.pairing)
        is_alike = old is not None and (old.meaning, old.reading, old.period) == (self.meaning, reading, periods.length)
        is_trusted = is_alike and old is not None and old.context == self.context and not window.full_refresh
        indexes = self._indexes(periods, old.files if old and is_trusted else {})
        now = self._described(periods, indexes, reading)
        stored = old.periods if old else {}

        # Sums of another meaning cannot be merged with new ones, so no window or date can keep them.
        is_reordered = old is not None and old.derive_order not in ([], derive_order(job))
        meaning = None if is_reordered else self._sums_meaning(periods)
        contents = Contents(job)
        has_needed_sums = old is None or contents.are_in(old)
        is_mergeable = has_needed_sums and all(period.meaning == meaning for period in stored.values())
        frozen = frozen_periods(old, job)
        base = holder_of_frozen(old, frozen, contents, meaning) if old and frozen and not is_mergeable else old
        reasons = {}
        for period in sorted({*now, *stored} - frozen, key=position):
            is_asked = window.full_refresh or (window.is_bounded and is_mergeable and periods.touches(period, window))
            is_stale = period not in now or period not in stored or now[period] != stored[period]
            if is_asked or not is_mergeable or (is_stale and not window.is_bounded):
                reasons[period] = "asked for" if is_asked else self._why(period, is_alike and is_mergeable)
        if old and not window.full_refresh:
            self._refuse_shrinking(old, periods, indexes, reasons)

        kept = [period for period in stored if period not in reasons]
        described = {period: stored[period] for period in kept} | {p: now[p] for p in reasons if p in now}
        commit = Commit(
            clock=periods.clock,
            period=periods.length,
            meaning=self.meaning,
            reading=reading,
            context=self.context,
            derive_order=derive_order(job),
            waiting=sorted(p for p in {*now, *described} if described.get(p) != now.get(p)),
            files=indexes,
            periods=described,
        )
        reach = Reach(periods, list(reasons), holding(indexes, reasons))
        if old and is_mergeable and window == Window() and (later := self._later_steps(old, reach, reading)):
            return Plan(later, reasons, [period for period in reasons if period in stored], kept, base, commit)
        return Plan(reach, reasons, [], kept, base, commit)

    def _later_steps(self, old: Commit, reach: Reach, reading: str) -> Reach | None:
        """The new files alone, if all they do is add later steps. Then they share no key with the stored sums."""
        known: dict[str, Index] = {key: {} for key in reach.files}
        added: dict[str, Index] = {key: {} for key in reach.files}
        for key, index in reach.files.items():
            for path, file in index.items():
                (known if old.files.get(key, {}).get(path) == file else added)[key][path] = file
        # Equal fingerprints prove that the stored sums were made from exactly the known files.
        without_added = self._described(reach.periods, known, reading)
        if any(without_added.get(period) != old.periods.get(period) for period in reach.chosen):
            return None
        earlier, later = steps_in(known), steps_in(added)
        return replace(reach, files=added, after=earlier[1]) if earlier and later and earlier[1] < later[0] else None

    def _indexes(self, periods: Periods, known: Mapping[str, Index]) -> dict[str, Index]:
        sides = {key: side for key, side in self.pairing.sides.items() if key in ("forecasts", "actuals")}
        return {
            key: updated_index(side, self.listings[key], known.get(key, {}), periods) for key, side in sides.items()
        }

    def _sums_meaning(self, periods: Periods) -> str:
        return digest(self.meaning, periods, self.pairing.conventions)

    def _described(self, periods: Periods, indexes: Mapping[str, Index], reading: str) -> dict[str, StoredPeriod]:
        files, ends, meaning = files_by_period(indexes), self._span_ends(periods), self._sums_meaning(periods)
        described = {}
        for period, rows in rows_by_period(indexes).items():
            # New sales close an open step and turn absent rows into zeros, in periods whose files did not change.
            span = [step if own == period else position(own) < position(period) for step, own in ends]
            fingerprint = digest(self.context, reading, files[period], span)
            described[period] = StoredPeriod(fingerprint=fingerprint, meaning=meaning, rows=rows)
        return described

    def _span_ends(self, periods: Periods) -> list[tuple[int, str]]:
        observed = self.pairing.observed.get("actuals")
        if not observed or not observed.source.has_span:
            return []
        ends = [{"step": step} for step in (observed.span.first, observed.span.last_closed)]
        steps = frame_of(self.spark, ends, "struct<step: bigint>")
        return [
            (row[0], row[1]) for row in steps.select("step", periods.of_step(F.col("step")).cast("string")).collect()
        ]

    def _why(self, period: str, is_same_job: bool) -> str:
        if not self.old:
            return "first run"
        if not is_same_job:
            return "the job or its columns' types changed"
        if self.old.context != self.context:
            unseen = blind_spot(self.pairing.job, self.listings)
            return unseen or "attributes, Spark's settings or fcerr-spark's version changed"
        return "input changed" if period in self.old.periods else "new"

    def _refuse_shrinking(
        self, old: Commit, periods: Periods, indexes: Mapping[str, Index], chosen: Mapping[str, str]
    ) -> None:
        if isinstance(old.period, int) != isinstance(periods.length, int):
            raise DataError("The times have changed between integers and dates. Start anew with --full-refresh.")
        before = Periods(periods.clock, old.period)
        unasked = [
            p for p in chosen if p in old.periods and not (self.window.is_bounded and before.touches(p, self.window))
        ]
        refuse_shrinking(old, indexes if before == periods else self._indexes(before, {}), unasked, periods.clock)


def holds_but_for_files(commit: Commit, job: Job, context: str) -> bool:
    """Whether only a change in the files of the forecasts or actuals can make a plain run re-score anything."""
    assert job.state
    return (
        (commit.meaning, commit.context) == (meaning_of(job), context)
        and (job.state.period or Periods.of(commit.clock, None).length) == commit.period
        and Contents(job).are_in(commit)
        and set(commit.waiting) <= frozen_periods(commit, job)
    )
