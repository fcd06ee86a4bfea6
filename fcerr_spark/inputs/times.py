"""Times, however they are typed or spelled."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fcerr_spark.exceptions import DataError, Misread
from fcerr_spark.inputs.clock import DAY, HOUR, Kind, in_utc, local_micros
from fcerr_spark.inputs.numbers import fits
from fcerr_spark.inputs.readings import Reading
from fcerr_spark.inputs.table import Input, whole

_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PARTS = {
    "Y": "([0-9]{4})",
    "M": "(0?[1-9]|1[0-2])",
    "D": "(0?[1-9]|[12][0-9]|3[01])",
    "N": f"({'|'.join(_MONTH_NAMES)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?[.]?",
    "Q": "([1-4])",
}
_CLOCK = "(?:t|,? +)([0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.][0-9]+)?)?)(?:[ \u202f]?([ap]m))?"
_ZONE = " ?(z|utc|gmt|[+-][0-9]{2}(?::?[0-9]{2})?)"
_WITH_CLOCK, _WITH_ZONE = f".*{_CLOCK}(?:{_ZONE})?", f".*{_CLOCK}{_ZONE}"
_INTEGER = "[+-]?[0-9]{1,18}(?:[.]0*)?"
_COMPACT_DATE = "(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"


@dataclass(frozen=True)
class Spelling:
    """A way to write a date: Y, M and D are its numbers, N a month's name and Q a quarter."""

    template: str

    @property
    def pattern(self) -> str:
        return re.sub("[YMDNQ]", lambda part: _PARTS[part[0]], self.template) + f"(?:{_CLOCK}(?:{_ZONE})?)?"

    def iso_date(self, text: Column) -> Column:
        """Null where the text is spelled otherwise."""
        order = re.findall("[YMDNQ]", self.template)
        parts = {part: F.regexp_extract(text, whole(self.pattern), index + 1) for index, part in enumerate(order)}
        if "N" in parts:
            parts["M"] = F.call_function("array_position", F.array(*map(F.lit, _MONTH_NAMES)), F.lower(parts["N"]))
        if "Q" in parts:
            parts["M"] = parts["Q"].cast("int") * 3 - 2
        date = F.concat_ws("-", parts["Y"], parts["M"].cast("string"), parts.get("D", F.lit("1")))
        return F.when(text.rlike(whole(self.pattern)), date)


ISO = Spelling("Y-M-D")
_DAY_FIRST, _MONTH_FIRST = Spelling("D[-/]M[-/]Y"), Spelling("M[-/]D[-/]Y")
_COMPACT = Spelling("(?=[0-9]{8}$)Y(?=....$)M(?=..$)D")
_OTHERS = ("Y[/.]M[/.]D", "D[.] ?M[.] ?Y", "D[.]?[- /]?N[- /,]*Y", "N D,? Y", "Y[-/m]M", "M/Y", "N[- ]Y", "Y[- ]?qQ")
_SPELLINGS = (ISO, _DAY_FIRST, _MONTH_FIRST, *map(Spelling, _OTHERS))
TIME_PATTERNS = [*(spelling.pattern for spelling in _SPELLINGS), _WITH_CLOCK, _WITH_ZONE, _INTEGER, _COMPACT_DATE]


def is_date(text: str) -> bool:
    return any(fits(spelling.pattern, text) for spelling in _SPELLINGS)


def read_time(table: Input, column: str, zone: str) -> tuple[Reading, Kind]:
    """Each time as the number that its kind counts. A null or unreadable one is a fault."""
    number, kind = _number(table, column, zone)

    def complaint(cell: str | None, place: str) -> DataError:
        if not (cell or "").strip():
            return DataError(f"{place}: a time is empty. Correct it, or leave such rows out with `where`.")
        assert cell
        pattern = table.source.time_format
        error = Misread if not pattern and (is_date(cell.strip()) or fits(_INTEGER, cell)) else DataError
        cure = (
            f"It does not fit `time_format` {pattern}" if pattern else "Give the source's `time_format`, like dd/MM/yy"
        )
        return error(f"{place}: cannot read '{cell}' as a time. {cure}; or leave its row out with `where`.")

    return Reading(column, number, lambda step: step.isNull(), complaint), kind


def _number(table: Input, column: str, zone: str) -> tuple[Column, Kind]:
    value, datatype = F.col(column), table.types[column]
    if isinstance(datatype, T.DateType):
        return F.unix_date(value).cast("long"), "date"
    if isinstance(datatype, T.TimestampType):
        return F.unix_micros(value), "instant"
    if isinstance(datatype, T.TimestampNTZType):
        return local_micros(value), "local"
    if not isinstance(datatype, T.StringType | T.NumericType):
        raise DataError(f"{table.label}: `{table.name_of(column)}` must hold times, not {datatype.simpleString()}.")
    if table.source.time_format:
        return _formatted(F.trim(value.cast("string")), table.source.time_format)
    if isinstance(datatype, T.IntegralType):
        return value.cast("long"), "integer"
    if isinstance(datatype, T.NumericType):
        return F.when(value % 1 == 0, F.expr(f"try_cast({column} as long)")), "integer"
    texts = table.sample[column]
    if table.careful or not texts or _open_order(texts):
        texts = table.witnesses([column], TIME_PATTERNS)[column]
    return spelled_times(table, column, texts, zone)


def _formatted(text: Column, pattern: str) -> tuple[Column, Kind]:
    letters = set(re.sub("'[^']*'", "", pattern))
    if letters & set("XxZzVO"):
        return F.unix_micros(F.try_to_timestamp(text, F.lit(pattern))), "instant"
    micros = F.unix_micros(F.try_to_timestamp(F.concat(text, F.lit(" Z")), F.lit(pattern + " X")))
    return (micros, "local") if letters & set("HhKk") else (F.floor(micros / DAY), "date")


def _proven_orders(texts: Sequence[str]) -> list[Spelling]:
    rivals = ((_DAY_FIRST, _MONTH_FIRST), (_MONTH_FIRST, _DAY_FIRST))
    return [own for own, other in rivals if any(fits(own.pattern, t) and not fits(other.pattern, t) for t in texts)]


def _open_order(texts: Sequence[str]) -> str | None:
    """A date like 01/03/2026, if the rest does not settle whether day or month comes first."""
    slashed = [text for text in texts if fits(_DAY_FIRST.pattern, text) or fits(_MONTH_FIRST.pattern, text)]
    return slashed[0] if slashed and len(_proven_orders(slashed)) != 1 else None


def spelled_times(table: Input, column: str, texts: Sequence[str], zone: str) -> tuple[Column, Kind]:
    text, name = F.trim(column), table.name_of(column)
    if unsure := _open_order(texts):
        raise DataError(
            f"{table.label}, column `{name}`: '{unsure}' is ambiguous, since day or month may come first. "
            "Give the source's `time_format`, such as d/M/yyyy or M/d/yyyy."
        )
    orders = _proven_orders(texts)
    candidates = [spelling for spelling in _SPELLINGS if spelling in orders or spelling not in _SPELLINGS[1:3]]
    spellings = [spelling for spelling in candidates if any(fits(spelling.pattern, cell) for cell in texts)]
    integers = [cell for cell in texts if fits(_INTEGER, cell)]
    if integers and all(fits(_COMPACT_DATE, cell) for cell in integers):
        spellings.append(_COMPACT)
    elif integers and not spellings:
        return F.when(text.rlike(whole(_INTEGER)), F.substring_index(text, ".", 1)).cast("long"), "integer"
    table.decisions.update(f"{name}: {order.template}" for order in orders)
    has_clock, has_zone = (any(fits(tail, cell) for cell in texts) for tail in (_WITH_CLOCK, _WITH_ZONE))
    if spellings in ([ISO], []) and not has_clock:
        day = F.when(text.rlike(whole("[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}")), F.expr(f"try_cast({column} as date)"))
        return F.unix_date(day).cast("long"), "date"
    date = F.coalesce(*(spelling.iso_date(text) for spelling in spellings or [ISO]))
    if has_clock:
        return _with_clock(text, date, has_zone, zone)
    midnight = F.unix_micros(F.try_to_timestamp(F.concat(date, F.lit(" 00:00:00Z"))))
    return F.when(~text.contains(":"), F.floor(midnight / DAY)), "date"


def _with_clock(text: Column, date: Column, has_zone: bool, zone: str) -> tuple[Column, Kind]:
    clock, half, offset = (F.upper(F.regexp_extract(text, f"(?i){_CLOCK}(?:{_ZONE})?$", part)) for part in (1, 2, 3))
    seconds = F.when(clock == "", "00:00:00").when(F.length(clock) <= 5, F.concat(clock, F.lit(":00"))).otherwise(clock)
    stamp = F.concat(date, F.lit(" "), seconds, F.when(offset == "", "Z").otherwise(offset))
    is_twelve = clock.startswith("12:")
    shift = F.when((half == "PM") & ~is_twelve, 12 * HOUR).when((half == "AM") & is_twelve, -12 * HOUR).otherwise(0)
    micros = F.unix_micros(F.try_to_timestamp(stamp)) + shift
    if has_zone:
        return F.when(offset == "", in_utc(micros, zone)).otherwise(micros), "instant"
    return F.when(offset == "", micros), "local"
