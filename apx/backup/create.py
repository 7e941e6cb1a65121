"""Making a backup, while apx serves or not."""

import contextlib
import os
import tempfile
from pathlib import Path, PurePosixPath

from apx.backup import archive
from apx.backup.restore import BEFORE_RESTORE
from apx.errors import ApxError
from apx.system import git
from apx.system.clone_paths import FOLLOWED, ClonePaths
from apx.system.files import file_lock
from apx.workspace import Workspace

# The ledger is saved from a snapshot. The rest belongs to running processes, is made again, or is an older copy.
_LEFT_OUT = (
    *("state/ledger.db*", "state/ledger-format-*", "state/processes", "state/*.lock", f"state/{BEFORE_RESTORE}"),
    *(f"state/{FOLLOWED}/*/tip", f"state/{FOLLOWED}/*/*.lock", "state/servers/running", "state/config-summary.json"),
)


def create_backup(workspace: Workspace, file: Path) -> None:
    """Write the backup, for the owner's eyes only. An earlier file of that name is replaced once this one is whole."""
    file = file.resolve()
    sources = {name: (workspace.home.root / name).resolve() for name in archive.TOP_NAMES}
    if any(file.is_relative_to(source) for source in sources.values()):
        raise ApxError(f"{file} is inside what is backed up. Name a file somewhere else.")
    if not file.parent.is_dir():
        raise ApxError(f"There is no folder {file.parent}.")
    if file.exists() and not file.is_file():
        raise ApxError(f"{file} is not a file. Name the backup itself, such as apx.tar.gz.")
    if git.is_in_repository(file.parent) and not git.is_ignored(file.parent, file.name):
        raise ApxError(
            f"{file} is in a git repository, where the next commit could take your secrets with it. "
            "Write it elsewhere, or add it to .gitignore."
        )
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".apx-backup-") as folder:
        scratch = Path(folder)
        snapshot, partial = scratch / "ledger.db", scratch / "backup"
        for private in (snapshot, partial):
            private.touch(mode=0o600)
        workspace.ledger.copy_to(snapshot)
        with partial.open("wb") as output:
            with archive.writing(output, scratch) as writer:
                for name, source in sources.items():
                    _add_tree(writer, source, PurePosixPath(name))
                writer.add(snapshot, "state/ledger.db")
            output.flush()
            os.fsync(output.fileno())
        partial.replace(file)
    if writer.locked_databases:
        names = ", ".join(map(str, writer.locked_databases))
        raise ApxError(
            f"{file} is saved, but its copy of {names} may not open: a program kept that database locked. "
            "Back up again when the program has ended."
        )


def _add_tree(writer: archive.ArchiveWriter, path: Path, name: PurePosixPath) -> None:
    if any(len(name.parts) == pattern.count("/") + 1 and name.match(pattern) for pattern in _LEFT_OUT):
        return
    if not archive.may_be_link(name):
        path = path.resolve()
    writer.add(path, str(name))
    if path.is_symlink() or not path.is_dir():
        return
    with contextlib.ExitStack() as locks:
        if name.parent == PurePosixPath("state", FOLLOWED):
            locks.enter_context(file_lock(ClonePaths(path).fetch_lock))
            locks.enter_context(file_lock(ClonePaths(path).update_lock))
        try:
            children = sorted(os.listdir(path))
        except FileNotFoundError:
            return
        for child in children:
            _add_tree(writer, path / child, name / child)
