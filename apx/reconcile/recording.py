"""Writing a new state, and what was found on the way to it, to the ledger."""

from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import groupby, islice
from typing import NamedTuple

from apx.errors import Problem
from apx.ledger import Ledger, conditions, findings, history, projects, routines, script_texts, servers
from apx.ledger.findings import Hold, HoldKind
from apx.ledger.projects import Project
from apx.reconcile.holds import way_out
from apx.reconcile.plan import Kind
from apx.reconcile.survey import Survey
from apx.reconcile.timetable import plan_slots
from apx.reconcile.wording import Item
from apx.system import git
from apx.system.clock import DAY, MINUTE
from apx.system.scripts import text_of
from apx.system.secrets import Mask
from apx.workspace import Workspace

_INVALID_FOR = 10 * MINUTE
_STILL_IN_FORCE = "Its last good version, if it had one, stays in force."
_HELD_FOR = {HoldKind.GIT: DAY, HoldKind.AGENT: 0, HoldKind.REMOVAL: 0}


class Via(StrEnum):
    APPLY = "apply"
    COMMAND = "command"
    PANEL = "panel"
    WATCHER = "watcher"
    COMMIT = "commit"


class Source(NamedTuple):
    """Where a change came from."""

    via: str
    revision: str | None
    dirty: bool
    author: str | None


def source_of(project: Project, via: str) -> Source:
    """It asks git, so call it before taking the ledger's write lock."""
    revision, dirty = (project.revision, False) if project.remote else git.revision_of(project.folder)
    author = git.git(project.folder, "log", "-1", "--format=%an", revision) if revision and not dirty else None
    return Source(via, revision, dirty, author and author.encode(errors="replace").decode())


def record_state(workspace: Workspace, found: Survey, source: Source, now: float) -> Project:
    """Make the ledger say what the files say, in one transaction."""
    ledger, before, after, mask = workspace.ledger, found.applied, found.reading.state, workspace.mask()
    entries = [_entry(item, found.project, source, mask, now) for item in found.items]
    texts = {digest: text_of(found.project.folder / path, digest) for path, digest in after.scripts - before.scripts}
    with ledger.transaction():
        script_texts.add(ledger, {digest: mask(text) for digest, text in texts.items() if text is not None})
        project = projects.save(ledger, replace(found.project, revision=source.revision))
        rewritten = (new for name, new in after.routines.items() if new != before.routines.get(name))
        routines.put(ledger, project.key, rewritten, now)
        routines.remove(ledger, project.key, before.routines.keys() - after.routines.keys())
        if after.servers != before.servers:
            _record_servers(ledger, project, found)
        if after.extensions != before.extensions:
            _record_extensions(workspace, project, found, shown=source.via in (Via.APPLY, Via.PANEL))
        history.add(ledger, project.key, entries)
        plan_slots(workspace, now)
    return project


def _entry(item: Item, project: Project, source: Source, mask: Mask, now: float) -> history.Entry:
    change, details = item.change, mask("\n".join(filter(None, (item.headline, *item.details))))
    return history.Entry(now, project.name, change.op, change.kind, change.id, details, *source)


def _record_servers(ledger: Ledger, project: Project, found: Survey) -> None:
    servers.replace(ledger, project.key, found.reading.state.servers.values())
    for change in found.changes:
        if change.kind is Kind.SERVER:
            # If it still does not start, that is news again.
            conditions.clear(ledger, f"server:{project.key}:{change.id}")


def _record_extensions(workspace: Workspace, project: Project, found: Survey, *, shown: bool) -> None:
    from apx.extensions import declared

    for change in found.changes:
        if change.kind is Kind.EXTENSION and change.after:
            declared.install(workspace, project, found.reading.packages[change.id], shown=shown)
        elif change.kind is Kind.EXTENSION:
            declared.remove(workspace, project, change.id)


def record_problems(ledger: Ledger, project: Project, problems: Sequence[Problem], now: float) -> None:
    """A commit is finished work, so an invalid one alerts at once. A file on disk may be in the middle of an edit."""
    findings.set_problems(ledger, project.key, problems)
    commit = f" at {(project.revision or '')[:7]}" if project.remote else ""
    heading = f"{project.name}{commit} has an invalid file:"
    alerts = {
        file + commit: "\n".join([heading, *map(str, islice(found, 5)), _STILL_IN_FORCE])
        for file, found in groupby(problems, lambda problem: problem.file)
    }
    conditions.replace(ledger, f"invalid:{project.key}:", alerts, now + (0 if project.remote else _INVALID_FOR))


def record_holds(ledger: Ledger, project: Project, holds: Sequence[Hold], now: float) -> None:
    findings.set_holds(ledger, project.key, holds)
    reasons = {hold.kind: hold for hold in holds}
    for kind, patience in _HELD_FOR.items():
        if hold := reasons.get(kind):
            text = f"{project.name}: changes are held, because {hold.reason}. {way_out(hold)}"
            conditions.note(ledger, f"held:{project.key}:{kind}", text, now + patience)
        else:
            conditions.clear(ledger, f"held:{project.key}:{kind}")
