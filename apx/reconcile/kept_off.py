"""Finishing the job for routines that were turned off while their files could not be edited."""

import contextlib

from apx.errors import InvalidFileError
from apx.ledger import routines
from apx.ledger.projects import Project
from apx.reconcile.holds import git_hold
from apx.reconcile.loader import read_file
from apx.system import git
from apx.system.files import write_atomically
from apx.workspace import Workspace


def write_off(project: Project, file: str) -> None:
    """Write `enabled: false` in a routine's file."""
    from apx.spec.documents.editor import edit

    content = edit(read_file(project.folder, file), file, {("enabled",): False})
    write_atomically(project.folder / file, content)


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
            write_off(project, file)
            routines.end_kept_off(workspace.ledger, project.key, routine_id)
