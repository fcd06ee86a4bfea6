"""A snapshot's tables: sums by period, at each grain that a job stores."""

from collections.abc import Iterable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fcerr_spark.config.job import Job
from fcerr_spark.incremental.periods import Periods
from fcerr_spark.metrics.sums import Merge
from fcerr_spark.scoring.aggregate import Sums, merges_of
from fcerr_spark.scoring.audit import Tally
from fcerr_spark.scoring.joins import in_common_types
from fcerr_spark.scoring.pairs import MODEL, PERIOD, STEP
from fcerr_spark.scoring.survey import audit_sums
from fcerr_spark.scoring.tables import need_of
from fcerr_spark.storage.state import Commit

Tables = dict[str, DataFrame]
_COVERED, _ACTUALS = "audit+covered", "audit+actuals"  # no group can have these names


class Contents:
    """What this job's snapshots hold."""

    def __init__(self, job: Job) -> None:
        self.needs = {name: need_of(job, group) for name, group in job.groups.items() if job.is_stored(group)}
        self._merges = merges_of([*audit_sums(job), *(total for need in self.needs.values() for total in need.sums)])

    def are_in(self, commit: Commit) -> bool:
        return holds(commit, [{*keys, *self._merges} for keys in ((), *(need.keys for need in self.needs.values()))])

    def as_tables(self, tally: Tally, periods: Periods) -> Tables:
        grains: dict[frozenset[str], str] = {frozenset(): "audit"}
        for name, need in self.needs.items():
            grains.setdefault(frozenset(need.keys), name)
        sums = Sums(tally.sums.grains, self._merges_among(tally.sums.merges))
        tables = {name: sums.by([PERIOD, *sorted(keys)]) for keys, name in grains.items()}
        if tally.covered is not None:
            tables[_COVERED] = tally.covered
        if tally.actual_counts is not None:
            tables[_ACTUALS] = tally.actual_counts.withColumn(PERIOD, periods.of_step(F.col(STEP)))
        return tables

    def as_tally(self, tables: Tables) -> Tally:
        grains = {frozenset(keys): tables[name] for name, keys in _keys_of_sums(tables).items()}
        ordered = {keys: grains[keys] for keys in sorted(grains, key=len)}
        sums = Sums(ordered, self._merges_among(tables["audit"].columns))
        return Tally(sums, tables.get(_COVERED), tables.get(_ACTUALS))

    def merged(self, tables: Tables) -> Tables:
        """With one row for each period, key and model, in the tables of sums."""
        sums = self.as_tally(tables).sums
        return tables | {name: sums.merged(tables[name], keys) for name, keys in _keys_of_sums(tables).items()}

    def _merges_among(self, columns: Iterable[str]) -> dict[str, Merge]:
        found: dict[str, Merge] = {name: "sum" for name in columns if name.startswith("n_found_")}
        return self._merges | found


def columns_in(commit: Commit) -> list[set[str]]:
    return [{column["name"] for column in schema["fields"]} for schema in commit.tables.values()]


def holds(commit: Commit, wanted: Iterable[set[str]]) -> bool:
    """Whether each set of columns stands together in one of its tables."""
    stored = columns_in(commit)
    return all(any(names <= columns for columns in stored) for names in wanted)


def _keys_of_sums(tables: Tables) -> dict[str, list[str]]:
    columns = {name: table.columns for name, table in tables.items() if name not in (_COVERED, _ACTUALS)}
    return {name: names[: names.index(MODEL)] for name, names in columns.items()}


def united(tables: Tables, earlier: Tables, is_wanted: Column) -> Tables:
    """With some of the earlier tables' rows. A lookup's matches stay counted only if both sides counted them."""

    def union(ours: DataFrame, theirs: DataFrame) -> DataFrame:
        shared = [name for name in ours.columns if name in theirs.columns]
        ours, theirs = in_common_types(ours, theirs.where(is_wanted), shared)
        left, right = (table if table.columns == shared else table.select(*shared) for table in (ours, theirs))
        return left.union(right)

    return {name: union(table, earlier[name]) for name, table in tables.items()}
