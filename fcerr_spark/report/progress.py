"""The log and the progress of long work, on stderr."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from pyspark.sql import SparkSession

from fcerr_spark.report.terminal import plain_console
from fcerr_spark.report.wording import printable

_SECONDS_BETWEEN_LINES = 30  # in a log file; a terminal shows a live line instead

Watch = Callable[[SparkSession], AbstractContextManager[None]]


class _Lines(logging.Handler):
    def __init__(self, clean: Callable[[str], str]) -> None:
        super().__init__()
        self.console, self.clean, self.started = plain_console(stderr=True), clean, time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        line = f"{time.monotonic() - self.started:5.1f} s  {printable(self.clean(record.getMessage()))}"
        self.console.print(line, style="yellow" if record.levelno > logging.INFO else "dim", soft_wrap=True)


@contextmanager
def progress(level: int, clean: Callable[[str], str]) -> Iterator[Watch]:
    """Shows the package's log, and gives a way to watch a session's tasks."""
    logger, lines = logging.getLogger("fcerr_spark"), _Lines(clean)
    logger.setLevel(level)
    logger.addHandler(lines)
    logger.propagate = False

    @contextmanager
    def watch(spark: SparkSession) -> Iterator[None]:
        is_live, done = lines.console.is_terminal, threading.Event()
        with lines.console.status("Working") if is_live else nullcontext() as status:

            def poll() -> None:
                with suppress(Exception):  # Spark Connect has no tracker, and a session may stop at any moment
                    while not done.wait(1 if status else _SECONDS_BETWEEN_LINES):
                        (status.update if status else logger.info)(_tasks(spark))

            threading.Thread(target=poll, daemon=True).start()
            try:
                yield
            finally:
                done.set()

    try:
        yield watch
    finally:
        logger.removeHandler(lines)
        logger.setLevel(logging.NOTSET)
        logger.propagate = True


def _tasks(spark: SparkSession) -> str:
    tracker = spark.sparkContext.statusTracker()
    stages = list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())))
    finished, total = sum(stage.numCompletedTasks for stage in stages), sum(stage.numTasks for stage in stages)
    return f"Working: {finished:,} of this stage's {total:,} tasks are done" if stages else "Working"
