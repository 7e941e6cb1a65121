"""Reading the jobs in OpenClaw's SQLite database."""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from apx.errors import ApxError

_MAGIC = b"SQLite format 3\0"


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def read_database(path: Path) -> list[Any]:
    """Read a copy, since even a reader makes or changes files beside a database that has a write-ahead log."""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(path, Path(folder, "copy"))
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{path.resolve()}-wal", f"{copy}-wal")
        try:
            with closing(sqlite3.connect(copy)) as database:
                if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'cron_jobs'").fetchone():
                    return []
                rows = database.execute("SELECT job_id, job_json FROM cron_jobs").fetchall()
        except sqlite3.Error as error:
            raise ApxError(
                f"{path} cannot be read: {error}. Import a file of what `openclaw cron list --all --json` prints."
            ) from None
    return [_record(job_id, text) for job_id, text in rows]


def _record(job_id: str, text: str) -> Any:
    try:
        return {"id": job_id, **json.loads(text)}
    except (TypeError, ValueError, RecursionError):
        return None
