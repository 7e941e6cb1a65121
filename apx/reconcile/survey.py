"""Comparing a project's files with the ledger, and finding what stands in the way of applying them."""

import hashlib
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NamedTuple, Self

from apx.ledger import extensions, findings, guards, routines, script_texts, servers
from apx.ledger.findings import Hold, HoldKind
from apx.ledger.projects import Project
from apx.reconcile import remotes
from apx.reconcile.holds import agent_hold, git_hold, pending_marks, removal_hold
from apx.reconcile.plan import Change, Kind, State, plan
from apx.reconcile.reading import Reading, read_project
from apx.reconcile.wording import Item, in_words, script_edit
from apx.system import git
from apx.system.git import Checkout
from apx.system.locks import turn
from apx.system.scripts import text_of
from apx.system.secrets import Mask
from apx.workspace import Workspace


class Survey(NamedTuple):
    """How a project's files differ from the ledger, and what holds those changes."""

    project: Project
    checkout: Checkout | None
    applied: State
    reading: Reading
    items: list[Item]
    holds: list[Hold]

    @classmethod
    def between(cls, project: Project, before: State, after: State) -> Self:
        """Build the diff for a change that apx itself makes, and so does not find by reading the folder."""
        reading = Reading(after, [])
        return cls(project, None, before, reading, in_words(plan(before, after), reading), [])

    @property
    def token(self) -> str:
        """A hash that is equal for equal plans, so that what was reviewed can be told from what came after."""
        return hashlib.sha256(ascii((self.changes, sorted(self.reading.state.scripts))).encode()).hexdigest()

    @property
    def changes(self) -> list[Change]:
        return [item.change for item in self.items]

    def hold(self, kind: HoldKind) -> Hold | None:
        for hold in self.holds:
            if hold.kind is kind:
                return hold
        return None


def reconciling(workspace: Workspace) -> AbstractContextManager[None]:
    """Return the lock to hold from computing a diff until it is recorded, so that no stale diff is applied."""
    return turn(workspace.home.state / "reconcile.lock")


def applied_state(workspace: Workspace, project: Project) -> State:
    ledger = workspace.ledger
    fingerprints = {extension.id: extension.applied for extension in extensions.of_project(ledger, project.key)}
    return State(routines.declared(ledger, project.key), servers.of_project(ledger, project.key), fingerprints)


def read_files(workspace: Workspace, project: Project, applied: State) -> Reading:
    """Load a project's files. Problems are redacted, since one may quote a wrong value that is a secret."""
    reading = read_project(project.folder, applied)
    if not reading.problems:
        return reading
    mask = Mask(workspace.secrets.values())
    redacted = {problem._replace(message=mask(problem.message)) for problem in reading.problems}
    return replace(reading, problems=sorted(redacted))


def survey(workspace: Workspace, project: Project) -> Survey:
    """Compare a project's files with the ledger, changing nothing."""
    applied = applied_state(workspace, project)
    before = git.look(project.folder)
    reading = read_files(workspace, project, applied)
    after = git.look(project.folder)
    changes = plan(applied, reading.state)
    folder_is_gone = not project.remote and not (project.folder / ".apc").is_dir()
    holds = [removal_hold(applied, changes, folder_is_gone)]
    if not project.remote:
        holds.append(git_hold(project, before, after))
        holds.append(_agent_hold(workspace, project, changes, reading))
    if project.manual and changes:
        holds.append(Hold(HoldKind.MANUAL, "the project changes only on `apx apply`"))
    items = [_with_script_edit(workspace, project, item) for item in in_words(changes, reading)]
    return Survey(project, after, applied, reading, items, [hold for hold in holds if hold])


def survey_latest(workspace: Workspace, project: Project) -> Survey:
    """Compare a project's files with the ledger, fetching them first if it follows a remote."""
    with remotes.at_tip(workspace, project) as tip:
        return survey(workspace, tip)


def pending(workspace: Workspace, project: Project) -> frozenset[str]:
    """Return a hash for each change or problem that is not applied yet."""
    applied = applied_state(workspace, project)
    try:
        reading = read_files(workspace, project, applied)
    except OSError as error:
        return frozenset([str(error)])
    return pending_marks(plan(applied, reading.state), reading.problems)


def _with_script_edit(workspace: Workspace, project: Project, item: Item) -> Item:
    kind, path, before, after = item.change
    if kind is not Kind.SCRIPT or not after:
        return item
    old_text = script_texts.get(workspace.ledger, before) if before else ""
    new_text = text_of(project.folder / path, after)
    if new_text:
        mask = workspace.mask()
        new_text = mask(new_text)
    return item._replace(details=script_edit(old_text, new_text))


def _agent_hold(workspace: Workspace, project: Project, changes: list[Change], reading: Reading) -> Hold | None:
    """Return the recorded agent hold, or the one that an unfinished run would leave if it ended now."""
    # A guard turns into a hold in one transaction. Reading guards first means that one of the two is seen.
    guarded = guards.pending_before(workspace.ledger, project.key)
    for recorded in findings.holds(workspace.ledger, project.key):
        if recorded.kind is HoldKind.AGENT:
            return recorded
    if not guarded:
        return None
    marks = pending_marks(changes, reading.problems)
    for run_id, marks_before in guarded.items():
        hold = agent_hold(marks, marks_before, run_id)
        if hold:
            return hold
    return None
