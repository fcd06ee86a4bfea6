"""Opens a source, of whatever kind, as an `Input`."""

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession

from fcerr_spark.config.job import Job, Source
from fcerr_spark.exceptions import ConfigError, DataError, without_sqlstate
from fcerr_spark.inputs.sql import names_in
from fcerr_spark.inputs.table import Input
from fcerr_spark.storage.csv_files import read_csv
from fcerr_spark.storage.files import Entry, locate
from fcerr_spark.storage.jdbc import read_jdbc
from fcerr_spark.storage.listing import Listing, label_of
from fcerr_spark.storage.parquet import read_parquet
from fcerr_spark.storage.parts import Part, Reader, unite


def open_source(spark: SparkSession, job: Job, key: str, listing: Listing | None, careful: bool) -> Input:
    source = job.sources[key]
    label = label_of(key, source)
    if listing is None:
        return _whole_table(spark, job, key, careful)
    parts = [
        part
        for partitioning, entries in listing.groups.items()
        for part in _read(Reader(spark, listing, partitioning, source.options, label), entries, job, source, careful)
    ]
    frame, columns, flaws = unite(parts, job.timezone)
    counts = [part.rows for part in parts if part.rows is not None]
    return Input(
        key,
        label,
        source,
        frame,
        columns,
        untyped=frozenset(columns.values() if listing.format in ("csv", "json") else ()),
        flaws=flaws,
        has_semicolons=any(part.has_semicolons for part in parts),
        careful=careful,
        rows=sum(counts) if len(counts) == len(parts) else None,
    )


def _read(reader: Reader, entries: list[Entry], job: Job, source: Source, careful: bool) -> list[Part]:
    if reader.listing.format == "parquet":
        return read_parquet(reader, entries)
    if reader.listing.format == "csv":
        # Where there is a time, a total row is refused for having none.
        refuses_totals = not job.columns.time and not source.where
        return read_csv(reader, entries, _names_used(job, source), careful, refuses_totals)
    is_json = reader.listing.format == "json"
    options = {"primitivesAsString": "true", "mode": "FAILFAST"} if is_json else {"mergeSchema": "true"}
    return [reader.load(entries, reader.infer(entries, **options), **options)]


def _names_used(job: Job, source: Source) -> set[str]:
    roles = [role for role in job.columns.model_dump(exclude={"levels"}).values() if role]
    names = [name for role in roles for name in (role if isinstance(role, list) else [role])]
    names += [name for group in job.groups.values() for name in (*group.by, *(group.sum_to or []))]
    names += [name for sql in (*source.sql, job.exclude or "") for name in names_in(sql)]
    names += [job.season] if isinstance(job.season, str) else []
    return {name.casefold() for name in (*names, *source.rename)}


def _whole_table(spark: SparkSession, job: Job, key: str, careful: bool) -> Input:
    source = job.sources[key]
    label = label_of(key, source)
    try:
        frame = _load(spark, job, source, label)
        names = frame.columns
    except ParseException as error:
        raise ConfigError(f"{label}: {_first_line(error)}") from None
    except AnalysisException as error:
        raise DataError(f"{label}: {_first_line(error)}") from None
    columns = {name: f"c{index}" for index, name in enumerate(names)}
    flaws = {columns[name]: "occurs twice. Select it once." for name in names if names.count(name) > 1}
    renamed = frame.toDF(*(f"c{index}" for index in range(len(names))))
    return Input(key, label, source, renamed, columns, flaws=flaws, careful=careful)


def _load(spark: SparkSession, job: Job, source: Source, label: str) -> DataFrame:
    if source.format == "jdbc":
        return read_jdbc(spark, source, label)
    if source.query:
        # In brackets only a query parses, so no source can drop or change a table.
        return spark.sql(f"SELECT * FROM ({source.query.rstrip().rstrip(';')}\n)")
    reader = spark.read.options(**source.options)
    reader = reader.format(source.format) if source.format else reader
    if source.table:
        # A long-lived session remembers a table's files. A cache that the caller made is theirs to refresh.
        if not spark.catalog.isCached(source.table):
            spark.catalog.refreshTable(source.table)
        return reader.table(source.table)
    paths = [files.for_spark(path) for files, path in (locate(spark, text, job.file.parent) for text in source.path)]
    return reader.load(paths if paths[1:] else paths[0])


def _first_line(error: Exception) -> str:
    return without_sqlstate(str(error).strip().splitlines()[0])
