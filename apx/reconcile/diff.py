"""Comparing a project's files with the ledger, and finding what stands in the way of applying them."""

import hashlib
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple, Self

from apx.ledger import extensions, holds, routines, script_texts, servers
from apx.ledger.holds import Hold, HoldKind
from apx.ledger.projects import Project
from apx.reconcile.holds import git_hold, removal_hold
from apx.reconcile.loader import LoadedProject, load_project
from apx.reconcile.plan import Change, ProjectState, plan
from apx.reconcile.typed_secrets import TypedSecrets
from apx.system import git
from apx.system.files import file_lock
from apx.system.git import Checkout
from apx.system.secrets import Redactor
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.reconcile.render.changes import DescribedChange


class ProjectDiff(NamedTuple):
    """How a project's files differ from the ledger, and what holds those changes."""

    project: Project
    checkout: Checkout | None
    applied: ProjectState
    loaded: LoadedProject
    items: list["DescribedChange"]
    holds: list[Hold]

    @classmethod
    def between(cls, project: Project, before: ProjectState, after: ProjectState) -> Self:
        """Build the diff for a change that apx itself makes, and so does not find by reading the folder."""
        from apx.reconcile.render.changes import describe_changes

        loaded = LoadedProject(after, [])
        return cls(project, None, before, loaded, describe_changes(plan(before, after), loaded), [])

    @property
    def plan_hash(self) -> str:
        """A hash that is equal for equal plans, so that what was reviewed can be told from what came after."""
        return hashlib.sha256(ascii((self.changes, sorted(self.loaded.state.scripts))).encode()).hexdigest()

    @property
    def changes(self) -> list[Change]:
        return [item.change for item in self.items]

    def hold(self, kind: HoldKind) -> Hold | None:
        for hold in self.holds:
            if hold.kind is kind:
                return hold
        return None


def reconcile_lock(workspace: Workspace) -> AbstractContextManager[None]:
    """Return the lock to hold from computing a diff until it is recorded, so that no stale diff is applied."""
    return file_lock(workspace.home.state / "reconcile.lock")


def applied_state(workspace: Workspace, project: Project) -> ProjectState:
    ledger = workspace.ledger
    fingerprints = {extension.id: extension.applied for extension in extensions.of_project(ledger, project.key)}
    return ProjectState(routines.declared(ledger, project.key), servers.of_project(ledger, project.key), fingerprints)


def read_files(workspace: Workspace, project: Project, applied: ProjectState) -> LoadedProject:
    """Load a project's files. Problems are redacted, since one may quote a wrong value that is a secret."""
    loaded = load_project(project.folder, applied, TypedSecrets.of(workspace.secrets))
    if not loaded.problems:
        return loaded
    redact = Redactor(workspace.secrets.values())
    redacted = {problem._replace(message=redact(problem.message)) for problem in loaded.problems}
    return replace(loaded, problems=sorted(redacted))


def diff_project(workspace: Workspace, project: Project) -> ProjectDiff:
    """Compare a project's files with the ledger, changing nothing."""
    from apx.reconcile.render.changes import describe_changes
    from apx.reconcile.render.scripts import ScriptLines

    applied = applied_state(workspace, project)
    before = git.inspect_checkout(project.folder)
    loaded = read_files(workspace, project, applied)
    after = git.inspect_checkout(project.folder)
    changes = plan(applied, loaded.state)
    folder_is_gone = not project.remote and not (project.folder / ".apc").is_dir()
    found = [removal_hold(applied, changes, folder_is_gone)]
    if not project.remote:
        found.append(git_hold(project, before, after))
        found.append(_agent_hold(workspace, project))
    if project.manual and changes:
        found.append(Hold(HoldKind.MANUAL, "the project changes only on `apx apply`"))
    redactor = cache(workspace.redactor)
    scripts = ScriptLines(project.folder, partial(script_texts.get, workspace.ledger), lambda text: redactor()(text))
    items = scripts.add_to(describe_changes(changes, loaded), applied, loaded.state)
    return ProjectDiff(project, after, applied, loaded, items, [hold for hold in found if hold])


def diff_latest(workspace: Workspace, project: Project) -> ProjectDiff:
    """Compare a project's files with the ledger, fetching them first if it follows a remote."""
    from apx.reconcile.remote import checkouts

    with checkouts.at_tip(workspace, project) as tip:
        return diff_project(workspace, tip)


def _agent_hold(workspace: Workspace, project: Project) -> Hold | None:
    for recorded in holds.holds(workspace.ledger, project.key):
        if recorded.kind is HoldKind.AGENT:
            return recorded
    return None
