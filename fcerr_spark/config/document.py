"""YAML as plain text values, with the line of every key, and with variables filled in."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from fcerr_spark.exceptions import ConfigError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 20
_PLACEHOLDER = re.compile(r"\$\{([^}]*)\}")

Place = tuple[str | int, ...]
Problem = tuple[Place, str]


@dataclass
class Document:
    """Scalars stay text, so that the schema types them: `NO`, `007` and `1e-3` mean what was typed."""

    path: Path
    variables: Mapping[str, object]
    data: Any = None
    lines: dict[Place, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    filled: list[tuple[Place, str, str]] = field(default_factory=list)  # place, placeholder, value
    hints: list[str] = field(default_factory=list)  # likely causes, should there be problems
    _values: int = 0

    def line_of(self, place: Place) -> int:
        while place and place not in self.lines:
            place = place[:-1]
        return self.lines.get(place, 1)

    def convert(self, node: yaml.Node, place: Place) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or len(place) > MAX_DEPTH:
            raise ConfigError(f"{self.path}: more than {MAX_VALUES:,} values or {MAX_DEPTH} levels; check its aliases.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            self.lines.update({(*place, i): item.start_mark.line + 1 for i, item in enumerate(node.value)})
            return [self.convert(item, (*place, i)) for i, item in enumerate(node.value)]
        return _PLACEHOLDER.sub(lambda match: self._fill(match, place), node.value)

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value in node.value:
            key = key_node.value if isinstance(key_node, yaml.ScalarNode) else "?"
            if key == "<<":
                for base in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    entries = self.convert(base, (*place, key))
                    merged = (entries if isinstance(entries, dict) else {key: entries}) | merged
                continue
            if key in own:
                first = self.lines[(*place, key)]
                self.problems.append(((*place, key), f"This key is repeated; it first stands on line {first}."))
            self.lines[(*place, key)] = key_node.start_mark.line + 1
            own[key] = self.convert(value, (*place, key))
        return merged | own

    def _fill(self, match: re.Match[str], place: Place) -> str:
        scope, _, name = match[1].partition(".")
        scopes: dict[str, Mapping[str, object]] = {"var": self.variables, "env": os.environ}
        if name in scopes.get(scope, {}):
            value = str(scopes[scope][name])
            self.filled.append((place, match[0], value))
            return value
        cures = {"var": f"Pass --var {name}=VALUE.", "env": f"Set {name} in the environment."}
        cure = cures.get(scope, "Write ${var.NAME} or ${env.NAME}.")
        self.problems.append((place, f"{match[0]} is not set. {cure}"))
        return match[0]


def read_document(path: Path, variables: Mapping[str, object]) -> Document:
    tokens: list[yaml.Token] = []
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ConfigError(f"{path} is larger than {MAX_BYTES:,} bytes, so it is hardly a job file.")
        for token in yaml.scan(content):
            tokens.append(token)
            if isinstance(token, yaml.TagToken) and token.start_mark:  # YAML would read `! closed` as `closed`
                raise ConfigError(f"{path}:{token.start_mark.line + 1}: put a value that starts with `!` in quotes.")
        root = yaml.compose(content, Loader=yaml.BaseLoader)
    except OSError as error:
        raise ConfigError(f"Cannot read the job file {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        # PyYAML's own message quotes the line, which may hold a password.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = re.sub(r" '[^'<]{3,}'", "", error.problem or "")
        raise ConfigError(
            f"{path}:{line}: not valid YAML: {problem}. Indent with spaces, put a plain space after each colon, "
            'and quote values that hold `:`, `#`, `*` or braces, such as "${var.x}" inside {…} or […].'
        ) from None
    except (yaml.YAMLError, RecursionError):
        raise ConfigError(f"{path} is not YAML text. Save it as UTF-8.") from None
    if not isinstance(root, yaml.MappingNode):
        raise ConfigError(f"{path} holds no job. A job needs the keys `forecasts`, `columns` and `output`.")
    document = Document(path, variables)
    document.hints = [
        f"{path}:{token.start_mark.line + 1}: YAML reads a no-break space here as a letter. Type plain spaces instead."
        for token in tokens
        if isinstance(token, yaml.ScalarToken) and token.plain and "\u00a0" in token.value and token.start_mark
    ][:1]
    document.data = document.convert(root, ())
    return document
