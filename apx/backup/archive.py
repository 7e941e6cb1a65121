"""The backup file: a gzipped tar whose first member says what wrote it, followed by the home's files."""

import gzip
import io
import json
import os
import shutil
import stat
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from apx import __version__
from apx.backup import databases
from apx.errors import ApxError
from apx.ledger import connection
from apx.system.clone_paths import FOLLOWED
from apx.system.home import HOME_PROJECT

# What a backup holds of a home, in the order in which a restore puts them in place.
TOP_NAMES = ("config.yaml", HOME_PROJECT, "state")

_MANIFEST = "apx-backup.json"
_MAX_MANIFEST_SIZE = 4096
_FORMAT = 1
_CHUNK_SIZE = 2**20


class Manifest(NamedTuple):
    format: int
    ledger_format: int
    version: str
    made: float


class ArchiveWriter:
    """Adds files to an archive while runs may be changing them."""

    def __init__(self, archive: tarfile.TarFile, scratch: Path) -> None:
        self._archive, self._scratch = archive, scratch
        self._journals: set[str] = set()
        self.locked_databases: list[Path] = []
        """The databases that could only be copied byte by byte."""

    def add(self, path: Path, name: str) -> None:
        """Add a file, a link, or a folder without its contents. Anything else, or what has just gone, is left out."""
        if name in self._journals:
            return
        member = tarfile.TarInfo(name)
        try:
            status = path.lstat()
            member.mode, member.mtime = stat.S_IMODE(status.st_mode), status.st_mtime
            if stat.S_ISLNK(status.st_mode):
                member.type, member.linkname = tarfile.SYMTYPE, os.readlink(path)
                self._archive.addfile(member)
            elif stat.S_ISDIR(status.st_mode):
                member.type = tarfile.DIRTYPE
                self._archive.addfile(member)
            elif stat.S_ISREG(status.st_mode):
                self._add_file(path, member)
        except FileNotFoundError:
            return

    def _add_file(self, path: Path, member: tarfile.TarInfo) -> None:
        snapshot = self._scratch / "snapshot.db"
        try:
            if databases.snapshot(path, snapshot):
                path = snapshot
                self._journals.update(member.name + suffix for suffix in databases.JOURNAL_SUFFIXES)
        except databases.DatabaseLockedError:
            self.locked_databases.append(path)
        # tar needs the size first, and a run may shorten the file meanwhile.
        with path.open("rb") as file, tempfile.SpooledTemporaryFile(16 * _CHUNK_SIZE, dir=str(self._scratch)) as copy:
            shutil.copyfileobj(file, copy, _CHUNK_SIZE)
            member.size = copy.tell()
            copy.seek(0)
            self._archive.addfile(member, copy)
        snapshot.unlink(missing_ok=True)


@contextmanager
def writing(file: IO[bytes], scratch: Path) -> Iterator[ArchiveWriter]:
    content = json.dumps(Manifest(_FORMAT, connection.VERSION, __version__, time.time())._asdict()).encode()
    member = tarfile.TarInfo(_MANIFEST)
    member.size = len(content)
    with (
        gzip.GzipFile(filename="", mode="wb", fileobj=file, compresslevel=3) as compressed,
        tarfile.open(fileobj=compressed, mode="w|") as archive,
    ):
        archive.addfile(member, io.BytesIO(content))
        yield ArchiveWriter(archive, scratch)


def extract(file: Path, target: Path) -> Manifest:
    """Unpack a backup into an empty folder, and check all of it. Nothing is written outside that folder."""
    with file.open("rb") as raw:
        if raw.peek(2)[:2] != b"\x1f\x8b":
            raise _not_a_backup(file)
        try:
            with gzip.open(raw) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
                manifest = _read_manifest(file, archive)
                _unpack(file, archive, target)
                # gzip compares its checksum only at the very end.
                while stream.read(_CHUNK_SIZE):
                    pass
        except EOFError:
            raise ApxError(f"{file} is truncated: it ends before the backup does.") from None
        except (gzip.BadGzipFile, zlib.error, tarfile.TarError, ValueError, OverflowError) as error:
            raise ApxError(f"{file} is damaged ({error}).") from None
    return manifest


def _read_manifest(file: Path, archive: tarfile.TarFile) -> Manifest:
    member = archive.next()
    if member is None or member.name != _MANIFEST or not member.isfile() or member.size > _MAX_MANIFEST_SIZE:
        raise _not_a_backup(file)
    try:
        fields = json.load(_content(archive, member))
        if fields["format"] > _FORMAT or fields["ledger_format"] > connection.VERSION:
            raise ApxError(f"{file} was made by a newer apx ({fields['version']}). Upgrade apx, and try again.")
        return Manifest(fields["format"], fields["ledger_format"], str(fields["version"]), float(fields["made"]))
    except (KeyError, TypeError):
        raise _not_a_backup(file) from None


def _unpack(file: Path, archive: tarfile.TarFile, target: Path) -> None:
    """Each member must go straight into a folder that an earlier one made, so no link is ever followed."""
    folders: dict[PurePosixPath, tarfile.TarInfo] = {}
    for member in iter(archive.next, None):
        name = PurePosixPath(member.name)
        has_place = str(name) in TOP_NAMES or (name.parent in folders and name.name != "..")
        is_known_kind = member.isdir() or member.isfile() or (member.issym() and may_be_link(name))
        path = target / name
        if not has_place or not is_known_kind or os.path.lexists(path):
            raise ApxError(f"{file} is damaged: it holds `{member.name}`, which has no place in a backup.")
        if member.isdir():
            path.mkdir(mode=0o700)
            folders[name] = member
        elif member.issym():
            path.symlink_to(member.linkname)
        else:
            with path.open("xb") as copy:
                shutil.copyfileobj(_content(archive, member), copy, _CHUNK_SIZE)
            path.chmod(member.mode & 0o777)
            os.utime(path, (member.mtime, member.mtime))
    for name, member in folders.items():
        (target / name).chmod(member.mode & 0o777 | 0o700)


def may_be_link(name: PurePosixPath) -> bool:
    """Say whether a link is saved as a link. Where apx itself writes, it is saved as what it leads to."""
    if name.parts[0] != "state":
        return len(name.parts) > 1
    if name.parts[1:2] == (FOLLOWED,):
        return len(name.parts) > 4 and name.parts[3] != "tip" and name.parts[4] != ".git"
    return len(name.parts) > 3


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    content = archive.extractfile(member)
    assert content
    return content


def _not_a_backup(file: Path) -> ApxError:
    return ApxError(f"{file} is not a backup that `apx backup` made, or its start is damaged.")
