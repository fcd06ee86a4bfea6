"""What can go wrong, each kind with its exit code."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class FcerrError(Exception):
    """The run failed."""

    exit_code = 1


class ConfigError(FcerrError):
    """The job file or the call is wrong."""

    exit_code = 2


class DataError(FcerrError):
    """The input was refused."""

    exit_code = 3


class Misread(DataError):
    """Text did not fit the spelling that its first rows suggested; a reading of all rows may settle it."""


class CheckFailed(FcerrError):
    """A check failed. The results were written all the same, and `result` is the run's `RunResult`."""

    exit_code = 4

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


def closest(word: str, choices: Iterable[str]) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(word.lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    match = closest(word, choices)
    return f" Did you mean `{match}`?" if match else ""


def listed(items: Iterable[object], most: int = 40) -> str:
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def without_sqlstate(message: str) -> str:
    """Spark ends its messages with a code and a plan, which tell a user nothing."""
    return message.split(" SQLSTATE")[0]
