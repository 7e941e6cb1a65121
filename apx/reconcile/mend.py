"""Replacing the text of an invalid routine file, which no edit of its keys can mend."""

import codecs

from apx.errors import ApxError
from apx.ledger.projects import Project
from apx.reconcile.apply import auto_apply
from apx.reconcile.diff import reconcile_lock
from apx.reconcile.edit_routines import RoutineFile
from apx.reconcile.edits import require_editable
from apx.reconcile.loader import ROUTINES, read_file, routine_files
from apx.reconcile.typed_secrets import TypedSecrets
from apx.spec.documents import decode
from apx.spec.routine import load_routine
from apx.system.files import write_atomically
from apx.workspace import Workspace


def open_file(project: Project, name: str) -> RoutineFile:
    """Read the routine file with this name, in a project that can be edited now."""
    require_editable(project)
    path = f"{ROUTINES}/{name}"
    if not any(path in paths for paths in routine_files(project.folder).values()):
        raise ApxError(f"There is no routine file `{name}` in {project.name}.")
    return RoutineFile(path, read_file(project.folder, path))


def check_text(workspace: Workspace, file: RoutineFile) -> None:
    """Raise the problems that a routine's file has by itself."""
    TypedSecrets.of(workspace.secrets).refuse(file.path, file.content)
    load_routine(file.content, file.path)


def replace_text(workspace: Workspace, project: Project, name: str, text: str, *, version: str) -> None:
    """Save a valid text in place of the `version` that was shown. It is applied, or held, as any saved file is."""
    with reconcile_lock(workspace):
        file = open_file(project, name)
        if version != file.version:
            raise ApxError(f"{file.path} has changed since you opened it. Open it again to see how.")
        content = _encode_like(file, text)
        check_text(workspace, RoutineFile(file.path, content))
        write_atomically(project.folder / file.path, content)
    auto_apply(workspace, project)


def _encode_like(file: RoutineFile, text: str) -> bytes:
    """Encode a text with the line ends and the byte order mark that the file has."""
    if "\r\n" in decode(file.content, file.path):
        text = text.replace("\n", "\r\n")
    if file.content.startswith(codecs.BOM_UTF8):
        return codecs.BOM_UTF8 + text.encode()
    return text.encode()
