"""An extension's files: listing, hashing and copying them, and their fingerprint."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from apx.errors import ApxError
from apx.system.text import as_line, join_first

MAX_FILES = 20_000
MAX_BYTES = 200 * 2**20
SHOWN_DIGITS = 16
_CHUNK_SIZE = 64 * 1024
_MAX_PATHS_SHOWN = 10


class TreeError(ApxError):
    """These files cannot be an extension."""


class File(NamedTuple):
    executable: bool
    sha256: str


Files = Mapping[str, File]
Listing = Mapping[str, os.stat_result]


def is_excluded(path: str) -> bool:
    name = path.rpartition("/")[2]
    return (
        name in (".git", ".venv", "__pycache__", ".DS_Store")
        or name.startswith(".env")
        or f"/{path}".endswith("/node_modules/.bin")
    )


def list_files(folder: Path, leave_out: Callable[[str], bool] | None = None) -> Listing:
    """Return each file's stat by relative path. Links, special files and a tree past the limits are refused."""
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
            f"An extension holds only regular files. Replace these links or special files: {format_paths(irregular)}."
        )
    return listing


def require_within_limits(count: int, size: int, last_path: str) -> None:
    if count > MAX_FILES:
        limit = f"{MAX_FILES:,} files"
    elif size > MAX_BYTES:
        limit = f"{MAX_BYTES >> 20} MiB"
    else:
        return
    raise TreeError(f"An extension may hold {limit}, and this one passes that at {format_paths([last_path])}.")


def hash_files(folder: Path, listing: Listing) -> Files:
    files = {}
    for path, status in listing.items():
        executable = bool(status.st_mode & stat.S_IXUSR)
        files[path] = File(executable, _hash_file(f"{folder}/{path}"))
    return files


def copy_files(source: Path, target: Path, files: Files) -> None:
    """Copy the files to `target`, and raise TreeError if one no longer matches its hash."""
    for folder in sorted({path.rpartition("/")[0] for path in files}):
        os.makedirs(f"{target}/{folder}", exist_ok=True)
    for path, file in files.items():
        with open(f"{target}/{path}", "xb", buffering=_CHUNK_SIZE) as copy:
            os.fchmod(copy.fileno(), 0o755 if file.executable else 0o644)
            if _hash_file(f"{source}/{path}", copy.write) != file.sha256:
                raise TreeError(f"{format_paths([path])} changed while it was being copied. Try again.")


def fingerprint_of(files: Files) -> str:
    """Hash the paths, executable bits and content hashes of a tree into one fingerprint.

    No path holds a NUL and the other fields have fixed lengths, so two trees never share an encoding.
    """
    records = [
        b"%s\0%d%s" % (os.fsencode(path), executable, sha256.encode()) for path, (executable, sha256) in files.items()
    ]
    return hashlib.sha256(b"apx extension 1\0" + b"".join(sorted(records))).hexdigest()


def stat_digest(listed: Iterable[tuple[str, os.stat_result]]) -> str:
    """Digest the files' metadata. Any write changes the digest, since no program can set a file's ctime."""
    records = [
        f"{path}\0{status.st_ino} {status.st_size} {status.st_ctime_ns} {status.st_mode}" for path, status in listed
    ]
    return hashlib.sha256(os.fsencode("\0".join(records))).hexdigest()


def format_paths(paths: list[str]) -> str:
    return as_line(join_first(sorted(paths), _MAX_PATHS_SHOWN))


def walk(folder: Path, leave_out: Callable[[str], bool] | None = None) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the relative path and stat of everything but folders, without following links."""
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


def _hash_file(path: str, on_chunk: Callable[[bytes], object] = len) -> str:
    """Return a file's SHA-256, and pass each chunk to `on_chunk`.

    The open flags keep this safe even if a link or a pipe has replaced the file since it was listed.
    """
    digest = hashlib.sha256()
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        while chunk := os.read(descriptor, _CHUNK_SIZE):
            digest.update(chunk)
            on_chunk(chunk)
    finally:
        os.close(descriptor)
    return digest.hexdigest()
