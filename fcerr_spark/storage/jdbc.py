"""Databases: as a source, and as a place for results, which are replaced in one transaction."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress

from pyspark.sql import DataFrame, SparkSession

from fcerr_spark.config.job import Job, Source
from fcerr_spark.exceptions import DataError, FcerrError
from fcerr_spark.storage.results import NamedTables

_MAX_NAME = 63  # PostgreSQL cuts longer names short in silence
_NOT_THERE = re.compile(
    r"(?i)(relation|table|column|object)\b.*\b(does not exist|doesn't exist|not found)|invalid object name"
)
_DRIVERS = {"postgresql": "org.postgresql.Driver", "sqlserver": "com.microsoft.sqlserver.jdbc.SQLServerDriver"}
_DRIVERS |= {"mysql": "com.mysql.cj.jdbc.Driver", "oracle": "oracle.jdbc.OracleDriver"}
_SQL_TYPES = {"double": "double precision", "float": "real", "string": "text", "timestamp_ntz": "timestamp"}
_SQL_TYPES |= {"timestamp": "timestamp with time zone", "tinyint": "smallint"}


def _with_driver(options: Mapping[str, str]) -> dict[str, str]:
    """Spark finds a driver from `spark.jars` only by its class's name."""
    given = {key.lower(): value for key, value in options.items()}
    driver = _DRIVERS.get(given["url"].removeprefix("jdbc:").partition(":")[0])
    return {**options, "driver": driver} if driver and "driver" not in given else dict(options)


def _load(spark: SparkSession, options: Mapping[str, str], **own: str) -> DataFrame:
    # Without these, zoneless times would depend on the JVM's zone, and drivers would fetch a whole table at once.
    reader = spark.read.format("jdbc").options(preferTimestampNTZ="true", fetchsize="10000")
    frame = reader.options(**_with_driver(options)).options(**own).load()
    frame.schema  # noqa: B018  Spark Connect would connect only later
    return frame


def read_jdbc(spark: SparkSession, source: Source, label: str) -> DataFrame:
    own = {"dbtable": source.table} if source.table else {"query": source.query} if source.query else {}
    try:
        return _load(spark, source.options, **own)
    except Exception as error:
        if reason := _NOT_THERE.search(str(error)):
            raise DataError(f"{label}: {reason[0]}. Check the name and its schema.") from None
        raise


class DatabaseTables(NamedTables):
    """The table <output.table>__fcerr lists the tables that runs wrote, with their columns."""

    def __init__(self, spark: SparkSession, job: Job) -> None:
        super().__init__(spark, job)
        self.register = f"{self.output.table}__fcerr"
        self.staged: dict[str, dict[str, str]] = {}  # name: its columns' types

    def staging_of(self, name: str) -> str:
        """Short, whatever the job's prefix."""
        schema = "".join((self.output.table or "").rpartition(".")[:2])
        return f"{schema}fcerr__{self.stamp}_{self.job.table_names.index(name)}"

    def _table(self, name: str) -> DataFrame | None:
        try:
            return _load(self.spark, self.output.options, dbtable=name)
        except Exception as error:
            if _NOT_THERE.search(str(error)):
                return None
            raise

    def _registered(self) -> dict[str, dict[str, str]]:
        register = self._table(self.register)
        return {} if register is None else {row[0]: json.loads(row[1]) for row in register.collect()}

    def refuse_foreign(self) -> None:
        for place in (self.register, *map(self.place_of, self.job.table_names)):
            if len(place.rpartition(".")[2]) > _MAX_NAME:
                raise FcerrError(f"{place} is longer than {_MAX_NAME} characters. Shorten `output.table` or the group.")
        super().refuse_foreign()

    def ownership(self, name: str) -> bool | None:
        table = self._table(self.place_of(name))
        if table is None:
            return None
        written = self._registered().get(name.lower())
        return written is not None and set(written) <= set(table.columns)

    def stage(self, name: str, table: DataFrame) -> None:
        self.staged[name] = dict(table.dtypes)
        table.write.format("jdbc").options(**_with_driver(self.output.options)).option(
            "dbtable", self.staging_of(name)
        ).save()

    def replace_all(self) -> None:
        super().refuse_foreign()
        registered = self._registered()
        statements = [f"CREATE TABLE IF NOT EXISTS {self.register} (name varchar(200), columns text)"]
        for name, columns in self.staged.items():
            place, staging, names = self.place_of(name), self.staging_of(name), ", ".join(map(_quoted, columns))
            if self._table(place) is None:
                statements.append(f"CREATE TABLE {place} AS SELECT * FROM {staging}")
            else:  # rows are replaced and the table stays, with its grants and indexes
                statements += [f"LOCK TABLE {place} IN EXCLUSIVE MODE", f"DELETE FROM {place}"]
                statements += _alterations(place, registered[name.lower()], columns)
                statements.append(f"INSERT INTO {place} ({names}) SELECT {names} FROM {staging}")
            listed = json.dumps(columns).replace("'", "''")
            statements.append(f"DELETE FROM {self.register} WHERE name = '{name.lower()}'")
            statements.append(f"INSERT INTO {self.register} VALUES ('{name.lower()}', '{listed}')")
        self._execute(["BEGIN", *statements, "COMMIT"])

    def discard_staged(self) -> None:
        if self.staged:
            with suppress(Exception):  # the failure that matters is the one that led here
                self._execute(["BEGIN", *(f"DROP TABLE IF EXISTS {self.staging_of(n)}" for n in self.staged), "COMMIT"])

    def _execute(self, statements: list[str]) -> None:
        """Spark has no call for this, but runs a statement when it connects; that works over Spark Connect too."""
        script = {"sessionInitStatement": ";\n".join(statements), "dbtable": "(SELECT 1 AS one) one"}
        _load(self.spark, self.output.options, **script).collect()

    def load(self, name: str) -> DataFrame:
        return _load(self.spark, self.output.options, dbtable=self.place_of(name))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _alterations(place: str, old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    changes = [f"DROP COLUMN {_quoted(name)}" for name in old if name not in new]
    for name, kind in new.items():
        sql_type = _SQL_TYPES.get(kind, kind)
        if name not in old:
            changes.append(f"ADD COLUMN {_quoted(name)} {sql_type}")
        elif old[name] != kind:
            changes.append(f"ALTER COLUMN {_quoted(name)} TYPE {sql_type} USING NULL")
    return [f"ALTER TABLE {place} {change}" for change in changes]
