"""Which texts of a job are secret, and their removal from messages."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from fcerr_spark.config.document import Document

_SECRET_WORD = r"password|passwd|pwd|passphrase|secret|token|credential|(?:access|account|api|private)[._-]?key"
_INSIDE_TEXT = re.compile(rf"(?:{_SECRET_WORD})\w*=([^&]+)|://[^/:@\s]+:([^/\s]+)@|:thin:[^/@]+/([^@]+)@", re.I)


def is_for_access(option: str) -> bool:
    """Whether an option says how to reach a source, and not how to read it."""
    return re.search(f"{_SECRET_WORD}|^url$|^user$", option, re.I) is not None


def find_secrets(document: Document) -> dict[str, str]:
    """Each secret, and what to show in its place."""
    secrets = dict.fromkeys(_written(document.data), "***")
    for place, placeholder, value in document.filled:
        in_connection = placeholder.startswith("${env.") and {"options", "spark"} & set(place) and len(value) > 3
        if in_connection or re.search(_SECRET_WORD, placeholder, re.I):
            secrets[value] = placeholder
    secrets.pop("", None)
    return secrets


def _written(data: Any, key: str = "", in_settings: bool = False) -> Iterator[str]:
    if isinstance(data, dict):
        for name, value in data.items():
            yield from _written(value, name, key in ("options", "spark"))
    elif isinstance(data, list):
        for item in data:
            yield from _written(item)
    elif in_settings and re.search(_SECRET_WORD, key, re.I):
        yield data
    elif in_settings or key in ("path", "url"):
        for found in _INSIDE_TEXT.findall(data):
            secret = "".join(found)  # some URLs end a value at a semicolon, and some do not
            yield from (secret, unquote(secret), secret.partition(";")[0])


def redact(text: str, secrets: Mapping[str, str]) -> str:
    if not secrets:
        return text
    return re.sub("|".join(map(re.escape, sorted(secrets, key=len, reverse=True))), lambda hit: secrets[hit[0]], text)
