"""spark-submit jobs/evaluate.py JOB [the options of `fcerr run`]"""

from fcerr_spark.cli import submitted

if __name__ == "__main__":
    submitted()
