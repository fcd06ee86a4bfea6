"""The summary of a run, and the catalogue, for a terminal."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table

from fcerr_spark.exceptions import listed
from fcerr_spark.metrics.sums import Metric
from fcerr_spark.outcome import RunResult
from fcerr_spark.report.wording import cell, printable, says_nothing
from fcerr_spark.scoring.pairs import MODEL
from fcerr_spark.scoring.rows import Row

_MOST_ROWS = 20
_MOST_MODEL_COLUMNS = 5


def plain_console(stderr: bool = False) -> Console:
    """Users' text is never markup. A pipe gets whole lines, and no number is ever cut short."""
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    return (
        console
        if console.is_terminal
        else Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=200)
    )


def _grid(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> Table:
    grid = Table(title=printable(title), title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, show_edge=False)
    for position, name in enumerate(header):
        grid.add_column(printable(name), justify="left" if position < text_columns else "right", overflow="fold")
    for row in rows:
        grid.add_row(*row)
    grid.min_width = len(title)
    return grid


def _table(title: str, rows: list[Row]) -> Table:
    """A few models go across, so that many metrics fit; many models go down, with the first metrics."""
    columns = [name for name in rows[0] if not says_nothing(name, rows)]
    if "baseline_value" not in columns and len(rows) <= _MOST_MODEL_COLUMNS:
        lines = ([name, *(cell(name, row) for row in rows)] for name in columns if name != MODEL)
        return _grid(title, ["", *(cell(MODEL, row) for row in rows)], lines, 1)
    if "baseline_value" not in columns:
        columns = [name for name in columns if not name.startswith("n_") and name != "last_time"][:8]
    title += f" (the first {_MOST_ROWS} rows)" * (len(rows) > _MOST_ROWS)
    rows = sorted(rows, key=lambda row: (row.get("metric", ""), row.get("ratio") is None, row.get("ratio") or 0))
    lines = ([cell(name, row) for name in columns] for row in rows[:_MOST_ROWS])
    return _grid(title, columns, lines, columns.index("n"))


def print_summary(result: RunResult, console: Console) -> None:
    def say(text: str, style: str = "") -> None:
        console.print(printable(text), style=style, soft_wrap=True)

    for title, rows in {"All rows": result.scores, **result.previews}.items():
        if rows:
            console.print(_table(title, rows), "")
    for note in result.notes:
        say(f"Note: {note}", "yellow")
    for check in result.checks:
        word, style = (
            ("passed", "green")
            if check.passed
            else ("FAILED", "red")
            if check.severity == "error"
            else ("warning", "yellow")
        )
        say(f"Check {word}: {check}", style)
    for key, source in result.sources.items():
        removed = source.removed_by_where
        detail = " that `where` kept" if removed is None else f"; `where` removed {removed:,}" * bool(removed)
        say(f"Read {source.read:,} rows of {key}{detail}.")
    if result.rescored == {}:
        say("No period needed re-scoring.")
    for reason, periods in groupby(result.rescored or {}, key=(result.rescored or {}).get):
        say(f"Re-scored {listed(periods, 6)}: {reason}.")
    place = result.tables["audit"].removesuffix("audit")
    say(f"Wrote {listed(result.tables, 6)} to {place}* in {result.seconds:.1f} s.")


def print_catalogue(metrics: Iterable[Metric], console: Console) -> None:
    rows = ([metric.name, metric.formula, metric.meaning] for metric in metrics)
    console.print(_grid("Metrics", ["name", "formula", "meaning"], rows, 3), "")
    console.print(
        "With forecast f and actual y: re = f − y, pe = re / y, spe = 2 re / (|f| + |y|), le = ln((f + k) / (y + k))."
    )
    console.print("In the names that end in _80, any other central level may stand.")
