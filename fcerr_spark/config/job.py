"""The keys of a job file and their types."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, model_validator

from fcerr_spark.config.values import (
    Lower,
    MetricNames,
    Names,
    Settings,
    Steps,
    Text,
    as_group,
    as_list,
    as_period,
    as_season,
    known_zone,
    parse_time,
    time_pattern,
)
from fcerr_spark.metrics.catalogue import DEFAULT_METRICS, find_metrics
from fcerr_spark.metrics.quantile import rounded
from fcerr_spark.metrics.sums import Metric

MAX_MODELS = 1000
MAX_GROUPS = 200
MAX_LEVELS = 250
NAIVE_BASELINES = ("naive", "seasonal_naive")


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
    time_format: Annotated[Text, AfterValidator(time_pattern)] | None = None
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

    @property
    def has_span(self) -> bool:
        """Whether what a step holds depends on the source's first and newest times."""
        return self.sum or self.absent == "zero"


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
        BeforeValidator(as_list),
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
    period: Annotated[int | str, BeforeValidator(as_period)] | None = None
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
    attributes: Annotated[list[Source], BeforeValidator(as_list)] = []
    """Lookups, joined on the series and time columns that they have."""
    columns: Columns
    frequency: Annotated[Literal["hour", "day", "week", "month", "quarter", "year"], Lower] | None = None
    """Each time becomes the period that holds it."""
    timezone: Annotated[str, AfterValidator(known_zone)] = "UTC"
    """The zone in which instants become days."""
    exclude: Text | None = None
    """SQL on the paired row. Rows for which it is true are counted and not scored."""
    log_offset: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.0
    """k in ln((f + k) / (y + k))."""
    log_nonpositive: Annotated[Literal["infinite", "skip"], Lower] = "infinite"
    """What to do where the actual has a log and the forecast has none."""
    season: Annotated[int | str, BeforeValidator(as_season)] | None = None
    """A number of steps, or the column that holds it for each series."""
    metrics: MetricNames = list(DEFAULT_METRICS)
    """See `fcerr metrics`."""
    groups: Annotated[
        dict[str, Annotated[Group, BeforeValidator(as_group, json_schema_input_type=Group | list[str] | str)]],
        Field(min_length=1, max_length=MAX_GROUPS),
    ] = {"overall": Group()}
    """One result table each."""
    compare: Compare | None = None
    checks: Annotated[list[Check], BeforeValidator(as_list)] = []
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

    @property
    def groups_over_all_rows(self) -> list[Group]:
        """Those that neither stored sums nor a window can serve."""
        return [group for group in self.groups.values() if not group.last and not self.is_stored(group)]


def comparison_name(group_name: str) -> str:
    return f"{group_name}_vs_baseline"
