"""The commented file that a job becomes, and the mark by which a later import knows it."""

import hashlib
import re
import textwrap
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from apx.importers.job import Job
from apx.reconcile.loader import routine_files
from apx.spec.documents.spelling import after_key
from apx.spec.limits import MAX_FILE_SIZE
from apx.spec.routine import Routine
from apx.spec.validation import keys_of
from apx.system.files import read_at_most
from apx.system.text import as_line

_MARK = re.compile(rb"# apx import (\w+ [0-9a-f]{12})")
_DEFINING_KEYS = ("schedule", "timezone", "prompt", "text", "command", "pre")
_WIDTH = 120


def marks_for(tool: str, jobs: list[Job]) -> list[str]:
    """Make each job's mark, from its id, or else from what it does. No credential goes into one."""
    seen: Counter[str] = Counter()
    marks = []
    for job in jobs:
        identity = job.source_id or repr([job.keys.get(key) for key in _DEFINING_KEYS])
        seen[identity] += 1
        digest = hashlib.sha256(f"{identity} {seen[identity]}".encode()).hexdigest()
        marks.append(f"{tool} {digest[:12]}")
    return marks


def imported_before(folders: Iterable[Path]) -> dict[str, Path]:
    """Find the routine files in these projects that an import wrote, by their marks."""
    found = {}
    for folder in folders:
        for files in routine_files(folder).values():
            try:
                match = _MARK.search(read_at_most(folder / files[0], MAX_FILE_SIZE))
            except OSError:
                continue
            if match:
                found[match[1].decode()] = folder / files[0]
    return found


def render(job: Job, routine_id: str, mark: str) -> bytes:
    place = job.place.replace(f"{Path.home()}/", "~/")
    lines = [
        f"# Imported from {as_line(place)}. Stop it there, then run: apx routines on {routine_id}",
        f"# apx import {mark}: while this line is here, importing again makes no copy.",
    ]
    for note in job.notes:
        lines += textwrap.wrap(as_line(note), _WIDTH, initial_indent="# - ", subsequent_indent="#   ")
    keys = {"name": job.name, "enabled": False, **job.keys}
    for key in keys_of(Routine):
        if keys.get(key) not in (None, "", {}):
            lines.append(f"{key}:{after_key(keys[key], '', '  ')}")
    return "".join(f"{line}\n" for line in lines).encode(errors="replace")
