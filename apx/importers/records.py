"""Reading another tool's files, and the JSON records in them."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from apx.errors import ApxError
from apx.importers.job import CannotImportError, Job
from apx.spec.documents.json_reader import strict_json
from apx.spec.limits import MAX_FILE_SIZE
from apx.system.text import one_line, replace_surrogates

MAX_SOURCE_SIZE = 16 * 1024 * 1024


class Record:
    """A JSON object that remembers which fields were read, so that every other one can be listed as dropped."""

    def __init__(self, data: Any, prefix: str = "") -> None:
        if not isinstance(data, dict):
            subject = f"`{prefix.rstrip('.')}`" if prefix else "It"
            raise CannotImportError(f"{subject} is not a JSON object.")
        self._unread = {key.lower(): (key, value) for key, value in data.items()}
        self._values = {key.lower(): value for key, value in data.items()}
        self._prefix = prefix
        self._sections: list[Record] = []

    def value(self, key: str) -> Any:
        self._unread.pop(key.lower(), None)
        return self._values.get(key.lower())

    def text(self, *keys: str) -> str:
        """Return the text of the first of these fields that has any."""
        texts = [self._as_text(key, self.value(key)) for key in keys]
        return next(filter(None, texts), "")

    def texts(self, key: str) -> list[str]:
        """Read a list of texts, or a single one."""
        value = self.value(key)
        if isinstance(value, list):
            return [self._as_text(key, item) for item in value if item is not None]
        return [self._as_text(key, value)] if value else []

    def word(self, *keys: str) -> str:
        return self.text(*keys).strip().lower()

    def number(self, key: str) -> float | None:
        text = self.text(key)
        if not text:
            return None
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not 0 <= number < 1e15:
            raise CannotImportError(f"`{self._prefix}{key}` should be a number, and is `{one_line(text)}`.")
        return number

    def switch(self, key: str) -> bool | None:
        word = self.word(key)
        if word in ("true", "yes", "on", "1"):
            return True
        if word in ("false", "no", "off", "0"):
            return False
        if word:
            raise CannotImportError(f"`{self._prefix}{key}` should be true or false, and is `{one_line(word)}`.")
        return None

    def section(self, key: str) -> "Record":
        section = Record(self.value(key) or {}, f"{self._prefix}{key}.")
        self._sections.append(section)
        return section

    def variables(self, key: str) -> dict[str, str]:
        section = self.section(key)
        return {name: section.text(name) for name, _ in list(section._unread.values())}

    def ignore(self, *prefixes: str) -> None:
        """Pass over the tool's own bookkeeping: the fields whose names start like these."""
        starts = tuple(prefix.lower() for prefix in prefixes)
        self._unread = {key: field for key, field in self._unread.items() if not key.startswith(starts)}

    def drop_the_rest(self, job: Job, reasons: dict[str, str]) -> None:
        """Note each field that is set and was not read, with its reason if it has a particular one."""
        for key, value in self._unread.values():
            if value and key in reasons:
                job.drop(f"{self._prefix}{key}", reasons[key])
            elif value:
                job.drop(one_line(f"{self._prefix}{key}"))
        for section in self._sections:
            section.drop_the_rest(job, reasons)

    def _as_text(self, key: str, value: Any) -> str:
        if isinstance(value, dict | list):
            raise CannotImportError(f"`{self._prefix}{key}` should be text.")
        if value is None:
            return ""
        if isinstance(value, str) and len(value) > MAX_FILE_SIZE:
            raise CannotImportError(f"`{self._prefix}{key}` is too long: the limit is {MAX_FILE_SIZE // 1024} KiB.")
        if not isinstance(value, str):
            return json.dumps(value)
        return replace_surrogates(value)


def read_text(path: Path) -> str:
    """Read a file, or a pipe as in `apx import crontab <(crontab -u ana -l)`."""
    with path.open("rb") as file:
        content = file.read(MAX_SOURCE_SIZE + 1)
    if len(content) > MAX_SOURCE_SIZE:
        raise ApxError(f"{path} is too large: the limit is {MAX_SOURCE_SIZE // 1024**2} MiB.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ApxError(f"{path}:{line}: This is not UTF-8 text: save a copy as UTF-8, and import that.") from None
    if "\0" in text:
        raise ApxError(f"{path} is not UTF-8 text: save a copy as UTF-8, and import that.")
    return text


def read_list(path: Path, key: str) -> list[Any]:
    """Read the records of a JSON file, which is a list of them or has one under `key`."""
    try:
        data = json.loads(strict_json(read_text(path)).strip() or "[]")
    except json.JSONDecodeError as error:
        raise ApxError(f"{path}:{error.lineno}: This is not valid JSON: {error.msg.lower()}.") from None
    except (RecursionError, ValueError):
        raise ApxError(f"{path} is nested too deeply, or holds a number that is too long.") from None
    if isinstance(data, dict):
        data = Record(data).value(key)
    if not isinstance(data, list):
        raise ApxError(f"{path} has no list of `{key}`. Is it another tool's file?")
    return data


def jobs_of(records: list[Any], path: Path) -> Iterator[tuple[Job, Record]]:
    """Start a job for each record, with the fields that every tool has. One that is no object is refused."""
    for number, data in enumerate(records, 1):
        job = Job(f"job {number}", str(path))
        record = Record({})
        with job.translation():
            record = Record(data)
            job.source_id = record.text("id", "jobId")
            job.name = " ".join(record.text("name").split()) or job.source_id or job.name
            job.keys["description"] = record.text("description")
            if record.switch("enabled") is False:
                job.note("It was off there too.")
        yield job, record


def files_in(path: Path, *layouts: list[str]) -> list[Path]:
    """Return the path itself if it is a file, or else its files in the first layout that finds any.

    A layout is a list of patterns.
    """
    if not path.is_dir():
        return [path]
    for patterns in layouts:
        files = [file for pattern in patterns for file in sorted(path.glob(pattern))]
        if files:
            return files
    return []
