"""Arguments, the session's lifetime, and exit codes."""

import io
import json
import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer
from pyspark.sql import SparkSession

from fcerr_spark.config.job import Job
from fcerr_spark.config.loading import load_job
from fcerr_spark.config.secrets import redact
from fcerr_spark.exceptions import CheckFailed, ConfigError, FcerrError, listed
from fcerr_spark.failures import explained
from fcerr_spark.incremental.outlook import is_light
from fcerr_spark.incremental.periods import Window
from fcerr_spark.metrics.catalogue import CATALOGUE
from fcerr_spark.report.progress import progress
from fcerr_spark.report.terminal import plain_console, print_catalogue, print_summary
from fcerr_spark.report.wording import printable
from fcerr_spark.runner import run_job
from fcerr_spark.session import command_session, is_submitted
from fcerr_spark.version import __version__

log = logging.getLogger(__name__)
app = typer.Typer(
    help="Score forecasts against actuals on Spark.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
)

JobFile = Annotated[Path, typer.Argument(metavar="JOB", help="The job's YAML file.")]
Variables = Annotated[list[str] | None, typer.Option("--var", metavar="NAME=VALUE", help="Fills in ${var.NAME}.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show Spark's log and stack traces.")]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"fcerr-spark {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    file: JobFile,
    variables: Variables = None,
    start: Annotated[
        str | None, typer.Option(metavar="DATE", help="With state: re-score the periods from DATE on.")
    ] = None,
    end: Annotated[
        str | None, typer.Option(metavar="DATE", help="With state: re-score the periods before DATE.")
    ] = None,
    full_refresh: Annotated[bool, typer.Option("--full-refresh", help="With state: re-score everything.")] = False,
    page: Annotated[Path | None, typer.Option("--report", metavar="FILE", help="Write the HTML report too.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    verbose: Verbose = False,
) -> None:
    """Score, write the results and print a summary."""
    job = _load(file, variables)
    window = Window.of(start, end, full_refresh, has_state=job.state is not None)
    write_page = _page_writer(job, page) if page else None
    # spark-submit merges stderr into stdout, where a log would spoil the JSON.
    with _session(job, window, verbose, is_quiet=as_json and is_submitted()) as spark:
        result = run_job(spark, job, window)
        if write_page:
            write_page(spark)
    if as_json:
        print(result.to_json())
    else:
        print_summary(result, plain_console())
    if result.failed_checks:
        raise typer.Exit(CheckFailed.exit_code)


@app.command()
def validate(file: JobFile, variables: Variables = None) -> None:
    """Check a job file, without starting Spark."""
    job = _load(file, variables)
    print(f"{file} is valid; its paths, columns and SQL are checked when it runs.")
    print(f"It writes {listed(job.table_names)}.")
    if job.state:
        stored = [*(name for name, group in job.groups.items() if job.is_stored(group)), "audit"]
        print(f"Stored in its state: {listed(stored)}.")
        if others := [name for name in job.table_names if name not in (*stored, "checks")]:
            print(f"Computed from the sources on every run: {listed(others)}.")


@app.command()
def report(
    file: JobFile,
    to: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: report.html beside the job file.")] = None,
    variables: Variables = None,
    verbose: Verbose = False,
) -> None:
    """Write one self-contained HTML page from the job's results."""
    job = _load(file, variables)
    write_page = _page_writer(job, to or job.file.with_name("report.html"))
    with _session(job, Window(), verbose) as spark:
        write_page(spark)


@app.command()
def demo(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("demo"), verbose: Verbose = False) -> None:
    """Write a made-up retail table with its job file, and run it."""
    from importlib.util import find_spec

    from fcerr_spark.demo import write_demo

    with explained({}):
        file = write_demo(folder)
    can_report = find_spec("jinja2") and find_spec("matplotlib")
    run(file, page=folder / "report.html" if can_report else None, verbose=verbose)
    print(f"Edit {file}, then: fcerr run {file}")


@app.command()
def metrics() -> None:
    """List the metrics, with their formulas."""
    print_catalogue(CATALOGUE.values(), plain_console())


@app.command()
def schema() -> None:
    """Print the job file's JSON Schema, for completion in editors."""
    print(json.dumps(Job.model_json_schema(), indent=2))


def _load(file: Path, variables: list[str] | None) -> Job:
    if any("=" not in variable[1:] for variable in variables or []):
        raise ConfigError("Write each --var as NAME=VALUE.")
    return load_job(file, dict(variable.split("=", 1) for variable in variables or []))


def _page_writer(job: Job, target: Path) -> Callable[[SparkSession], None]:
    """Fails before the long work if the page could not be written after it."""
    try:
        from fcerr_spark.report.page import refuse_target, write_page
    except ModuleNotFoundError as error:
        raise ConfigError(f"The report needs {error.name}. Install fcerr-spark with its extra `[report]`.") from None
    refuse_target(target)
    return lambda spark: write_page(spark, job, target)


@contextmanager
def _session(job: Job, window: Window, verbose: bool, is_quiet: bool = False) -> Iterator[SparkSession]:
    if not verbose:
        _silence_libraries()
    level = logging.DEBUG if verbose else logging.ERROR if is_quiet else logging.INFO
    with progress(level, lambda text: redact(text, job.secrets)) as watch, explained(job.secrets):
        log.info("Starting Spark")
        with command_session(job, verbose, lambda: is_light(job, window)) as spark, watch(spark):
            yield spark


def _silence_libraries() -> None:
    warnings.simplefilter("ignore")
    logging.getLogger().addHandler(logging.NullHandler())  # else py4j's records would go to stderr
    with suppress(ImportError):  # Spark 4 logs each SQL error with its stack trace
        from pyspark.logger import PySparkLogger

        for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
            PySparkLogger.getLogger(name).disabled = True


def _exit_with(command: Callable[[], object]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a scheduler's locale may know no × or ∞
        sys.stdout.reconfigure(errors="replace")
    try:
        command()
    except FcerrError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(error.exit_code)


def main() -> None:
    _exit_with(app)


def submitted() -> None:
    """`fcerr run`, for spark-submit."""
    _exit_with(lambda: app(["run", *sys.argv[1:]]))
