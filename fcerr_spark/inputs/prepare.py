"""A source's `rename`, `derive` and `where`, in that order."""

from dataclasses import replace

from pyspark.sql import Column
from pyspark.sql import functions as F

from fcerr_spark.config.job import Job
from fcerr_spark.exceptions import DataError
from fcerr_spark.inputs.sql import blamed_on, names_in, typed_columns, with_sql
from fcerr_spark.inputs.table import FILE, Input, match_name, path_of


def prepare(table: Input, job: Job) -> Input:
    if table.source.rename:
        table = _renamed(table)
    for index, (name, sql) in enumerate(table.source.derive.items()):
        with blamed_on(f"{table.key}.derive.{name}", sql, table.columns):
            # A time that is being derived is still raw material.
            times = [time for time in job.columns.times if time not in list(table.source.derive)[index:]]
            frame = with_sql(table.frame, _values(table, job, sql, times), sql, f"derived_{index}")
        replaced = match_name(name, table.columns)[:1]
        others = {other: column for other, column in table.columns.items() if other not in replaced}
        table = replace(table, frame=frame, columns=others | {name: f"derived_{index}"})
    if sql := table.source.where or "":
        with blamed_on(f"{table.key}.where", sql, table.columns):
            frame = with_sql(table.frame, _values(table, job, sql, job.columns.times), sql, None)
        table = replace(table, frame=frame, is_filtered=True)
    return table


def _renamed(table: Input) -> Input:
    new_names = {table.require(old, "`rename` takes {old: new}"): new for old, new in table.source.rename.items()}
    for name, column in table.columns.items():
        if column not in new_names and name in new_names.values():
            raise DataError(f"{table.label} has a column `{name}` already. In `rename`, give that one a new name too.")
    return replace(table, columns={new_names.get(column, name): column for name, column in table.columns.items()})


def _values(table: Input, job: Job, sql: str, times: list[str]) -> dict[str, Column]:
    names = names_in(sql)
    file = {"_file": path_of(F.col(FILE) if FILE in table.types else F.input_file_name())} if "_file" in names else {}
    return file | typed_columns(table, names, sql, job.timezone, times)
