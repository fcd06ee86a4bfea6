"""Which source holds each column that the job names, and what to take from each."""

import logging
from collections.abc import Iterable, Mapping

from fcerr_spark.config.job import Actuals, Job
from fcerr_spark.config.values import CALENDAR
from fcerr_spark.exceptions import ConfigError, DataError, did_you_mean, listed
from fcerr_spark.inputs.clock import Clock, as_time
from fcerr_spark.inputs.sql import names_in, typed_columns
from fcerr_spark.inputs.table import Input, match_name
from fcerr_spark.inputs.times import read_time
from fcerr_spark.scoring.layout import HORIZON, declared_keys, key_of
from fcerr_spark.scoring.pairs import ACTUAL, CUTOFF, MODEL, STEP, WEIGHT, key_column
from fcerr_spark.scoring.sides import LEVEL, Wanted, as_key

log = logging.getLogger(__name__)
SEASON = "season"


class Lookup:
    def __init__(self, job: Job, inputs: Mapping[str, Input]) -> None:
        self.job, self.inputs = job, inputs
        self.wanted = {key: self._own_columns(table) for key, table in inputs.items()}
        self.computed: list[str] = []  # calendar groups and the horizon, where no real column has the name
        self.in_exclude: dict[str, str] = {}  # the SQL's name: the pairs' column
        self.season_owner: str | None = None
        columns = job.columns
        if columns.weight:
            table, column = self._require(columns.weight, "columns.weight")
            self.wanted[table.key].numbers[WEIGHT] = column
        if isinstance(job.season, str) and any(metric.scaled for metric in job.all_metrics) | self._is_seasonal_naive:
            self._want_season(job.season)
        for name in dict.fromkeys(name for group in job.groups.values() for name in (*group.by, *(group.sum_to or []))):
            self._want_group(name)
        for name in names_in(job.exclude or ""):
            self._want_for_exclude(name)

    @property
    def _is_seasonal_naive(self) -> bool:
        return self.job.compare is not None and self.job.compare.baseline == "seasonal_naive"

    @property
    def clock(self) -> Clock:
        kinds = {
            f"`{self.inputs[key].name_of(reading.column)}` in {self.inputs[key].label}": kind
            for key, wanted in self.wanted.items()
            for reading, kind in wanted.times.values()
        }
        integers = [place for place, kind in kinds.items() if kind == "integer"]
        if integers and (dates := [place for place in kinds if place not in integers]):
            raise DataError(
                f"{integers[0]} holds integers, but {dates[0]} holds dates or times. "
                "If the integers spell dates, give that source a `time_format`, such as yyyyMMdd."
            )
        return Clock.common_to(kinds.values(), self.job.frequency, self.job.timezone)

    @property
    def offered(self) -> list[str]:
        return list(dict.fromkeys(name for table in self._paired() for name in table.columns))

    def _own_columns(self, table: Input) -> Wanted:
        """The key that a source is joined on, and the values that only it can hold."""
        columns, is_forecasts = self.job.columns, table.key == "forecasts"
        declared = {name: key for name, key in declared_keys(self.job).items() if is_forecasts or key != CUTOFF}
        if table.key.startswith("attributes"):
            present = {key: column for name, key in declared.items() if (column := table.find(name))}
            if not present:
                raise DataError(
                    f"{table.label} has none of the columns to join on ({listed(declared)}). "
                    f"Its columns are: {listed(table.columns)}. If they have other names there, use `rename`."
                )
        else:
            roles = {STEP: "columns.time", CUTOFF: "columns.cutoff"}
            present = {key: table.require(name, roles.get(key, "columns.series")) for name, key in declared.items()}
        times = {key: read_time(table, present.pop(key), self.job.timezone) for key in (STEP, CUTOFF) if key in present}
        numbers = {}
        if is_forecasts and columns.model:
            present = {MODEL: table.require(columns.model, "columns.model")} | present
        if is_forecasts and columns.quantile:
            numbers[LEVEL] = table.require(columns.quantile, "columns.quantile")
        if isinstance(table.source, Actuals) or (is_forecasts and not self.job.actuals):
            numbers[ACTUAL] = table.require(columns.actual, "columns.actual")
        return Wanted(present, times, numbers, {})

    def _paired(self) -> list[Input]:
        return [table for key, table in self.inputs.items() if key != "history"]

    def _find(self, name: str, tables: Iterable[Input] | None = None) -> tuple[Input, str] | None:
        offering = [table for table in tables or self._paired() if match_name(name, table.columns)]
        offering = [table for table in offering if name in table.columns] or offering
        summed = [table for table in offering if isinstance(table.source, Actuals) and table.source.sum]
        if summed and summed == offering:
            raise DataError(f"`{name}` is lost when {summed[0].label} is summed. Take it from `attributes` instead.")
        offering = [table for table in offering if table not in summed]
        if len(offering) > 1:
            raise DataError(
                f"Both {offering[0].label} and {offering[1].label} have a column `{name}`. "
                "Use `rename` on the one that is not meant."
            )
        return (offering[0], offering[0].require(name, name)) if offering else None

    def _require(self, name: str, role: str) -> tuple[Input, str]:
        if found := self._find(name):
            return found
        hint = did_you_mean(name, [*self.offered, *CALENDAR, HORIZON])
        raise DataError(f"No source has a column `{name}` ({role}).{hint} The columns are: {listed(self.offered)}.")

    def _want_season(self, name: str) -> None:
        in_history = "history" in self.inputs and not self._find(name) and self._find(name, [self.inputs["history"]])
        table, column = in_history or self._require(name, "season")
        self.wanted[table.key].numbers[SEASON], self.season_owner = column, table.key

    def _want_group(self, name: str) -> None:
        columns = self.job.columns
        if name == columns.model or key_of(self.job, name) in declared_keys(self.job).values():
            return
        if name in (*CALENDAR, HORIZON):
            if not (found := self._find(name)):
                if not (columns.cutoff if name == HORIZON else columns.time):
                    raise ConfigError(f"The group `{name}` needs `columns.{'cutoff' if name == HORIZON else 'time'}`.")
                self.computed.append(name)
                return
            log.warning("`%s` is a column of %s, so that is grouped by, and not a computed one.", name, found[0].label)
        table, column = self._require(name, "groups")
        self.wanted[table.key].others[key_column(name)] = as_key(table, column)

    def _want_for_exclude(self, name: str) -> None:
        job, forecasts = self.job, self.inputs["forecasts"]
        if match_name(name, [job.columns.actual]) and not match_name(name, job.columns.forecast):
            self.in_exclude[name] = ACTUAL
            return
        is_key = match_name(name, [*declared_keys(job), *filter(None, [job.columns.model])])
        found = (forecasts, forecasts.require(name, "exclude")) if is_key else self._find(name)
        if found:
            table, internal = found[0], f"sql_{len(self.in_exclude)}"
            wanted = self.wanted[table.key]
            times = [
                as_time(reading.value, kind) for reading, kind in wanted.times.values() if reading.column == found[1]
            ]
            typed = times or list(typed_columns(table, [name], job.exclude or "", job.timezone, []).values())
            wanted.others[internal], self.in_exclude[name] = typed[0], internal
        elif name == HORIZON and job.columns.cutoff:
            self.computed.append(HORIZON)
            self.in_exclude[name] = key_column(HORIZON)
