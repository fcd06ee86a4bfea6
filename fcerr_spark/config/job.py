"""The keys of a job file and their types."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, model_validator

from fcerr_spark.exceptions import ConfigError, did_you_mean
from fcerr_spark.metrics.catalogue import DEFAULT_METRICS, find_metric, find_metrics
from fcerr_spark.metrics.quantile import rounded
from fcerr_spark.metrics.sums import Metric

MAX_MODELS = 1000
MAX_GROUPS = 200
MAX_LEVELS = 250
CALENDAR = ("day", "week", "month", "quarter", "year")
NAIVE_BASELINES = ("naive", "seasonal_naive")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _as_integer(value: Any) -> Any:
    return int(value) if isinstance(value, str) and re.fullmatch(r"[+-]?\d{1,18}", value) else value


def _as_group(value: Any) -> Any:
    return value if isinstance(value, dict) else {"by": value or []}


def _known_metric(name: str) -> str:
    try:
        return find_metric(name).name
    except ConfigError as error:
        raise ValueError(str(error)) from None


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(name, available_timezones()) or " Use a name like Europe/London."
        raise ValueError(f"There is no time zone `{name}`.{hint}") from None


def _time_pattern(pattern: str) -> str:
    """Spark would take the usual slips in silence: in dd/mm/yyyy every date is in January."""
    letters = set(re.sub("'[^']*'", "", pattern))
    if letters & set("%Yw") or {"D", "M"} <= letters or ("m" in letters and not letters & set("HhKk")):
        raise ValueError("In Spark's patterns yyyy is the year, MM the month, dd the day and HH:mm:ss the time.")
    if "h" in letters and "a" not in letters:
        raise ValueError("hh counts to 12 and needs `a` for AM or PM; HH counts to 24.")
    if "y" not in letters:
        raise ValueError("The pattern has no year (yyyy).")
    return pattern


def _season(value: Any) -> Any:
    if isinstance(value, str) and not re.fullmatch(r"[-+\d.]*", value):
        return value
    if isinstance(steps := _as_integer(value), int) and steps >= 1:
        return steps
    raise ValueError("Give a whole number of steps from 1 up, or a column's name.")


def _period(value: Any) -> Any:
    value = _as_integer(_lower(value))
    if value in CALENDAR or (isinstance(value, int) and value >= 1):
        return value
    raise ValueError(f"Give one of {', '.join(CALENDAR)}; or a number of steps, where times are integers.")


def parse_time(value: Any) -> date | int:
    """A date, or a step where times are integers."""
    try:
        step = _as_integer(str(value))
        return step if isinstance(step, int) else date.fromisoformat(step)
    except ValueError:
        raise ValueError("Give a date as YYYY-MM-DD; or a step, where times are integers.") from None


Text = Annotated[str, Field(min_length=1)]
Names = Annotated[list[Text], BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
Lower = BeforeValidator(_lower)
MetricNames = Annotated[
    list[Annotated[str, AfterValidator(_known_metric)]],
    Field(min_length=1),
    BeforeValidator(_as_list, json_schema_input_type=str | list[str]),
]
Settings = Annotated[
    dict[str, str], BeforeValidator(lambda value: value, json_schema_input_type=dict[str, str | float | bool])
]
Steps = Annotated[int, Field(ge=1, le=10**9)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v not in ("null", "~")} if isinstance(data, dict) else data


class Source(Section):
    """Where rows come from: one of `path`, `table` and `query`, or `format: jdbc`."""

    path: Names = []
    """A file, a folder, a glob, or a list of them."""
    table: Text | None = None
    """A table of the catalog, or of the database with `format: jdbc`."""
    query: Text | None = None
    """Spark SQL, or the database's SQL with `format: jdbc`."""
    format: Annotated[Text, Lower] | None = None
    """A Spark format. Default: by the files' ending, else Parquet."""
    options: Settings = {}
    """Spark's own reader options."""
    time_format: Annotated[Text, AfterValidator(_time_pattern)] | None = None
    """A Spark pattern for times written as text, such as dd/MM/yyyy."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of numbers written as text, where the column itself does not settle it."""
    rename: dict[str, Text] = {}
    """Old name: new name."""
    derive: dict[str, Text] = {}
    """Name: SQL. `_file` is the row's file."""
    where: Text | None = None
    """SQL that keeps rows, applied after `rename` and `derive`."""

    @property
    def sql(self) -> list[str]:
        return [*self.derive.values(), *filter(None, [self.where])]


class Actuals(Source):
    """A source of actuals or history."""

    sum: bool = False
    """Add transactions up to series and step."""
    absent: Annotated[Literal["missing", "zero"], Lower] = "missing"
    """What it means when a series has no row at a step."""


class Columns(Section):
    """The role of each input column."""

    actual: Text
    """What happened."""
    forecast: Annotated[Names, Field(min_length=1, max_length=MAX_MODELS)]
    """What was forecast: one column, or one for each model."""
    series: Names = []
    """The columns that identify a series."""
    time: Text | None = None
    """The time that is forecast."""
    model: Text | None = None
    """The model's name, in a long table."""
    cutoff: Text | None = None
    """The last time whose actual the forecaster had seen."""
    weight: Text | None = None
    """Each pair's weight."""
    quantile: Text | None = None
    """The quantile level, in a long table."""
    levels: Annotated[
        list[Annotated[float, AfterValidator(rounded), Field(gt=0, lt=1)]],
        Field(max_length=MAX_LEVELS),
        BeforeValidator(_as_list),
    ] = []
    """The quantile levels to score. Default: all that occur."""

    @property
    def times(self) -> list[str]:
        return [name for name in (self.time, self.cutoff) if name]


class Group(Section):
    """One result table."""

    by: Names = []
    """Input columns, or day, week, month, quarter, year and horizon."""
    metrics: MetricNames | None = None
    """Default: the job's."""
    average: Annotated[Literal["rows", "series"], Lower] = "rows"
    """Pool all rows, or score each series and take the mean."""
    sum_to: Names | None = None
    """Add forecasts and actuals up to these columns, and score the totals."""
    last: Steps | None = None
    """Keep this many steps, ending at the newest with a complete pair."""
    previous: Steps | None = None
    """Add `<metric>_previous`, over this many steps before those."""

    @property
    def is_pooled(self) -> bool:
        return self.average == "rows" and self.sum_to is None


class Compare(Section):
    """Adds `<group>_vs_baseline` for each group."""

    baseline: Text
    """One of the models, or naive or seasonal_naive."""
    metrics: MetricNames = ["mae"]
    """Metrics for which lower is better."""


class Check(Section):
    """A condition on each row of a result table."""

    table: Text
    """A result table's name."""
    expect: Text
    """SQL that must be true."""
    where: Text | None = None
    """SQL that picks the rows to judge."""
    severity: Annotated[Literal["error", "warn"], Lower] = "error"
    """`warn` leaves the exit code 0."""


class State(Section):
    """Stored sums, so that a run re-scores only the periods that changed."""

    path: Text
    """A folder of its own."""
    period: Annotated[int | str, BeforeValidator(_period)] | None = None
    """day, week, month (default), quarter or year; or a number of steps (default 1) where times are integers."""
    freeze_before: Annotated[date | int, BeforeValidator(parse_time)] | None = None
    """Stored periods that end before this are kept as they are."""


class Output(Section):
    """Where results go: one of `path` and `table`."""

    path: Text | None = None
    """Writes <path>/<name>."""
    table: Text | None = None
    """Writes <table>_<name>."""
    format: Annotated[Text, Lower] = "parquet"
    """A Spark format, or jdbc."""
    options: Settings = {}
    """Spark's own writer options."""
    errors: bool = False
    """Add the table `errors`, with one row per forecast."""
    sums: bool = False
    """Add to each pooled table the sums behind its metrics."""


class Job(Section):
    """An fcerr-spark job."""

    forecasts: Source
    actuals: Actuals | None = None
    """Leave out when `forecasts` holds the actual too."""
    history: Actuals | None = None
    """Past actuals, for scales and naive baselines. Default: `actuals`."""
    attributes: Annotated[list[Source], BeforeValidator(_as_list)] = []
    """Lookups, joined on the series and time columns that they have."""
    columns: Columns
    frequency: Annotated[Literal["hour", "day", "week", "month", "quarter", "year"], Lower] | None = None
    """Each time becomes the period that holds it."""
    timezone: Annotated[str, AfterValidator(_known_zone)] = "UTC"
    """The zone in which instants become days."""
    exclude: Text | None = None
    """SQL on the paired row. Rows for which it is true are counted and not scored."""
    log_offset: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.0
    """k in ln((f + k) / (y + k))."""
    log_nonpositive: Annotated[Literal["infinite", "skip"], Lower] = "infinite"
    """What to do where the actual has a log and the forecast has none."""
    season: Annotated[int | str, BeforeValidator(_season)] | None = None
    """A number of steps, or the column that holds it for each series."""
    metrics: MetricNames = list(DEFAULT_METRICS)
    """See `fcerr metrics`."""
    groups: Annotated[
        dict[str, Annotated[Group, BeforeValidator(_as_group, json_schema_input_type=Group | list[str] | str)]],
        Field(min_length=1, max_length=MAX_GROUPS),
    ] = {"overall": Group()}
    """One result table each."""
    compare: Compare | None = None
    checks: Annotated[list[Check], BeforeValidator(_as_list)] = []
    """Conditions that fail the job."""
    state: State | None = None
    spark: Settings = {}
    """Settings for a session that the job starts itself."""
    output: Output

    _file: Path = PrivateAttr(Path("job.yaml"))
    _secrets: dict[str, str] = PrivateAttr({})

    @property
    def file(self) -> Path:
        return self._file

    @property
    def secrets(self) -> dict[str, str]:
        """Each text that must not be shown, and what stands in for it."""
        return self._secrets

    @property
    def sources(self) -> dict[str, Source]:
        """The sources that this job reads, by their key in the file."""
        history = self.history if self.uses_history else None
        named = {"forecasts": self.forecasts, "actuals": self.actuals, "history": history}
        lookups = {f"attributes[{index}]": source for index, source in enumerate(self.attributes)}
        return {name: source for name, source in (named | lookups).items() if source}

    @property
    def uses_history(self) -> bool:
        has_naive = self.compare is not None and self.compare.baseline in NAIVE_BASELINES
        return has_naive or any(metric.scaled for metric in self.all_metrics)

    @property
    def table_names(self) -> list[str]:
        comparisons = [comparison_name(name) for name in self.groups if self.compare]
        return [*self.groups, *comparisons, "audit", *["errors"] * self.output.errors, *["checks"] * bool(self.checks)]

    @property
    def all_metrics(self) -> list[Metric]:
        names = [name for group in self.groups.values() for name in group.metrics or self.metrics]
        return find_metrics([*names, *(self.compare.metrics if self.compare else [])])

    def metrics_of(self, group: Group) -> list[Metric]:
        return find_metrics(group.metrics or self.metrics)

    def without_model(self, names: list[str] | None) -> list[str]:
        """A group's columns, less the model's, which every table has anyway."""
        return [name for name in dict.fromkeys(names or []) if name != self.columns.model]

    def is_stored(self, group: Group) -> bool:
        """Whether `state` keeps the group's sums, which must add up period by period."""
        is_scaled = any(metric.scaled for metric in self.metrics_of(group))
        return self.state is not None and not group.last and group.sum_to is None and not is_scaled


def comparison_name(group_name: str) -> str:
    return f"{group_name}_vs_baseline"
