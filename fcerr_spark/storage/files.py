"""File systems, as far as the driver needs them: listings, the first or last bytes of a file, moves."""

import os
import re
import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlparse

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from wcmatch import glob

from fcerr_spark.exceptions import ConfigError, FcerrError
from fcerr_spark.inputs.table import path_of

_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+:/")
_GLOB = re.compile(r"[*?\[\]{}\\]")
# A session that skips broken files would give a plausible wrong number.
STRICT = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}


@dataclass(frozen=True)
class Entry:
    path: str
    size: int
    stamp: str  # changes when the file does


def is_hidden(name: str) -> bool:
    """Spark's rule."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or name.endswith("._COPYING_")


def glob_root(pattern: str) -> str:
    """The part of a path before its first wildcard."""
    wildcard = _GLOB.search(pattern)
    return pattern[: wildcard.start()].rpartition("/")[0] if wildcard else pattern


def escaped(path: str) -> str:
    return _GLOB.sub(r"\\\g<0>", path)


class Files:
    """What a remote Spark Connect server offers: reading, through Spark itself."""

    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark

    def for_spark(self, path: str) -> str:
        return path

    def find(self, pattern: str) -> list[Entry]:
        """The data files that a path or glob names, with those in its folders."""
        try:
            found = self._binary(pattern).select(path_of(F.col("_metadata.file_path")), "length", "modificationTime")
            rows = found.withColumn("modificationTime", F.unix_micros("modificationTime")).collect()
        except AnalysisException as error:
            if "PATH_NOT_FOUND" in str(error):
                return []
            raise
        return [Entry(path, size, f"{size}-{modified}") for path, size, modified in sorted(rows)]

    def read(self, path: str, start: int, size: int) -> bytes:
        return bytes(self._binary(escaped(path)).select(F.substring("content", start + 1, size)).collect()[0][0])

    def _binary(self, pattern: str) -> DataFrame:
        return self.spark.read.format("binaryFile").option("recursiveFileLookup", True).load(pattern)

    def names(self, folder: str) -> list[str]:
        """All that a folder holds directly; nothing if it is not there."""
        self._refuse(folder)

    def sizes(self, folder: str) -> dict[str, int]:
        """The same names, with their bytes."""
        self._refuse(folder)

    def write(self, path: str, content: bytes) -> None:
        """All of it or nothing."""
        self._refuse(path)

    def move(self, source: str, target: str) -> None:
        """The target must not exist."""
        self._refuse(target)

    def delete(self, path: str) -> None:
        self._refuse(path)

    def delete_if_empty(self, folder: str) -> None:
        """Tidiness only, so it is left undone where it could take an overlapping run's files along."""

    def _refuse(self, path: str) -> NoReturn:
        raise ConfigError(
            f"Spark Connect cannot move files, so {path} could not be replaced safely. "
            "Use `output.table`, or a folder that client and server both mount, or run the job with spark-submit."
        )


class HadoopFiles(Files):
    """Any file system that the driver's Spark is set up for."""

    def _open(self, path: str) -> tuple[Any, Any]:
        session: Any = self.spark
        located = session._jvm.org.apache.hadoop.fs.Path(path)
        return located.getFileSystem(session._jsparkSession.sessionState().newHadoopConf()), located

    def qualified(self, path: str) -> str:
        system, located = self._open(path)
        return str(system.makeQualified(located).toString())

    def read(self, path: str, start: int, size: int) -> bytes:
        system, located = self._open(path)
        stream = system.open(located)
        try:
            stream.seek(start)
            return bytes(stream.readNBytes(size))
        finally:
            stream.close()

    def names(self, folder: str) -> list[str]:
        return sorted(self.sizes(folder))

    def sizes(self, folder: str) -> dict[str, int]:
        system, located = self._open(folder)
        statuses = system.listStatus(located) if system.exists(located) else []
        return {status.getPath().getName(): status.getLen() for status in statuses}

    def write(self, path: str, content: bytes) -> None:
        draft = f"{path.rpartition('/')[0]}/.{uuid.uuid4().hex}"
        system, located = self._open(draft)
        stream = system.create(located)
        stream.write(content)
        stream.close()
        self.move(draft, path)

    def move(self, source: str, target: str) -> None:
        system, located = self._open(target)
        system.mkdirs(located.getParent())
        if system.exists(located) or not system.rename(self._open(source)[1], located):
            raise OSError(f"Cannot move {source} to {target}")

    def delete(self, path: str) -> None:
        system, located = self._open(path)
        system.delete(located, True)


class LocalFiles(Files):
    def __init__(self) -> None:
        pass

    def for_spark(self, path: str) -> str:
        return "file:" + path

    def find(self, pattern: str) -> list[Entry]:
        if os.path.lexists(pattern):
            roots = [pattern]
        else:
            fixed = _existing_part(pattern)
            matches = glob.glob(pattern[len(fixed) :].lstrip("/"), root_dir=fixed, flags=glob.BRACE | glob.GLOBSTAR)
            roots = [os.path.join(fixed, match) for match in matches if not any(map(is_hidden, match.split("/")))]
        paths = {path for root in roots for path in (self._walk(root) if os.path.isdir(root) else [root])}
        # A copy that keeps size and modification time still changes the inode's time.
        stats = ((path, os.stat(path)) for path in sorted(paths))
        return [Entry(path, s.st_size, f"{s.st_size}-{s.st_mtime_ns}-{s.st_ctime_ns}") for path, s in stats]

    def _walk(self, folder: str) -> list[str]:
        entries = [entry for entry in os.scandir(folder) if not is_hidden(entry.name)]
        return [path for entry in entries for path in (self._walk(entry.path) if entry.is_dir() else [entry.path])]

    def read(self, path: str, start: int, size: int) -> bytes:
        with open(path, "rb") as file:
            file.seek(start)
            return file.read(size)

    def names(self, folder: str) -> list[str]:
        if os.path.isfile(folder):
            return [os.path.basename(folder)]
        return sorted(os.listdir(folder)) if os.path.isdir(folder) else []

    def sizes(self, folder: str) -> dict[str, int]:
        return {entry.name: entry.stat().st_size for entry in os.scandir(folder)} if os.path.isdir(folder) else {}

    def write(self, path: str, content: bytes) -> None:
        draft = Path(path).with_name(f".{uuid.uuid4().hex}")
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)

    def move(self, source: str, target: str) -> None:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.rename(source, target)

    def delete(self, path: str) -> None:
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path, ignore_errors=True)  # an overlapping run may be tidying up too
        elif os.path.lexists(path):
            Path(path).unlink(missing_ok=True)

    def delete_if_empty(self, folder: str) -> None:
        with suppress(OSError):
            os.rmdir(folder)


def _existing_part(pattern: str) -> str:
    """A folder that is there is meant as written, even with brackets in its name."""
    return next(str(parent) for parent in Path(pattern).parents if parent.is_dir())


def local_path(text: str, folder: Path) -> str | None:
    """Where a job's path is on this machine, unless it names another file system."""
    if _SCHEME.match(text) and not text.startswith("file:"):
        return None
    path = os.path.expanduser(re.sub("^file:(//(?=/))?", "", text))
    return os.path.normpath(path if os.path.isabs(path) else os.path.join(folder, path))


def locate(spark: SparkSession | None, text: str, folder: Path) -> tuple[Files, str]:
    """The file system and the full path. `folder` is the job file's."""
    local = local_path(text, folder)
    if spark is None:
        if local is None:
            raise FcerrError(f"{text} cannot be reached without Spark.")
        return LocalFiles(), local
    is_relative = not _SCHEME.match(text) and not os.path.isabs(text)
    if is_relative and (reason := _why_not_relative(spark)):
        raise ConfigError(f"The path `{text}` is relative, but {reason}. Give a full path or URL.")
    if is_connect(spark):
        return (LocalFiles(), local) if local else (Files(spark), text.rstrip("/"))
    hadoop = HadoopFiles(spark)
    if local and (is_relative or text.startswith("file:") or hadoop.qualified("/").startswith("file:")):
        return LocalFiles(), local
    return hadoop, hadoop.qualified(text)


def is_connect(spark: SparkSession) -> bool:
    return "connect" in type(spark).__module__


def _why_not_relative(spark: SparkSession) -> str | None:
    if is_connect(spark):
        client: Any = spark.client
        is_here = urlparse(f"//{client.host}").hostname in ("localhost", "127.0.0.1")
        return None if is_here else "the Spark Connect server is on another machine"
    is_shipped = spark.sparkContext.getConf().get("spark.submit.deployMode") == "cluster"
    return "in cluster deploy mode the job file's folder is a temporary copy" if is_shipped else None
