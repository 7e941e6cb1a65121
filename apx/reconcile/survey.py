"""One look at a project: its files against the ledger, and what stands in the way of applying them."""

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
    project: Project
    checkout: Checkout | None
    applied: State
    reading: Reading
    items: list[Item]
    holds: list[Hold]

    @classmethod
    def between(cls, project: Project, before: State, after: State) -> Self:
        """For a change that apx itself makes, and so does not find by reading the folder."""
        reading = Reading(after, [])
        return cls(project, None, before, reading, in_words(plan(before, after), reading), [])

    @property
    def token(self) -> str:
        """Equal for equal plans, so that what was reviewed can be told from what came after."""
        return hashlib.sha256(ascii((self.changes, sorted(self.reading.state.scripts))).encode()).hexdigest()

    @property
    def changes(self) -> list[Change]:
        return [item.change for item in self.items]

    def hold(self, kind: HoldKind) -> Hold | None:
        return next((hold for hold in self.holds if hold.kind is kind), None)


def reconciling(workspace: Workspace) -> AbstractContextManager[None]:
    """Held from a survey until its result is recorded, so that nothing is applied from a stale look."""
    return turn(workspace.home.state / "reconcile.lock")


def applied_state(workspace: Workspace, project: Project) -> State:
    ledger = workspace.ledger
    fingerprints = {extension.id: extension.applied for extension in extensions.of_project(ledger, project.key)}
    return State(routines.declared(ledger, project.key), servers.of_project(ledger, project.key), fingerprints)


def read_files(workspace: Workspace, project: Project, applied: State) -> Reading:
    """A problem may quote the value that is wrong, and that may be a secret's."""
    reading = read_project(project.folder, applied)
    mask = Mask(workspace.secrets.values() if reading.problems else ())
    return replace(reading, problems=sorted({each._replace(message=mask(each.message)) for each in reading.problems}))


def survey(workspace: Workspace, project: Project) -> Survey:
    """It changes nothing."""
    applied = applied_state(workspace, project)
    before = git.look(project.folder)
    reading = read_files(workspace, project, applied)
    after = git.look(project.folder)
    changes = plan(applied, reading.state)
    holds = [removal_hold(applied, changes, not project.remote and not (project.folder / ".apc").is_dir())]
    if not project.remote:
        holds += git_hold(project, before, after), _agent_hold(workspace, project, changes, reading)
    if project.manual and changes:
        holds.append(Hold(HoldKind.MANUAL, "the project changes only on `apx apply`"))
    items = [_with_script_edit(workspace, project, item) for item in in_words(changes, reading)]
    return Survey(project, after, applied, reading, items, [hold for hold in holds if hold])


def survey_latest(workspace: Workspace, project: Project) -> Survey:
    """A followed project is fetched first."""
    with remotes.at_tip(workspace, project) as tip:
        return survey(workspace, tip)


def pending(workspace: Workspace, project: Project) -> frozenset[str]:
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
    old, new = script_texts.get(workspace.ledger, before) if before else "", text_of(project.folder / path, after)
    return item._replace(details=script_edit(old, new and workspace.mask()(new)))


def _agent_hold(workspace: Workspace, project: Project, changes: list[Change], reading: Reading) -> Hold | None:
    """One that is on record, or one that a run still going, or not yet recovered, would leave if it ended now."""
    # A guard turns into a hold in one transaction. Reading guards first means that one of the two is seen.
    guarded = guards.pending_before(workspace.ledger, project.key)
    recorded = [hold for hold in findings.holds(workspace.ledger, project.key) if hold.kind is HoldKind.AGENT]
    marks = pending_marks(changes, reading.problems) if guarded else frozenset()
    return next(filter(None, (*recorded, *(agent_hold(marks, before, run) for run, before in guarded.items()))), None)
