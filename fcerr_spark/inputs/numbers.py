"""Numbers, however they are typed or spelled."""

import re
from collections.abc import Iterable, Sequence

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType, DataType, DecimalType, FractionalType, NullType, NumericType

from fcerr_spark.errors import finite
from fcerr_spark.exceptions import DataError, Misread
from fcerr_spark.inputs.readings import Reading
from fcerr_spark.inputs.table import Input, whole

MISSING = r"|[-–—.?]|--|#?n[./]?a\.?|<na>|\(?null\)?|none|nil|missing|\\N|[+-]?(?:nan|inf|infinity|∞)|#[a-z/0]+[!?]"
_GAPS = " \u00a0\u202f\u2009'’"
_PLAIN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?"
_OVERFLOWING = r"[+-]?[0-9.,]+e\+?[0-9]{3,}"  # infinite as a double, and so missing
_UNSURE = r"[+−-]?[1-9][0-9]{0,2}[.,][0-9]{3}"  # 1,200


def _spelled(mark: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}{_GAPS}][0-9]{{2,3}})*[{thousands}{_GAPS}][0-9]{{3}}"
    return rf"[+−-]?(?:(?:{grouped}|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[+-]?[0-9]+)?"


_BY_MARK = {".": _spelled(".", ","), ",": _spelled(",", ".")}
NUMBER_PATTERNS = [MISSING, _PLAIN, _UNSURE, *_BY_MARK.values()]


def fits(pattern: str, text: str) -> bool:
    return re.match(whole(pattern), text) is not None


def is_number(text: str) -> bool:
    return any(fits(pattern, text) for pattern in _BY_MARK.values())


def _proven_marks(texts: Sequence[str]) -> set[str]:
    """The decimal marks that some text cannot do without."""
    possible = ([mark for mark, pattern in _BY_MARK.items() if fits(pattern, text)] for text in texts)
    return {marks[0] for marks in possible if len(marks) == 1}


def doubts_points(table: Input, columns: Iterable[str]) -> bool:
    """Whether 1.200 may well be twelve hundred in these columns of numbers."""
    with_commas = (texts for texts in table.sample.values() if any("," in text for text in texts))
    if any("," in _proven_marks(texts) for texts in with_commas):
        return True
    return table.has_semicolons and not any("." in _proven_marks(table.sample[column]) for column in columns)


def read_numbers(table: Input, columns: Sequence[str]) -> list[Reading]:
    """Doubles, with missing as null. Text is read as its first rows suggest; a later misfit raises `Misread`."""
    texts = {column: table.sample[column] for column in columns if table.is_text(column)}
    doubts = bool(texts) and doubts_points(table, texts)
    if texts and not table.source.decimal:
        unsettled = [
            column
            for column, sample in texts.items()
            if table.careful or ((doubts or any("," in text for text in sample)) and not _proven_marks(sample))
        ]
        if unsettled:
            texts |= table.witnesses(unsettled, NUMBER_PATTERNS)
    return [
        spelled_numbers(table, name, texts[name], doubts) if name in texts else _typed(table, name) for name in columns
    ]


def _typed(table: Input, column: str) -> Reading:
    kind = table.types[column]
    if not isinstance(kind, NumericType | BooleanType | NullType):
        raise DataError(f"{table.label}: `{table.name_of(column)}` must hold numbers, not {kind.simpleString()}.")
    return Reading(column, finite(F.col(column)))


def spelled_numbers(table: Input, column: str, texts: Sequence[str], doubts: bool) -> Reading:
    text, stated = F.trim(column), table.source.decimal
    marks = {stated} if stated else _proven_marks(texts)
    if not marks:
        unsure = [cell for cell in texts if fits(_UNSURE, cell) and ("," in cell or doubts)]
        if unsure:
            raise _ambiguous(unsure[0], f"{table.label}, column `{table.name_of(column)}`")
        marks = {"."}
    if marks != {"."}:
        table.decisions.add(f"{table.name_of(column)}: decimal marks {sorted(marks)}")
    if marks == {"."} and not table.careful and all(fits(f"{_PLAIN}|{MISSING}", cell) for cell in texts):
        # No regular expression on the usual path. Spark's cast alone would take 10d and 10f for numbers.
        value = F.when(F.substring(text, -1, 1) <= "9", F.expr(f"try_cast({column} as double)"))
    else:
        value = F.coalesce(*(_parsed(text, mark) for mark in sorted(marks)))
        value = F.when(~text.rlike(whole(_UNSURE)), value) if len(marks) > 1 else value

    def complaint(cell: str | None, place: str) -> DataError:
        cell = (cell or "").strip()
        if len(marks) > 1 and fits(_UNSURE, cell):
            return _ambiguous(cell, place)
        if is_number(cell):
            return Misread(f"{place}: '{cell}' is not a number with the decimal mark '{min(marks)}'. Check `decimal`.")
        return DataError(
            f"{place}: '{cell}' is not a number. Correct it, leave its row out with `where`, or convert with `derive`."
        )

    def is_faulty(number: Column) -> Column:
        return number.isNull() & ~text.rlike(whole(f"{MISSING}|{_OVERFLOWING}"))

    return Reading(column, finite(value), is_faulty, complaint)


def _parsed(text: Column, mark: str) -> Column:
    thousands = "," if mark == "." else "."
    bare = F.translate(text, f"−{mark}{thousands}{_GAPS}", "-.")
    return F.when(text.rlike(whole(_BY_MARK[mark])), bare).cast("double")


def _ambiguous(cell: str, place: str) -> DataError:
    return DataError(
        f"{place}: '{cell}' is ambiguous, since its mark may set off thousands or decimals. "
        'Give the decimal mark on the source: `decimal: "."` or `decimal: ","`.'
    )


def as_text(key: Column, own: DataType) -> Column:
    """An identifier as text, in which 7.0 is 7."""
    if isinstance(own, DecimalType):
        return F.regexp_replace(key.cast("string"), r"\.0*$|(\.[0-9]*[1-9])0+$", "$1")
    if isinstance(own, FractionalType):  # pandas turns an integer column with gaps into doubles
        is_whole = (key % 1 == 0) & (F.abs(key) < 1e18)
        return F.when(is_whole, key.cast("long").cast("string")).otherwise(key.cast("string"))
    return key.cast("string")
