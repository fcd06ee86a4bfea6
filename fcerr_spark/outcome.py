"""What a run gives back."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Any

from fcerr_spark.scoring.checks import Verdict
from fcerr_spark.scoring.rows import Row


@dataclass(frozen=True)
class SourceRows:
    read: int
    removed_by_where: int | None  # None where counting them would cost a scan


@dataclass(frozen=True)
class RunResult:
    tables: dict[str, str]
    """Where each result table is."""
    scores: list[Row]
    """Per model, over the whole input: the counts, and the pooled value of the metrics."""
    previews: dict[str, list[Row]]
    """The first rows of the tables that the summary shows."""
    notes: list[str]
    """What to know before acting on the numbers."""
    checks: list[Verdict]
    sources: dict[str, SourceRows]
    rescored: dict[str, str] | None = None
    """With `state`: each period that was re-scored, and why."""
    seconds: float = field(default=0.0, compare=False)

    @property
    def failed_checks(self) -> list[Verdict]:
        return [check for check in self.checks if not check.passed and check.severity == "error"]

    def to_json(self) -> str:
        """Strict JSON, in which an infinite value is the text "Infinity"."""
        return json.dumps(_finite(asdict(self)), default=str, allow_nan=False)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value
