"""The place for results that a job's `output` names."""

from pyspark.sql import SparkSession

from fcerr_spark.config.job import Job
from fcerr_spark.storage.catalog import CatalogTables
from fcerr_spark.storage.folders import Folders
from fcerr_spark.storage.jdbc import DatabaseTables
from fcerr_spark.storage.results import Results


def open_results(spark: SparkSession, job: Job) -> Results:
    if job.output.path:
        return Folders(spark, job)
    return DatabaseTables(spark, job) if job.output.format == "jdbc" else CatalogTables(spark, job)
