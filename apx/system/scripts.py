"""The project files that a command would execute, and their hashes."""

import glob
import hashlib
import os
import re
import stat
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from apx.errors import ApxError
from apx.system import shell
from apx.system.approved_scripts import ApprovedScripts
from apx.system.clone_paths import is_in_working_folder, where_runs_happen
from apx.system.files import read_at_most, sha256_of

SUFFIXES = (
    *(".sh", ".bash", ".zsh", ".ksh", ".fish", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php"),
    *(".lua", ".r", ".awk", ".sed", ".jq", ".ps1", ".tcl", ".go", ".jar", ".applescript", ".scpt", ".mk"),
)
_MAX_SHOWN_BYTES = 64 * 1024


def candidate_paths(commands: Sequence[str]) -> tuple[str, ...]:
    """List each path that the commands may name, from the project's folder or one that they `cd` to.

    A file that they write afresh is their output, whatever its name.
    """
    outputs: frozenset[str] = frozenset().union(*map(shell.overwritten_paths, commands))
    candidates: frozenset[str] = frozenset().union(*map(shell.candidate_paths, commands))
    return tuple(sorted(candidates - outputs))


@lru_cache(maxsize=256)
def for_command(approved: ApprovedScripts, command: str) -> ApprovedScripts:
    """Narrow a routine's candidate paths to those that this one of its commands has."""
    paths = shell.candidate_paths(command).intersection(approved.paths)
    return approved._replace(paths=tuple(sorted(paths)))


def hash_scripts(folder: Path, candidates: tuple[str, ...]) -> ApprovedScripts:
    """Hash each candidate path that is now a script. The result is what an apply would approve."""
    hashes = []
    for path in named_paths(folder, candidates):
        digest = _script_hash(f"{folder}/{path}")
        if digest:
            hashes.append((path, digest))
    return ApprovedScripts(candidates, tuple(sorted(hashes)))


def named_paths(folder: Path, candidates: Iterable[str]) -> set[str]:
    """Return where in the project the candidate paths lead, whether or not a file is there."""
    paths = set()
    for word in candidates:
        path = _project_path(folder, word)
        if not path:
            continue
        paths.add(path)
        if "*" in path and path.endswith(SUFFIXES):
            paths.update(glob.glob(path, root_dir=folder))
    return paths


def changed_scripts(folder: Path, approved: ApprovedScripts) -> list[str]:
    """List the scripts that have come, gone or been edited since they were approved."""
    differences = _current_hashes(folder, approved) ^ set(approved.hashes)
    return sorted({path for path, _ in differences})


def unapproved_scripts(folder: Path, approved: ApprovedScripts) -> list[str]:
    """List the scripts that are there, and not as approved. The hashes may cover other commands too."""
    return sorted(path for path, _ in _current_hashes(folder, approved) - set(approved.hashes))


def require_approved(folder: Path, approved: ApprovedScripts) -> None:
    """Refuse a command that is about to run an unapproved script."""
    paths = unapproved_scripts(folder, approved)
    if paths:
        raise ApxError(describe_unapplied(paths))


def text_of(path: Path, digest: str) -> str | None:
    """Return a script's text, or None if it is large, is not text, or no longer has this hash."""
    try:
        content = read_at_most(path, _MAX_SHOWN_BYTES)
        if hashlib.sha256(content).hexdigest() != digest:
            return None
        return content.decode()
    except (OSError, UnicodeDecodeError):
        return None


def describe_unapplied(paths: Iterable[str]) -> str:
    return f"{', '.join(paths)} changed since the last apply. Review it with `apx diff`, then run `apx apply`."


def _current_hashes(folder: Path, approved: ApprovedScripts) -> set[tuple[str, str]]:
    """Hash the scripts as they are now.

    In a followed project those are the commit's. Any other program, such as `.venv/bin/python`, is a run's output.
    """
    hashes = set(hash_scripts(folder, approved.paths).hashes)
    if not hashes or not is_in_working_folder(folder):
        return hashes
    committed = dict(approved.hashes)
    return {(path, digest) for path, digest in hashes if path in committed}


def _project_path(folder: Path, word: str) -> str | None:
    if word.startswith(("/", "..", "~", "$")):
        folder = where_runs_happen(folder)
        path = os.path.expanduser(re.sub(r"^\$(HOME|\{HOME\})/", "~/", word))
        parent, name = os.path.split(os.path.join(folder, path))
        word = os.path.relpath(os.path.join(os.path.realpath(parent), name), folder)
    if word.startswith(("../", "$")):
        return None
    return word


def _script_hash(path: str) -> str | None:
    try:
        status = os.stat(path)
        is_script = status.st_mode & 0o111 or path.lower().endswith(SUFFIXES)
        if stat.S_ISREG(status.st_mode) and is_script:
            if status.st_size > 2**20:
                return _cached_hash(path, status.st_ino, status.st_ctime_ns)
            return sha256_of(path)
    except PermissionError:
        return "unreadable" if os.path.isfile(path) else None
    except (OSError, ValueError):
        pass
    return None


@lru_cache(maxsize=64)
def _cached_hash(path: str, inode: int, changed: int) -> str:
    """Hash a program of many megabytes, and do so again only when its inode says that it was touched."""
    return sha256_of(path)
