"""Applying a project: because the owner says so, or by itself when nothing holds it."""

import os
import time
from dataclasses import replace

from apx.errors import ApxError
from apx.ledger import findings, projects
from apx.ledger.findings import Hold, HoldKind
from apx.ledger.projects import Project
from apx.reconcile import remotes
from apx.reconcile.holds import way_out
from apx.reconcile.plan import Op
from apx.reconcile.recording import Via, record_holds, record_problems, record_state, source_of
from apx.reconcile.survey import Survey, applied_state, read_files, reconciling, survey
from apx.system import git
from apx.workspace import Workspace

# An editor that saves by renaming takes the file away for a moment, and git moves HEAD a moment after its files.
_A_MOMENT = 0.25


def apply(
    workspace: Workspace, project: Project, via: Via, *, force: bool = False, reviewed: str | None = None
) -> Survey:
    """The owner's approval. With `reviewed`, a survey's token, any other plan is refused."""
    with remotes.at_tip(workspace, project) as tip, reconciling(workspace):
        found = survey(workspace, tip)
        if hold := found.hold(HoldKind.GIT) or (None if force else found.hold(HoldKind.REMOVAL)):
            raise ApxError(f"{project.name} was not applied, because {hold.reason}.\n{way_out(hold)}")
        if reviewed not in (None, found.token):
            raise ApxError("The files have changed since this plan was shown. Review it again.")
        _commit(workspace, found, via)
    return found._replace(holds=[])


def apply_unattended(workspace: Workspace, project: Project) -> None:
    """What `apx serve` does when the files may have changed."""
    with reconciling(workspace):
        current = projects.named(workspace.ledger, project.name)
        # The owner may have moved it to another branch while this one was being fetched.
        if current is None or (current.remote and (current.remote, current.branch) != (project.remote, project.branch)):
            return
        project = replace(current, folder=project.folder, revision=project.revision) if current.remote else current
        if project == current and _is_settled(workspace, project):
            return
        found = survey(workspace, project)
        if not project.remote and _may_be_passing(found):
            time.sleep(_A_MOMENT)
            found = survey(workspace, project)
        if holds := [*found.holds, *_unknown_branch(found)]:
            _hold(workspace, found, holds)
        else:
            _commit(workspace, found, Via.COMMIT if project.remote else Via.WATCHER)


def _commit(workspace: Workspace, found: Survey, via: Via) -> None:
    project, ledger = found.project, workspace.ledger
    if found.checkout and not project.remote:
        identity = project.identity if project.is_home else found.checkout.identity
        project = replace(project, branch=found.checkout.position, identity=identity)
    source, now = source_of(project, via), time.time()
    with ledger.transaction():
        project = record_state(workspace, found._replace(project=project), source, now)
        record_problems(ledger, project, found.reading.problems, now)
        record_holds(ledger, project, [], now)
    workspace.nudge()


def _hold(workspace: Workspace, found: Survey, holds: list[Hold]) -> None:
    project, ledger = found.project, workspace.ledger
    before = findings.holds(ledger, project.key)
    if git_holds := [hold for hold in holds if hold.kind is HoldKind.GIT]:
        # What is missing or broken on another branch is no news.
        holds = git_holds
    # An agent's hold goes on record when its run ends, and comes off only through `apply`.
    holds = [hold for hold in holds if hold.kind is not HoldKind.AGENT]
    holds += [hold for hold in before if hold.kind is HoldKind.AGENT]
    problems = findings.problems(ledger, project.key)
    if sorted(holds) != before or not (git_holds or problems == found.reading.problems):
        with ledger.transaction():
            record_holds(ledger, project, holds, time.time())
            record_problems(ledger, project, problems if git_holds else found.reading.problems, time.time())
        workspace.nudge()


def _is_settled(workspace: Workspace, project: Project) -> bool:
    """Most looks find nothing new, and need not ask git."""
    if findings.holds(workspace.ledger, project.key) or (not project.branch and git.is_in_repository(project.folder)):
        return False
    applied = applied_state(workspace, project)
    reading = read_files(workspace, project, applied)
    return reading.state == applied and reading.problems == findings.problems(workspace.ledger, project.key)


def _may_be_passing(found: Survey) -> bool:
    if found.holds or not found.changes:
        return False
    if any(change.op is Op.REMOVE for change in found.changes):
        return True
    index = found.checkout.index if found.checkout else ""
    return os.path.exists(index) and abs(time.time() - os.path.getmtime(index)) < _A_MOMENT


def _unknown_branch(found: Survey) -> list[Hold]:
    """A project that became a repository after its first apply takes the branch it is on, unless that is in doubt."""
    project = found.project
    if project.branch or not found.checkout or not found.changes:
        return []
    if found.checkout.branch and len(git.git(project.folder, "for-each-ref", "refs/heads").splitlines()) <= 1:
        return []
    return [Hold(HoldKind.GIT, "it has become a git repository, and has not been applied on any of its branches")]
