"""Writing a new state, and what was found on the way to it, to the ledger."""

from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import groupby, islice
from typing import TYPE_CHECKING, NamedTuple

from apx.errors import Problem
from apx.ledger import Ledger, conditions, history, projects, routines, script_texts, servers
from apx.ledger.conditions import ConditionKind
from apx.ledger.holds import Hold, HoldKind, set_holds, set_problems
from apx.ledger.projects import Project
from apx.reconcile.diff import ProjectDiff
from apx.reconcile.holds import how_to_clear
from apx.reconcile.plan import ResourceKind
from apx.system import git
from apx.system.clock import DAY, MINUTE
from apx.system.scripts import text_of
from apx.system.secrets import Redactor
from apx.system.text import replace_surrogates
from apx.timetable.slots import plan_slots
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.reconcile.render.changes import DescribedChange

_INVALID_ALERT_DELAY = 10 * MINUTE
_STILL_IN_FORCE = "Its last good version, if it had one, stays in force."
_HOLD_ALERT_DELAYS = {HoldKind.GIT: DAY, HoldKind.AGENT: 0, HoldKind.REMOVAL: 0}


class Via(StrEnum):
    APPLY = "apply"
    COMMAND = "command"
    MCPS = "apx mcps"
    PANEL = "panel"
    WATCHER = "watcher"
    COMMIT = "commit"


class ChangeOrigin(NamedTuple):
    """Where a change came from."""

    via: Via
    revision: str | None
    dirty: bool
    author: str | None


def change_origin(project: Project, via: Via) -> ChangeOrigin:
    """Work out where a change came from. This asks git, so call it before taking the ledger's write lock."""
    if project.remote:
        revision, dirty = project.revision, False
    else:
        revision, dirty = git.revision_of(project.folder)
    if not revision or dirty:
        return ChangeOrigin(via, revision, dirty, None)
    author = git.git(project.folder, "log", "-1", "--format=%an", revision)
    return ChangeOrigin(via, revision, dirty, replace_surrogates(author))


def record_state(workspace: Workspace, diff: ProjectDiff, origin: ChangeOrigin, now: float) -> Project:
    """Make the ledger say what the files say, in one transaction."""
    ledger = workspace.ledger
    before, after = diff.applied, diff.loaded.state
    redact = workspace.redactor()
    entries = [_history_entry(item, diff.project, origin, redact, now) for item in diff.items]
    texts = {digest: text_of(diff.project.folder / path, digest) for path, digest in after.scripts - before.scripts}
    with ledger.transaction():
        script_texts.add(ledger, {digest: redact(text) for digest, text in texts.items() if text is not None})
        project = projects.save(ledger, replace(diff.project, revision=origin.revision))
        rewritten = (new for name, new in after.routines.items() if new != before.routines.get(name))
        routines.put(ledger, project.key, rewritten, now)
        routines.remove(ledger, project.key, before.routines.keys() - after.routines.keys())
        if after.servers != before.servers:
            _record_servers(ledger, project, diff)
        if after.extensions != before.extensions:
            _record_extensions(workspace, project, diff, shown=origin.via in (Via.APPLY, Via.PANEL))
        history.add(ledger, project.key, entries)
        plan_slots(workspace, now)
    return project


def _history_entry(
    item: "DescribedChange", project: Project, origin: ChangeOrigin, redact: Redactor, now: float
) -> history.HistoryEntry:
    change = item.change
    lines = [line for line in (item.headline, *item.details) if line]
    details = redact("\n".join(lines))
    return history.HistoryEntry(now, project.name, change.op, change.kind, change.id, details, *origin)


def _record_servers(ledger: Ledger, project: Project, diff: ProjectDiff) -> None:
    servers.replace(ledger, project.key, diff.loaded.state.servers.values())
    for change in diff.changes:
        if change.kind is ResourceKind.SERVER:
            # If the changed server still does not start, the owner is alerted again.
            conditions.clear(ledger, ConditionKind.SERVER, project.key, change.id)


def _record_extensions(workspace: Workspace, project: Project, diff: ProjectDiff, *, shown: bool) -> None:
    from apx.extensions import in_project

    for change in diff.changes:
        if change.kind is ResourceKind.EXTENSION and change.after:
            in_project.install(workspace, project, diff.loaded.packages[change.id], shown=shown)
        elif change.kind is ResourceKind.EXTENSION:
            in_project.remove(workspace, project, change.id)


def record_problems(ledger: Ledger, project: Project, problems: Sequence[Problem], now: float) -> None:
    """Record invalid files. A commit alerts at once; a file on disk alerts later, as it may be in mid-edit."""
    set_problems(ledger, project.key, problems)
    if project.remote:
        commit = f" at {(project.revision or '')[:7]}"
        alert_at = now
    else:
        commit = ""
        alert_at = now + _INVALID_ALERT_DELAY
    heading = f"{project.name}{commit} has an invalid file:"
    alerts = {}
    for file, file_problems in groupby(problems, lambda problem: problem.file):
        lines = [str(problem) for problem in islice(file_problems, 5)]
        alerts[file + commit] = "\n".join([heading, *lines, _STILL_IN_FORCE])
    conditions.replace(ledger, ConditionKind.INVALID, project.key, texts=alerts, alert_at=alert_at)


def record_holds(ledger: Ledger, project: Project, holds: Sequence[Hold], now: float) -> None:
    """Record a project's holds, and alert on each once it has lasted long enough for its kind."""
    set_holds(ledger, project.key, holds)
    by_kind = {hold.kind: hold for hold in holds}
    for kind, delay in _HOLD_ALERT_DELAYS.items():
        hold = by_kind.get(kind)
        if hold:
            text = f"{project.name}: changes are held, because {hold.reason}. {how_to_clear(hold, project.name)}"
            conditions.record(ledger, ConditionKind.HELD, project.key, kind, text=text, alert_at=now + delay)
        else:
            conditions.clear(ledger, ConditionKind.HELD, project.key, kind)
