"""Results as tables of Spark's catalog. A table property says that a run wrote them."""

import re

from pyspark.sql import DataFrame

from fcerr_spark.exceptions import FcerrError
from fcerr_spark.storage.results import NamedTables, is_abandoned

_OWNER = "fcerr.result"


class CatalogTables(NamedTables):
    @property
    def _database(self) -> str:
        return (self.output.table or "").rpartition(".")[0]

    def refuse_foreign(self) -> None:
        if self._database and not self.spark.catalog.databaseExists(self._database):
            raise FcerrError(f"output.table: there is no database `{self._database}`. Create it first.")
        super().refuse_foreign()

    def ownership(self, name: str) -> bool | None:
        place = self.place_of(name)
        if not self.spark.catalog.tableExists(place):
            return None
        return any(row.key == _OWNER for row in self.spark.sql(f"SHOW TBLPROPERTIES {place}").collect())

    def _create(self, place: str, table: DataFrame) -> None:
        writer = table.writeTo(place).using(self.output.format).options(**self.output.options)
        writer.tableProperty(_OWNER, "true").create()

    def stage(self, name: str, table: DataFrame) -> None:
        self._create(self.staging_of(name), table)

    def replace_all(self) -> None:
        super().refuse_foreign()
        for name in self.job.table_names:
            place, staged = self.place_of(name), self.spark.table(self.staging_of(name))
            # A table that keeps its columns stays the same table, with its grants.
            if not self.spark.catalog.tableExists(place) or self.spark.table(place).dtypes != staged.dtypes:
                self.spark.sql(f"DROP TABLE IF EXISTS {place}")
                self._create(place, staged.limit(0))
            staged.write.insertInto(place, overwrite=True)

    def discard_staged(self) -> None:
        prefix = (self.output.table or "").rpartition(".")[2].lower()
        within = f" IN {self._database}" if self._database else ""
        for row in self.spark.sql(f"SHOW TABLES{within} LIKE '{prefix}__*'").collect():
            staged = re.fullmatch(rf"{prefix}__(\d{{10}}_[0-9a-f]{{8}})_\d+", row.tableName.lower())
            if staged and (staged[1] == self.stamp or is_abandoned(staged[1])):
                self.spark.sql(f"DROP TABLE IF EXISTS {self.output.table}{row.tableName[len(prefix) :]}")

    def load(self, name: str) -> DataFrame:
        return self.spark.table(self.place_of(name))
