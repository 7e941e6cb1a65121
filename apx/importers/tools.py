"""The tools whose jobs apx can import."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from apx.errors import ApxError, UsageError
from apx.importers import crontab, hermes, openclaw, original_apx
from apx.importers.job import Job
from apx.system.text import did_you_mean

MAX_JOBS = 5000


class Tool(Protocol):
    TITLE: str

    def read_jobs(self, path: Path | None) -> Iterator[Job]:
        """Yield the jobs in a file or a folder, or without one, in the tool's usual place."""


TOOLS: dict[str, Tool] = {"crontab": crontab, "openclaw": openclaw, "hermes": hermes, "apx": original_apx}


def read_jobs(tool: str, path: Path | None) -> list[Job]:
    if tool not in TOOLS:
        hint = did_you_mean(tool, TOOLS) or f" Choose one of: {', '.join(TOOLS)}."
        raise UsageError(f"apx cannot import from `{tool}`.{hint}")
    jobs = []
    for job in TOOLS[tool].read_jobs(path):
        jobs.append(job)
        if len(jobs) > MAX_JOBS:
            raise ApxError(f"There are too many jobs to import at once: the limit is {MAX_JOBS:,}.")
    return jobs
