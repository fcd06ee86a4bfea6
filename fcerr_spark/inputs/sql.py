"""The user's SQL, run over columns under the user's names."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fcerr_spark.exceptions import ConfigError, DataError, did_you_mean, listed, without_sqlstate
from fcerr_spark.inputs.clock import as_time
from fcerr_spark.inputs.numbers import MISSING, NUMBER_PATTERNS, doubts_points, fits, is_number, spelled_numbers
from fcerr_spark.inputs.table import Input
from fcerr_spark.inputs.times import TIME_PATTERNS, is_date, read_time, spelled_times

_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`((?:``|[^`])+)`|(?<![\w.])([^\W\d]\w*)\b(?!\s*\()""")
_TEXT_FUNCTION = r"(?:to_\w+|\w*trim|substr\w*|regexp\w*|split\w*|replace|translate|left|right|[lr]pad|length|unix_\w+"
_TEXT_FUNCTION += r"|lower|upper|startswith|endswith|contains|string)"
_WHOLE, _PADDED, _TRUTH = r"[+-]?[0-9]{1,18}", r"[+-]?0[0-9].*|[0-9]{19,}", "true|false"
_ISO_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"  # needs no help: Spark casts it, and it sorts rightly as text
_HAS_DIGITS = ".*[0-9].*"
_PATTERNS = [*NUMBER_PATTERNS, *TIME_PATTERNS, _WHOLE, _PADDED, _TRUTH, _ISO_DATE, _HAS_DIGITS]
_ROW = "_fcerr_row"


def names_in(sql: str) -> list[str]:
    """The words that may be columns."""
    return list(
        dict.fromkeys(bare or quoted.replace("``", "`") for quoted, bare in _TOKEN.findall(sql) if quoted or bare)
    )


def typed_columns(table: Input, names: Iterable[str], sql: str, zone: str, times: Sequence[str]) -> dict[str, Column]:
    """The named columns, with text from files without types as what it spells: as text, '9' would exceed '10'."""
    found = {name: column for name in names if (column := table.find(name))}
    values = {name: F.col(column) for name, column in found.items()}
    time_columns = [table.find(name) for name in times]
    unsettled = {}
    for name, column in found.items():
        if not table.is_text(column) or _is_used_as_text(name, sql):
            continue
        if column in time_columns and table.source.time_format:
            reading, kind = read_time(table, column, zone)
            values[name] = as_time(reading.value, kind)
        elif column in table.untyped or column in time_columns:
            # The first rows can show that a column is text, but not that all its times are written alike.
            is_text = _spells(table.sample[column], column in time_columns) == "text"
            if not is_text or (column in time_columns and column in table.untyped):
                unsettled[name] = column
    if unsettled:
        texts = table.witnesses(list(dict.fromkeys(unsettled.values())), _PATTERNS)
        values |= {name: _typed(table, own, texts[own], own in time_columns, zone) for name, own in unsettled.items()}
    return values


def _is_used_as_text(name: str, sql: str) -> bool:
    word = rf"(?<!\w)`?{re.escape(name)}`?(?!\w)"
    uses = (
        rf"{_TEXT_FUNCTION}\s*\(\s*{word}",
        rf"concat\w*\s*\(([^()]*,)?\s*{word}\s*[,)]",
        rf"\|\|\s*{word}|{word}\s*(\|\||as\s+string|(not\s+)?.?like)",
        rf"{word}\s*(==?|!=|<>|<=>|(not\s+)?in\s*\()\s*['\"](?!{_ISO_DATE})",
    )
    return re.search("|".join(uses), sql, re.IGNORECASE) is not None


def _spells(texts: Sequence[str], is_time: bool) -> str:
    present = [text for text in texts if not fits(MISSING, text)]
    if not present:
        return "nothing"
    if all(is_number(text) and not fits(_PADDED, text) for text in present):
        return "long" if all(fits(_WHOLE, text) for text in present) else "number"
    dates = [text for text in present if is_date(text)]
    if (is_time or dates == present) and not all(fits(_ISO_DATE, text) for text in dates):
        return "date"
    return "boolean" if all(fits(_TRUTH, text) for text in present) else "text"


def _typed(table: Input, column: str, texts: Sequence[str], is_time: bool, zone: str) -> Column:
    spelled, name = _spells(texts, is_time), table.name_of(column)
    table.decisions.add(f"{name}: {spelled} in SQL")
    if spelled == "number":
        return spelled_numbers(table, column, texts, doubts_points(table, [column])).value
    if spelled == "date":
        # A label such as Total becomes null, for a `where` to leave out. A date must not go that way unseen.
        if unread := [text for text in texts if fits(_HAS_DIGITS, text) and not is_date(text)]:
            raise DataError(f"{table.label}, column `{name}`: cannot read '{unread[0]}' as a time. Correct it.")
        return as_time(*spelled_times(table, column, texts, zone))
    return F.expr(f"try_cast({column} as {spelled})") if spelled in ("long", "boolean") else F.col(column)


def with_sql(frame: DataFrame, values: Mapping[str, Column], sql: str, name: str | None) -> DataFrame:
    """Adds the SQL's value as column `name`; or, with no name, keeps the rows for which it is true."""
    once = {user_name.casefold(): value.alias(user_name) for user_name, value in values.items()}
    named = frame.select(F.struct("*").alias(_ROW), *once.values())
    result = named.select(f"{_ROW}.*", F.expr(sql).alias(name)) if name else named.where(sql).select(f"{_ROW}.*")
    result.schema  # noqa: B018  Spark Connect would report a mistake only later
    return result


@contextmanager
def blamed_on(key: str, sql: str, columns: Iterable[str]) -> Iterator[None]:
    """Turns Spark's objection to some SQL into one that names the key."""
    try:
        yield
    except (ParseException, AnalysisException) as error:
        reason = str(error).strip().splitlines()[0]
        if unknown := re.search(r"UNRESOLVED_COLUMN.*? name `(.+?)`", reason):
            names = list(columns)
            raise DataError(
                f"{key}: there is no column `{unknown[1]}`.{did_you_mean(unknown[1], names)} The columns are: "
                f"{listed(names)}. Put text in 'quotes', and names with spaces or dots in `backticks`."
            ) from None
        kind = DataError if "NOT_FOUND" in reason else ConfigError
        raise kind(f'{key}: Spark cannot run "{sql}": {without_sqlstate(reason)}') from None
