"""What an agent may read and write: one policy for each, which its tools and the sandbox of its servers share."""

from collections.abc import Sequence
from pathlib import Path

from apx.agents.permissions.allowlist import readable_paths, readable_paths_in
from apx.agents.permissions.applied import applied_commands, applied_env_files
from apx.agents.permissions.code import is_script
from apx.agents.permissions.read import ReadPolicy
from apx.agents.permissions.write import WritePolicy
from apx.workspace import Workspace

__all__ = [
    "ReadPolicy",
    "WritePolicy",
    "is_script",
    "read_policy",
    "readable_paths",
    "readable_paths_in",
    "write_policy",
]


def read_policy(workspace: Workspace, folder: Path, grants: Sequence[str] = ()) -> ReadPolicy:
    """Return the policy for a project's folder and a routine's `tools.read`."""
    return ReadPolicy(workspace.home, folder, grants, applied_env_files(workspace.ledger))


def write_policy(workspace: Workspace, folder: Path, grants: Sequence[str]) -> WritePolicy:
    """Return the policy for a project's folder and a routine's `tools.write`."""
    applied = applied_commands(workspace.ledger) if grants else []
    return WritePolicy(read_policy(workspace, folder), grants, applied)
