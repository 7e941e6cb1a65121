"""Applying a project: because the owner says so, or by itself when nothing holds it."""

import os
import time
from dataclasses import replace

from apx.errors import ApxError
from apx.ledger import conditions, holds, projects
from apx.ledger.conditions import ConditionKind
from apx.ledger.holds import Hold, HoldKind
from apx.ledger.projects import Project
from apx.reconcile.diff import ProjectDiff, applied_state, diff_project, read_files, reconcile_lock
from apx.reconcile.holds import how_to_clear
from apx.reconcile.kept_off import write_kept_off
from apx.reconcile.plan import Op
from apx.reconcile.record import Via, change_origin, record_holds, record_problems, record_state
from apx.reconcile.remote import updates
from apx.system import git
from apx.trust.checkout import remember_own_commits, why_foreign
from apx.workspace import Workspace

# An editor that saves by renaming takes the file away for a moment, and git moves HEAD a moment after its files.
_RECHECK_DELAY = 0.25


def apply(
    workspace: Workspace,
    project: Project,
    via: Via,
    *,
    force: bool = False,
    reviewed: str | None = None,
    release: bool = True,
) -> ProjectDiff:
    """Apply a project with the owner's approval. If `reviewed` is a plan's hash, any other plan is refused.

    Without `release`, any hold refuses it: an owner who applies all projects at once has not approved that one.
    """
    from apx.reconcile.remote import checkouts

    with checkouts.at_tip(workspace, project) as tip, reconcile_lock(workspace):
        write_kept_off(workspace, tip)
        diff = diff_project(workspace, tip)
        hold = diff.hold(HoldKind.GIT)
        if hold is None and not force:
            hold = diff.hold(HoldKind.REMOVAL)
        if hold is None and diff.holds and not release:
            hold = diff.holds[0]
        if hold:
            raise ApxError(
                f"{project.name} was not applied, because {hold.reason}.\n{how_to_clear(hold, project.name)}"
            )
        if reviewed is not None and reviewed != diff.plan_hash:
            raise ApxError("The files have changed since this plan was shown. Review it again.")
        _record_applied(workspace, diff, via)
        remember_own_commits(workspace, project)
    updates.update_folder(workspace, project)
    return diff._replace(holds=[])


def auto_apply(workspace: Workspace, project: Project) -> None:
    """Apply a project's changes, or record why they are held. `apx serve` calls this when files may have changed."""
    with reconcile_lock(workspace):
        current = projects.by_name(workspace.ledger, project.name)
        if current is None:
            return
        if current.remote:
            # The owner may have moved it to another branch while this one was being fetched.
            if (current.remote, current.branch) != (project.remote, project.branch):
                return
            project = replace(current, folder=project.folder, revision=project.revision)
        else:
            project = current
        write_kept_off(workspace, project)
        remember_own_commits(workspace, project)
        if project.revision == current.revision and _is_up_to_date(workspace, project):
            return
        diff = diff_project(workspace, project)
        if not project.remote and _may_be_transient(diff):
            time.sleep(_RECHECK_DELAY)
            diff = diff_project(workspace, project)
        new_holds = [*diff.holds, *_unknown_branch_holds(workspace, diff)]
        if new_holds:
            _record_held(workspace, diff, new_holds)
        elif project.remote:
            _record_applied(workspace, diff, Via.COMMIT)
        else:
            _record_applied(workspace, diff, Via.WATCHER)


def _record_applied(workspace: Workspace, diff: ProjectDiff, via: Via) -> None:
    project, ledger = diff.project, workspace.ledger
    if diff.checkout and not project.remote:
        project = replace(project, branch=diff.checkout.position)
        if not project.is_home:
            project = replace(project, identity=diff.checkout.identity)
    origin, now = change_origin(project, via), time.time()
    with ledger.transaction():
        project = record_state(workspace, diff._replace(project=project), origin, now)
        record_problems(ledger, project, diff.loaded.problems, now)
        record_holds(ledger, project, [], now)


def _record_held(workspace: Workspace, diff: ProjectDiff, new_holds: list[Hold]) -> None:
    project, ledger = diff.project, workspace.ledger
    old_holds = holds.holds(ledger, project.key)
    old_problems = holds.problems(ledger, project.key)
    problems = diff.loaded.problems
    git_holds = [hold for hold in new_holds if hold.kind is HoldKind.GIT]
    if git_holds:
        # Files that are missing or broken on another branch are not worth reporting.
        new_holds = git_holds
        problems = old_problems
    # An agent's hold comes from the upgrade of a ledger, and is cleared only by `apply`.
    new_holds = [hold for hold in new_holds if hold.kind is not HoldKind.AGENT]
    new_holds += [hold for hold in old_holds if hold.kind is HoldKind.AGENT]
    if sorted(new_holds) == old_holds and problems == old_problems:
        return
    is_foreign = why_foreign(workspace, project) is not None
    with ledger.transaction():
        record_holds(ledger, project, new_holds, time.time())
        if is_foreign:
            # Someone else's branch has an alert of its own, and its changes are not the owner's to adopt.
            conditions.clear(ledger, ConditionKind.HELD, project.key, HoldKind.GIT)
        record_problems(ledger, project, problems, time.time())


def _is_up_to_date(workspace: Workspace, project: Project) -> bool:
    """Say whether the ledger already matches the files. Most scans find nothing new, and need not ask git."""
    if holds.holds(workspace.ledger, project.key):
        return False
    if not project.branch and git.is_in_repository(project.folder):
        return False
    applied = applied_state(workspace, project)
    loaded = read_files(workspace, project, applied)
    return loaded.state == applied and loaded.problems == holds.problems(workspace.ledger, project.key)


def _may_be_transient(diff: ProjectDiff) -> bool:
    """Say whether the changes may come from a save or a git operation that has not finished yet."""
    if diff.holds or not diff.changes:
        return False
    if any(change.op is Op.REMOVE for change in diff.changes):
        return True
    if diff.checkout is None:
        return False
    index = diff.checkout.index
    return os.path.exists(index) and abs(time.time() - os.path.getmtime(index)) < _RECHECK_DELAY


def _unknown_branch_holds(workspace: Workspace, diff: ProjectDiff) -> list[Hold]:
    """A project that became a repository after its first apply takes the branch it is on, unless that is in doubt."""
    project = diff.project
    if project.branch or not diff.checkout:
        return []
    if not diff.changes and not why_foreign(workspace, project):
        return []
    if diff.checkout.branch and len(git.git(project.folder, "for-each-ref", "refs/heads").splitlines()) <= 1:
        return []
    return [Hold(HoldKind.GIT, "it has become a git repository, and has not been applied on any of its branches")]
