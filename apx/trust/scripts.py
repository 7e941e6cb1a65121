"""Saying how to get a changed script to run, wherever the checkout is."""

from collections.abc import Iterable

from apx.ledger.projects import Project
from apx.system import scripts
from apx.system.git_files import operation_in_progress
from apx.trust.checkout import local_head


def describe_changed(project: Project, paths: Iterable[str]) -> str:
    """Name the scripts that are not as applied. `apx apply` is the advice only where it would not refuse."""
    head = local_head(project)
    if head is None or not project.branch:
        return scripts.describe_unapplied(paths)
    names = ", ".join(paths)
    operation = describe_git_operation(project)
    if operation:
        return f"{names} is not as it was applied, and {operation}"
    if head.target and not head.is_on(project.branch):
        return (
            f"{names} is not as it was applied, and the checkout is not on {project.branch}. Switch back to "
            f"{project.branch}, or move the project to this checkout with `apx apply {project.name} --branch HEAD`."
        )
    return scripts.describe_unapplied(paths)


def describe_git_operation(project: Project) -> str | None:
    """Say what git is in the middle of in the owner's checkout, if anything."""
    head = local_head(project)
    operation = head and operation_in_progress(head.git_dir)
    if not operation:
        return None
    return f"git is in the middle of {operation}. Finish or abort that."
