"""CSV, read by the executors as text and by each file's own header."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fcerr_spark.exceptions import DataError, Misread
from fcerr_spark.inputs.table import match_name, path_of
from fcerr_spark.storage.csv_header import Cells, Header, encoding_error, read_head
from fcerr_spark.storage.files import Entry
from fcerr_spark.storage.parts import Part, Reader

_RAGGED = "ragged_line"
_MARKER = "FCERR_CSV"
_JOINER = "\x1f"


def read_csv(
    reader: Reader, entries: Sequence[Entry], wanted: Collection[str], careful: bool, refuses_totals: bool
) -> list[Part]:
    options = {key.lower(): value for key, value in reader.options.items()}
    layouts: dict[Header, tuple[list[Entry], set[Cells]]] = defaultdict(lambda: ([], set()))
    for entry in entries:
        if not (head := read_head(reader.listing.files, entry, options, wanted)):
            raise DataError(f"{reader.label}: {entry.path} has no header and no rows. Restore or remove it.")
        if head.total and refuses_totals:
            raise DataError(
                f"{entry.path}: the last row, '{head.total}', looks like a total of the others. "
                "Remove it, or say which rows to score with `where`."
            )
        if not any(name.casefold() in wanted for name in head.header.names) and entries[1:]:
            raise DataError(
                f"{reader.label}: {entry.path} has none of the job's columns. Add its header, or remove it."
            )
        # Spark can split a file at line ends only in UTF-8 and one-byte encodings.
        is_wide = bool(re.match(r"(?i)utf.?(16|32)", options.get("encoding") or options.get("charset") or ""))
        is_whole = head.header.is_multiline or careful or is_wide or options.get("multiline", "").lower() == "true"
        alike, not_data = layouts[replace(head.header, is_multiline=is_whole)]
        alike.append(entry)
        not_data.update(head.not_data)
        reader.limit_layouts(len(layouts))
    defaults = {
        "escape": options.get("quote", '"'),
        "ignoreleadingwhitespace": "true",
        "ignoretrailingwhitespace": "true",
    }
    reader = replace(reader, options={k: v for k, v in (defaults | options).items() if k not in ("sep", "delimiter")})
    return [_part(reader, header, alike, not_data, wanted) for header, (alike, not_data) in layouts.items()]


def _part(reader: Reader, header: Header, entries: list[Entry], not_data: set[Cells], wanted: Collection[str]) -> Part:
    cells = [f"cell_{index}" for index in range(len(header.names))]
    part = reader.load(
        entries,
        [T.StructField(name, T.StringType()) for name in (*cells, _RAGGED)],
        sep=header.separator,
        header="false",
        mode="PERMISSIVE",
        columnNameOfCorruptRecord=_RAGGED,
        multiLine=str(header.is_multiline),
    )
    named = {name: cell for name, cell in zip(header.names, cells, strict=True) if name}
    folders = {name: part.columns[name] for name in reader.partitioning.columns if not match_name(name, named)}
    # This `coalesce` changes no value. It keeps Spark from running a `where` ahead of the test for ragged rows.
    never = F.when(F.col(_RAGGED) == "", F.col(_RAGGED))
    part.columns = {name: (F.coalesce(F.trim(cell), never), T.StringType()) for name, cell in named.items()}
    part.columns |= folders
    part.flaws = {name: "is in the header twice. Rename one of them." for name in named if header.names.count(name) > 1}
    part.has_semicolons = header.separator == ";"

    def stop(problem: str, detail: Column) -> Column:
        file = path_of(F.col("_metadata.file_path"))
        return F.raise_error(F.concat_ws(_JOINER, F.lit(_MARKER), F.lit(problem), file, detail, F.lit("")))

    used = [cell for name, cell in named.items() if name.casefold() in wanted]
    # With no quoted line break in the first bytes, a cell that spans lines shows as a ragged row or is an open quote.
    is_data = (
        F.when(_is_not_data(cells, not_data), False)
        .when(F.col(_RAGGED).isNotNull(), stop("ragged", F.substring(F.regexp_replace(_RAGGED, r"\s+", " "), 1, 120)))
        .when(F.coalesce(*cells).isNull(), False)
        .when(
            F.concat_ws("", *used).contains("\ufffd"), stop("encoding", F.lit(reader.options.get("encoding", "UTF-8")))
        )
        .otherwise(True)
    )
    part.frame = part.frame.where(is_data)
    return part


def _is_not_data(cells: Sequence[str], not_data: set[Cells]) -> Column:
    """Headers, titles and rows of empty cells. Spark cannot skip lines by number, so they are known by their text."""
    first, lines = F.trim(F.coalesce(*cells)), {_JOINER.join(filter(None, row[: len(cells)])) for row in not_data}
    lines |= {"\ufeff" + line for line in lines}
    is_known = first.isin([line.partition(_JOINER)[0] for line in lines]) & F.concat_ws(
        _JOINER, *map(F.trim, cells)
    ).isin(list(lines))
    return is_known | (first.isNull() & ~F.coalesce(F.col(_RAGGED), F.lit("")).rlike(r"[\p{L}\p{N}]"))


def refusal_in(message: str) -> DataError | None:
    """The refusal that an executor raised, if Spark's message holds one."""
    found = re.search(f"{_MARKER}{_JOINER}(\\w+){_JOINER}(.*?){_JOINER}(.*?){_JOINER}", message)
    if not found:
        return None
    problem, file, detail = found.groups()
    if problem == "encoding":
        return encoding_error(file, detail)
    return Misread(
        f"{file}: the row '{detail.strip()}' has more or fewer cells than the header. "
        "Quote cells that hold the separator, complete short rows, and remove notes below the table."
    )
