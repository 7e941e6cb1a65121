"""Finishing the job for routines that were turned off while their files could not be edited."""

import contextlib
import re

from apx.errors import InvalidFileError
from apx.ledger import routines, settings
from apx.ledger.projects import Project
from apx.reconcile.holds import git_hold
from apx.reconcile.loader import read_file
from apx.system import git
from apx.system.files import write_atomically
from apx.workspace import Workspace


def write_off(workspace: Workspace, project: Project, file: str) -> None:
    """Write `enabled: false` in a routine's file."""
    from apx.spec.documents import read_document
    from apx.spec.documents.editor import edit, value_at

    content = read_file(project.folder, file)
    edited = edit(content, file, {("enabled",): False})
    if edited == content:
        return
    write_atomically(project.folder / file, edited)
    is_added = value_at(read_document(content, file).data, ("enabled",)) is None
    settings.put(workspace.ledger, _added_setting(project, file), "yes" if is_added else "")


def has_added_line(workspace: Workspace, project: Project, file: str, content: bytes) -> bool:
    """Say whether the file's `enabled: false` is a line that apx added, and that the owner has not commented."""
    if not settings.get(workspace.ledger, _added_setting(project, file)):
        return False
    return not re.search(rb"enabled\W+false.*(#|//)", content)


def _added_setting(project: Project, file: str) -> str:
    return f"added_enabled:{project.key}:{file}"


def write_kept_off(workspace: Workspace, project: Project) -> None:
    """Write `enabled: false` in each such file that has been mended, so that the files are the truth again."""
    files = routines.kept_off(workspace.ledger, project.key)
    if not files:
        return
    checkout = git.inspect_checkout(project.folder)
    if git_hold(project, checkout, checkout):
        return
    for routine_id, file in files.items():
        with contextlib.suppress(InvalidFileError, OSError):
            write_off(workspace, project, file)
            routines.end_kept_off(workspace.ledger, project.key, routine_id)
