"""Copying the skills that imported jobs load."""

from collections.abc import Iterator
from pathlib import Path

from apx.agents.skills import FOLDER
from apx.importers.job import Job
from apx.spec.limits import MAX_FILE_SIZE
from apx.system.files import read_at_most

_TEXT_SUFFIXES = (".md", ".txt")


def skill_files(job: Job, project_folder: Path) -> Iterator[tuple[str, bytes]]:
    """Yield each file to write, by its path in the project. A skill that the project has already is left as it is."""
    for name, source in job.skills.items():
        if (project_folder / FOLDER / name).exists():
            continue
        for file in sorted(source.rglob("*")):
            if file.is_dir():
                continue
            text = _text_of(file)
            if text is None:
                job.note(f"Only the text of the skill `{name}` is copied: an agent cannot run a skill's scripts.")
            else:
                yield f"{FOLDER}/{name}/{file.relative_to(source)}", job.as_prose(text).encode()


def _text_of(file: Path) -> str | None:
    if file.suffix.lower() not in _TEXT_SUFFIXES or file.is_symlink():
        return None
    try:
        content = read_at_most(file, MAX_FILE_SIZE)
        return content.decode() if len(content) <= MAX_FILE_SIZE else None
    except (OSError, UnicodeDecodeError):
        return None
