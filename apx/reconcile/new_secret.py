"""Storing a secret for the owner, who is told where it is not safe."""

import contextlib

from apx.errors import ApxError, InvalidFileError
from apx.ledger import projects
from apx.reconcile.loader import SERVERS, read_file, routine_files
from apx.reconcile.typed_secrets import TypedSecrets
from apx.system.secrets import masking_warnings
from apx.workspace import Workspace


def store_secret(workspace: Workspace, name: str, value: str) -> list[str]:
    """Store a value. Return warnings: that it cannot be masked, or that a project's file has it typed in."""
    workspace.secrets.set(name, value)
    warnings = masking_warnings(value)
    typed = TypedSecrets({name: value})
    try:
        registered = projects.list_all(workspace.ledger)
    except ApxError:
        # The secret is stored, which needs no ledger.
        return warnings
    for project in registered:
        files = [SERVERS]
        with contextlib.suppress(OSError):
            files += sorted(file for paths in routine_files(project.folder).values() for file in paths)
        for file in files:
            with contextlib.suppress(InvalidFileError):
                warnings += [f"{project.name}/{each}" for each in typed.problems(file, read_file(project.folder, file))]
    return warnings
