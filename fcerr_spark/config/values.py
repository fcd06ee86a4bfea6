"""The kinds of value in a job file, each read from the text that was typed."""

import re
from datetime import date
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field

from fcerr_spark.exceptions import ConfigError, did_you_mean
from fcerr_spark.metrics.catalogue import CATALOGUE, find_metric

CALENDAR = ("day", "week", "month", "quarter", "year")
DEFAULT_PERIOD = "month"


def as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _as_integer(value: Any) -> Any:
    return int(value) if isinstance(value, str) and re.fullmatch(r"[+-]?\d{1,18}", value) else value


def as_group(value: Any) -> Any:
    return value if isinstance(value, dict) else {"by": value or []}


def _known_metric(name: str) -> str:
    try:
        return find_metric(name).name
    except ConfigError as error:
        raise ValueError(str(error)) from None


def known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(name, available_timezones()) or " Use a name like Europe/London."
        raise ValueError(f"There is no time zone `{name}`.{hint}") from None


def time_pattern(pattern: str) -> str:
    """Spark would take the usual slips in silence: in dd/mm/yyyy every date is in January."""
    letters = set(re.sub("'[^']*'", "", pattern))
    if letters & set("%Yw") or {"D", "M"} <= letters or ("m" in letters and not letters & set("HhKk")):
        raise ValueError("In Spark's patterns yyyy is the year, MM the month, dd the day and HH:mm:ss the time.")
    if "h" in letters and "a" not in letters:
        raise ValueError("hh counts to 12 and needs `a` for AM or PM; HH counts to 24.")
    if "y" not in letters:
        raise ValueError("The pattern has no year (yyyy).")
    return pattern


def as_season(value: Any) -> Any:
    if isinstance(value, str) and not re.fullmatch(r"[-+\d.]*", value):
        return value
    if isinstance(steps := _as_integer(value), int) and steps >= 1:
        return steps
    raise ValueError("Give a whole number of steps from 1 up, or a column's name.")


def as_period(value: Any) -> Any:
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
Names = Annotated[list[Text], BeforeValidator(as_list, json_schema_input_type=str | list[str])]
Lower = BeforeValidator(_lower)
_MetricName = Annotated[str, Field(examples=list(CATALOGUE))]
MetricNames = Annotated[
    list[Annotated[str, AfterValidator(_known_metric)]],
    Field(min_length=1),
    BeforeValidator(as_list, json_schema_input_type=_MetricName | list[_MetricName]),
]
Settings = Annotated[
    dict[str, str], BeforeValidator(lambda value: value, json_schema_input_type=dict[str, str | float | bool])
]
Steps = Annotated[int, Field(ge=1, le=10**9)]
