"""From a file to a checked job, or to all of its errors at once."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from fcerr_spark.config.document import Place, Problem, read_document
from fcerr_spark.config.job import Columns, Job, Section
from fcerr_spark.config.rules import broken_rules
from fcerr_spark.config.secrets import find_secrets, redact
from fcerr_spark.exceptions import ConfigError, closest, did_you_mean, listed

_SECTIONS = {
    section.__name__: section for base in Section.__subclasses__() for section in (base, *base.__subclasses__())
}
_SHAPES: dict[tuple[str, Place], str] = {
    ("dict_type", ("groups",)): "Give each group a name, as in {by_store: [store]}.",
    ("string_type", ("exclude",)): 'This takes SQL, such as "open = 0".',
}


def load_job(path: str | os.PathLike[str], variables: Mapping[str, object] | None = None) -> Job:
    document = read_document(Path(path), variables or {})
    secrets = find_secrets(document)
    problems = list(document.problems)
    try:
        job = Job.model_validate(document.data)
        problems += broken_rules(job)
    except ValidationError as error:
        told = {place for place, message in problems if message.startswith("${")}  # unset variables
        found = [(tuple(detail["loc"]), _explain(detail)) for detail in error.errors()]
        problems += [problem for problem in found if problem[0] not in told]
        problems += _rules_of_the_rest(document.data, found)
    if problems:
        located = sorted({(document.line_of(place), _dotted(place), message) for place, message in problems})
        lines = [*(f"{path}:{line}: {key}: {text}" for line, key, text in located), *document.hints]
        raise ConfigError(redact("\n".join(lines), secrets))
    job._file, job._secrets = Path(os.path.abspath(path)), secrets
    return job


def _dotted(place: Place) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")


def _sections_in(annotation: Any) -> Iterator[type[Section]]:
    if annotation in _SECTIONS.values():
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)


def _keys_at(place: Place) -> list[str]:
    if not place:
        return list(Job.model_fields)
    sections = _sections_in(Job.model_fields[str(place[0])].annotation)
    return [key for section in sections for key in section.model_fields]


def _explain(detail: ErrorDetails) -> str:
    """Pydantic's finding in the job file's terms. The value is never repeated, as it may be a secret."""
    place, kind, context = tuple(detail["loc"]), detail["type"], detail.get("ctx", {})
    if kind == "extra_forbidden":
        keys, key = _keys_at(place[:-1]), str(place[-1])
        homes = [name for name in Job.model_fields if key in _keys_at((name,))] if place[1:] == () else []
        if f"{key}s" in keys:
            return f"Unknown key. Did you mean `{key}s`?"
        if place[1:] and "rename" in keys and key in (*Columns.model_fields, "on"):
            return "Unknown key here. All sources use the names under `columns`; `rename` gives a column its name."
        if homes or (place[1:] and key in Job.model_fields):
            return f"Unknown key here. It belongs {f'under `{homes[0]}`' if homes else 'at the top level'}."
        if "${" in key or key.endswith("$"):
            return 'Inside {…} or […], quote a value that holds a variable: "${var.x}".'
        return "Unknown key." + (did_you_mean(key, keys) or f" The keys here are: {listed(keys)}.")
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        return f"Give {context['expected']}.{did_you_mean(str(detail['input']), choices)}"
    if kind == "too_long":
        return f"The limit is {context['max_length']:,} entries; split the job."
    if shape := _SHAPES.get((kind, place)):
        return shape
    if kind in ("model_type", "dict_type"):
        example = f", such as {{{_keys_at(place)[0]}: …}}" if kind == "model_type" else ""
        return f"This takes keys and values{example}."
    plain = {
        "missing": "This key is required.",
        "string_too_short": "This has no value.",
        "too_short": "This is empty; fill it or leave it out.",
        "string_type": "This takes a single value.",
        "value_error": str(context.get("error")),
    }
    return plain.get(kind, detail["msg"].replace("Input should", "This should") + ".")


def _rules_of_the_rest(data: dict[str, Any], found: list[Problem]) -> list[Problem]:
    """The rules that the valid part of the file breaks, less those that only echo a key left out here."""
    rest, left_out = deepcopy(data), set()
    for place, message in reversed(found):
        with suppress(LookupError, TypeError):
            parent: Any = rest
            for part in place[:-1]:
                parent = parent[part]
            del parent[place[-1]]
            left_out.add(str(place[-1]))
            if message.startswith("Unknown key"):
                left_out.add(closest(str(place[-1]), _keys_at(place[:-1])) or "")
    try:
        problems = list(broken_rules(Job.model_validate(rest)))
    except ValidationError:
        return []
    if "groups" in left_out:
        return [problem for problem in problems if problem[0][0] != "checks"]
    return [problem for problem in problems if not any(f"{key}`" in problem[1] for key in left_out if key)]
