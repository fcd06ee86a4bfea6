"""Where a CSV file's header is and what separates its cells, told from its first bytes by the names the job uses."""

import codecs
import csv
import io
import re
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from fcerr_spark.exceptions import ConfigError, DataError
from fcerr_spark.storage.files import Entry, Files

HEAD_BYTES = 256 * 1024
_TAIL_BYTES = 16 * 1024
SEPARATORS = (",", ";", "\t", "|")
_ROWS_SEARCHED = 100
_TOTAL = re.compile(r"(?i)(grand |sub)?(total|totals|sum|summe|gesamt|totaal|totale):?")

Cells = tuple[str, ...]


@dataclass(frozen=True)
class Header:
    separator: str
    names: Cells  # one per cell of a row; empty where the header has none
    is_multiline: bool


@dataclass(frozen=True)
class Head:
    header: Header
    not_data: frozenset[Cells]  # the header and the lines above it
    total: str | None  # the label of a last row that looks like a sum of the others


def encoding_error(place: str, encoding: str) -> DataError:
    return DataError(
        f"{place} is not {encoding} text. Save it as UTF-8, or name its encoding on the source: "
        "`options: {encoding: windows-1252}` for Excel's plain CSV, `UTF-16` for its Unicode text."
    )


def _text(files: Files, entry: Entry, encoding: str) -> tuple[str, bool]:
    """The first whole lines, and whether they are all there is."""
    head = files.read(entry.path, 0, HEAD_BYTES)
    is_all = entry.size <= HEAD_BYTES
    try:
        if entry.path.endswith(".gz"):
            inflater = zlib.decompressobj(wbits=31)
            head = inflater.decompress(head, HEAD_BYTES)
            if is_all and not inflater.eof and len(head) < HEAD_BYTES:
                raise zlib.error
            is_all = inflater.eof and not inflater.unused_data
        elif entry.path.lower().endswith((".bz2", ".zst", ".lz4", ".snappy", ".deflate", ".zip", ".gz")):
            raise DataError(f"{entry.path}: CSV is read plain or gzipped, with the ending `.gz` in lower case.")
        text = codecs.getincrementaldecoder(encoding)().decode(head, final=is_all).removeprefix("\ufeff")
    except zlib.error:
        raise DataError(f"{entry.path} is damaged or is not gzipped. Restore or remove it.") from None
    except UnicodeError:
        raise encoding_error(entry.path, encoding) from None
    except LookupError:
        raise ConfigError(f"There is no encoding `{encoding}`. Try UTF-8, windows-1252 or UTF-16.") from None
    if "\0" in text:
        raise encoding_error(entry.path, encoding)
    return (text if is_all else text[: max(text.rfind("\n"), text.rfind("\r")) + 1]), is_all


def _rows(text: str, separator: str, quote: str, most: int | None = None) -> list[Cells]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, quotechar=quote, skipinitialspace=True)
    rows: list[Cells] = []
    with suppress(csv.Error):  # what Python cannot split, Spark reports as a ragged row
        rows.extend(tuple(cell.strip(" \t") for cell in row) for row in islice(reader, most))
    return rows


def read_head(files: Files, entry: Entry, options: Mapping[str, str], wanted: Collection[str]) -> Head | None:
    """None for a file with no rows at all. `options` have lower-case keys, and `wanted` are case-folded."""
    encoding = options.get("encoding") or options.get("charset") or "UTF-8"
    text, is_all = _text(files, entry, encoding)
    stated, quote = (
        (options.get("sep") or options.get("delimiter") or "").replace("\\t", "\t"),
        options.get("quote", '"'),
    )
    if len(stated) > 1 or len(quote) != 1:
        raise ConfigError(f"{entry.path}: the options `sep` and `quote` take one character each.")
    candidates = [
        (len({cell.strip().casefold() for cell in row}.intersection(wanted)), -number, len(row), separator)
        for separator in ([stated] if stated else [mark for mark in SEPARATORS if mark in text] or [","])
        for number, row in enumerate(_rows(text, separator, quote, _ROWS_SEARCHED))
        if any(row) and not row[0].startswith(options.get("comment") or "\0")
    ]
    if not candidates:
        return None
    matches, above, _, separator = max(candidates)
    if not matches:  # the widest row makes the most helpful list of columns
        _, above, _, separator = max(candidates, key=lambda candidate: (candidate[2], candidate[1]))
    rows = _rows(text, separator, quote, None if quote in text or is_all else _ROWS_SEARCHED * 2)
    if options.get("header", "true").lower() == "false":
        names, not_data, data = tuple(f"_c{index}" for index in range(max(map(len, rows)))), [], rows
    else:
        names, not_data, data = tuple(name.strip() for name in rows[-above]), rows[: 1 - above], rows[1 - above :]
    data = [row for row in data if any(row)]
    # A separator may end every row but not the header, or the other way round.
    if len(widths := set(map(len, data))) == 1 and not any(any(row[len(names) :]) for row in data):
        width = widths.pop()
        names = names if any(names[width:]) else (*names, *[""] * width)[:width]
    has_breaks = any("\n" in cell or "\r" in cell for row in rows for cell in row)
    if has_breaks and is_all:
        _refuse_open_quote(entry, text, separator, quote)
    data += [] if is_all else _last_rows(files, entry, encoding, separator, quote)
    labels = [next(filter(None, row)) for row in data]
    total = labels[-1] if labels[1:] and _TOTAL.fullmatch(labels[-1]) and labels.count(labels[-1]) == 1 else None
    return Head(Header(separator, names, has_breaks), frozenset(not_data), total)


def _last_rows(files: Files, entry: Entry, encoding: str, separator: str, quote: str) -> list[Cells]:
    if entry.path.endswith(".gz"):
        return []
    tail = files.read(entry.path, entry.size - _TAIL_BYTES, _TAIL_BYTES).decode(encoding, errors="replace")
    return [row for row in _rows(tail, separator, quote)[1:] if any(row)]


def _refuse_open_quote(entry: Entry, text: str, separator: str, quote: str) -> None:
    """A quote that is never closed would swallow the rows after it."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, quotechar=quote, strict=True)
    line = 0
    try:
        for _ in reader:
            line = reader.line_num
    except csv.Error:
        raise DataError(f"{entry.path}, line {line + 1}: a quote is not closed where its cell ends.") from None
