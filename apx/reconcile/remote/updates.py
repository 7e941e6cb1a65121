"""Bringing a followed project's working folder to the applied commit, between runs.

A commit is applied to the ledger at once, so a routine that it turns off or removes stops there and then. Until the
folder has caught up, the update is pending: runs under way finish, and no new one is claimed. The end of a
run makes an update pending too, until the folder's code has been compared with the commit. A run that is under
way cannot wait for the others, so it undoes their edits to code before each of its commands.
"""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from apx.ledger import clones, conditions, projects
from apx.ledger.conditions import ConditionKind
from apx.ledger.projects import Project
from apx.system.clock import HOUR
from apx.system.clone_paths import ClonePaths
from apx.system.files import file_lock
from apx.system.git import GitError
from apx.system.text import join_first, replace_surrogates
from apx.workspace import Workspace

_MAX_FILES_NAMED = 10

# When the last complete check of each working folder's code began.
_last_checks: dict[Path, float] = {}


class UpdateError(GitError):
    """A working folder cannot be updated."""


def update_folder(workspace: Workspace, project: Project, *, wait: bool = True) -> None:
    """Check out the applied commit and undo edits to its code, unless runs are under way. Local projects are skipped.

    Without `wait`, BlockingIOError is raised if another process is working on the folder.
    """
    if not project.remote:
        return
    clone = ClonePaths.of(workspace.home.state, project.identity)
    clone.root.mkdir(parents=True, exist_ok=True)
    with file_lock(clone.update_lock, wait=wait):
        registered = projects.by_identity(workspace.ledger, project.identity)
        if registered is None:
            return
        try:
            _update(workspace, registered, clone)
        except (GitError, OSError) as error:
            text = f"{registered.name}'s folder, {clone.work}, cannot be updated: {error}"
            text += f"\nIf its commit is missing, `apx apply {registered.name}` fetches it again."
            # Waking `apx serve` would have it try again at once, and for ever.
            with workspace.ledger.bookkeeping():
                _record_wait(workspace, registered, text)
            raise UpdateError(text) from None
        finally:
            _report_set_aside(workspace, registered, clone)


def may_have_edits(workspace: Workspace, project: Project, run_id: int) -> bool:
    """Say whether a run other than this one may have edited a followed project's code since it was last checked."""
    if not project.remote:
        return False
    ledger = workspace.ledger
    has_others = any(other != run_id for other in clones.runs_in_folder(ledger, project))
    return has_others or project.key in clones.pending(ledger)


def undo_code_edits(workspace: Workspace, project: Project) -> None:
    """Undo edits to a followed project's code at once, even while runs are under way."""
    from apx.reconcile.remote.working_folder import WorkingFolder

    clone = ClonePaths.of(workspace.home.state, project.identity)
    asked = time.monotonic()
    with file_lock(clone.update_lock):
        # Runs that ask together share one check, provided that it began after they asked.
        if _last_checks.get(clone.work, 0) > asked:
            return
        began = time.monotonic()
        try:
            WorkingFolder(clone, project.remote_path, _code_test(workspace, clone.work)).undo_code_edits()
        except (GitError, OSError) as error:
            raise UpdateError(f"The code in {clone.work} cannot be compared with its commit: {error}") from None
        finally:
            _report_set_aside(workspace, project, clone)
        _last_checks[clone.work] = began


def ready_to_update(workspace: Workspace) -> list[Project]:
    """List the projects whose pending update does not have to wait for a run."""
    ledger = workspace.ledger
    pending = (projects.by_key(ledger, key) for key in clones.pending(ledger))
    return [project for project in pending if not blocking_runs(workspace, project)]


def blocking_runs(workspace: Workspace, project: Project) -> list[int]:
    """Return the ids of the runs that must end before a project's folder can be changed, if it needs to be."""
    if clones.folder_status(workspace.ledger, project).checked_out == project.revision:
        return []
    return clones.runs_in_folder(workspace.ledger, project)


def update_ready(workspace: Workspace) -> bool:
    """Make the pending updates that can be made now, and say whether another process was in the way of any.

    One that fails is on record, and alerts if that lasts.
    """
    was_locked = False
    for project in ready_to_update(workspace):
        try:
            update_folder(workspace, project, wait=False)
        except BlockingIOError:
            was_locked = True
        except UpdateError:
            continue
    return was_locked


def describe_wait(project: Project, run_ids: list[int]) -> str:
    runs = ", ".join(f"run {run_id}" for run_id in run_ids)
    return (
        f"{project.name}'s new runs are waiting: its folder is updated to {(project.revision or '')[:7]} "
        f"after the end of {runs}. To end a run now: `apx runs cancel RUN`."
    )


def _update(workspace: Workspace, project: Project, clone: ClonePaths) -> None:
    from apx.reconcile.remote.working_folder import WorkingFolder

    assert project.revision
    ledger = workspace.ledger
    folder = WorkingFolder(clone, project.remote_path, _code_test(workspace, clone.work))
    status = clones.folder_status(ledger, project)
    if status.checked_out == project.revision:
        if folder.is_at(project.revision):
            if status.unchecked_runs:
                clones.record_check(ledger, project, status.unchecked_runs)
            _end_wait(workspace, project)
            return
        with ledger.bookkeeping():
            clones.record_checkout(ledger, project, None)
    with ledger.bookkeeping(), ledger.transaction():
        under_way = clones.runs_in_folder(ledger, project)
        if under_way:
            _record_wait(workspace, project, describe_wait(project, under_way))
            return
        clones.record_checkout(ledger, project, None)
    folder.update(project.revision)
    with ledger.transaction():
        clones.record_checkout(ledger, project, project.revision)
        clones.record_check(ledger, project, clones.folder_status(ledger, project).unchecked_runs)
        _end_wait(workspace, project)


def _record_wait(workspace: Workspace, project: Project, text: str) -> None:
    conditions.record(workspace.ledger, ConditionKind.UPDATE, project.key, text=text, alert_at=time.time() + HOUR)


def _end_wait(workspace: Workspace, project: Project) -> None:
    from apx.notices.all_clear import clear_and_tell

    text = f"{project.name}'s folder is up to date, and its runs start again."
    clear_and_tell(workspace, ConditionKind.UPDATE, project.key, text, time.time())


def _code_test(workspace: Workspace, root: Path) -> Callable[[str], bool]:
    """Return a test of whether a file says what runs, by the rules that keep agents from writing code."""
    from apx.agents.permissions import write_policy
    from apx.agents.permissions.code import is_build_file
    from apx.agents.permissions.credentials import has_credential_name

    policy = cache(lambda: write_policy(workspace, root, ["."]))

    def is_code(path: str) -> bool:
        # A token that a run renews is data, though no agent may write it.
        if has_credential_name(path) and path.endswith(".json") and ".apc" not in path.split("/"):
            return False
        return is_build_file(path) or policy().why_protected(path) is not None

    return is_code


def _report_set_aside(workspace: Workspace, project: Project, clone: ClonePaths) -> None:
    for mark in clone.unreported():
        from apx.notices import inbox

        folder = mark.with_suffix("")
        files = sorted(
            str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()
        )
        if files:
            with workspace.ledger.transaction():
                inbox.record_alert(workspace, _describe_set_aside(project, folder, files), time.time())
        mark.unlink()


def _describe_set_aside(project: Project, folder: Path, files: list[str]) -> str:
    names = replace_surrogates(join_first(files, _MAX_FILES_NAMED))
    return (
        f"{project.name}: what runs wrote in {names} was set aside, because it changed code or `.apc`, or a commit "
        f"collided with it. It is kept in {folder}"
    )
