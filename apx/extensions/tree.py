"""An extension's files: listing, hashing and copying them, and their fingerprint."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from apx.errors import ApxError
from apx.system.text import as_line

MOST_FILES = 20_000
MOST_BYTES = 200 * 2**20
SHOWN_DIGITS = 16
_CHUNK = 64 * 1024
_MOST_NAMED = 10


class TreeError(ApxError):
    """These files cannot be an extension."""


class File(NamedTuple):
    executable: bool
    sha256: str


Files = Mapping[str, File]
Listing = Mapping[str, os.stat_result]


def is_left_out(path: str) -> bool:
    name = path.rpartition("/")[2]
    return (
        name in (".git", ".venv", "__pycache__", ".DS_Store")
        or name.startswith(".env")
        or f"/{path}".endswith("/node_modules/.bin")
    )


def list_files(folder: Path, leave_out: Callable[[str], bool] | None = None) -> Listing:
    """By relative path. Links, special files and a tree past the limits are refused."""
    listing: dict[str, os.stat_result] = {}
    irregular, size = [], 0
    for path, status in walk(folder, leave_out):
        if not stat.S_ISREG(status.st_mode):
            irregular.append(path)
        listing[path] = status
        size += status.st_size
        require_within_limits(len(listing), size, path)
    if irregular:
        raise TreeError(
            f"An extension holds only regular files. Replace these links or special files: {named(irregular)}."
        )
    return listing


def require_within_limits(count: int, size: int, last_path: str) -> None:
    if count > MOST_FILES or size > MOST_BYTES:
        limit = f"{MOST_FILES:,} files" if count > MOST_FILES else f"{MOST_BYTES >> 20} MiB"
        raise TreeError(f"An extension may hold {limit}, and this one passes that at {named([last_path])}.")


def hash_files(folder: Path, listing: Listing) -> Files:
    return {
        path: File(bool(status.st_mode & stat.S_IXUSR), _read(f"{folder}/{path}")) for path, status in listing.items()
    }


def copy_files(source: Path, target: Path, files: Files) -> None:
    """What lands in `target` is what was hashed, or this raises."""
    for folder in sorted({path.rpartition("/")[0] for path in files}):
        os.makedirs(f"{target}/{folder}", exist_ok=True)
    for path, file in files.items():
        with open(f"{target}/{path}", "xb", buffering=_CHUNK) as copy:
            os.fchmod(copy.fileno(), 0o755 if file.executable else 0o644)
            if _read(f"{source}/{path}", copy.write) != file.sha256:
                raise TreeError(f"{named([path])} changed while it was being copied. Try again.")


def fingerprint_of(files: Files) -> str:
    """No path holds a NUL and the other fields have fixed lengths, so two trees never share an encoding."""
    records = [b"%s\0%d%s" % (os.fsencode(path), run, sha256.encode()) for path, (run, sha256) in files.items()]
    return hashlib.sha256(b"apx extension 1\0" + b"".join(sorted(records))).hexdigest()


def stamp_of(listed: Iterable[tuple[str, os.stat_result]]) -> str:
    """A digest that any write changes, since no program can set a file's ctime."""
    marks = [f"{path}\0{s.st_ino} {s.st_size} {s.st_ctime_ns} {s.st_mode}" for path, s in listed]
    return hashlib.sha256(os.fsencode("\0".join(marks))).hexdigest()


def named(paths: list[str]) -> str:
    more = f" and {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else ""
    return as_line(", ".join(sorted(paths)[:_MOST_NAMED])) + more


def walk(folder: Path, leave_out: Callable[[str], bool] | None = None) -> Iterator[tuple[str, os.stat_result]]:
    """Everything but folders. No link is followed."""
    prefixes = [""]
    while prefixes:
        prefix = prefixes.pop()
        # Through a descriptor, the system need not follow the whole path again for each file.
        descriptor = os.open(f"{folder}/{prefix}", os.O_RDONLY | os.O_DIRECTORY)
        try:
            for name in os.listdir(descriptor):
                if leave_out and leave_out(prefix + name):
                    continue
                status = os.lstat(name, dir_fd=descriptor)
                if stat.S_ISDIR(status.st_mode):
                    prefixes.append(f"{prefix}{name}/")
                else:
                    yield prefix + name, status
        finally:
            os.close(descriptor)


def _read(path: str, keep: Callable[[bytes], object] = len) -> str:
    """Its SHA-256. The flags hold even if a link or a pipe has taken the file's place since it was listed."""
    digest = hashlib.sha256()
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        while chunk := os.read(descriptor, _CHUNK):
            digest.update(chunk)
            keep(chunk)
    finally:
        os.close(descriptor)
    return digest.hexdigest()
