"""The plan: the difference between two states of a project, as a plain value."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from apx.ledger.routines import DeclaredRoutine
from apx.ledger.servers import DeclaredServer


class Op(StrEnum):
    ADD = "add"
    CHANGE = "change"
    REMOVE = "remove"


class ResourceKind(StrEnum):
    ROUTINE = "routine"
    SCRIPT = "script"
    SERVER = "server"
    EXTENSION = "extension"


@dataclass(frozen=True)
class ProjectState:
    """Everything in a project that can execute, as its files or the ledger have it."""

    routines: Mapping[str, DeclaredRoutine] = field(default_factory=dict)
    servers: Mapping[str, DeclaredServer] = field(default_factory=dict)
    extensions: Mapping[str, str] = field(default_factory=dict)
    """Each extension's id maps to its fingerprint."""

    @property
    def scripts(self) -> set[tuple[str, str]]:
        """Each script's path and hash. A path comes twice if two things approved different versions of it."""
        approved = {routine.scripts for routine in self.routines.values()}
        approved |= {server.scripts for server in self.servers.values()}
        return {script for scripts in approved for script in scripts.hashes}


class Change(NamedTuple):
    kind: ResourceKind
    id: str
    before: str | None
    """This and `after` are canonical JSON for a routine or a server, and a hash for a script or an extension."""
    after: str | None

    @property
    def op(self) -> Op:
        if self.before is None:
            return Op.ADD
        if self.after is None:
            return Op.REMOVE
        return Op.CHANGE


def plan(before: ProjectState, after: ProjectState) -> list[Change]:
    """List the changes that turn one state into another: routines, then scripts, servers and extensions."""
    script_changes = {change.id: change for change in _script_changes(before, after)}
    return [
        *_differences(ResourceKind.ROUTINE, _specs(before.routines), _specs(after.routines)),
        *sorted(script_changes.values()),
        *_differences(ResourceKind.SERVER, _specs(before.servers), _specs(after.servers)),
        *_differences(ResourceKind.EXTENSION, before.extensions, after.extensions),
    ]


def _specs(declared: Mapping[str, DeclaredRoutine | DeclaredServer]) -> dict[str, str]:
    return {name: resource.spec for name, resource in declared.items()}


def _differences(kind: ResourceKind, before: Mapping[str, str], after: Mapping[str, str]) -> list[Change]:
    names = sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
    return [Change(kind, name, before.get(name), after.get(name)) for name in names]


def _script_changes(before: ProjectState, after: ProjectState) -> Iterator[Change]:
    """Yield changes to scripts. One that comes or goes with the command that names it is that command's change."""
    for olds, news in ((before.routines, after.routines), (before.servers, after.servers)):
        for name, old in olds.items():
            new = news.get(name)
            if new is None or new.scripts == old.scripts:
                continue
            for change in _differences(ResourceKind.SCRIPT, dict(old.scripts.hashes), dict(new.scripts.hashes)):
                # A newer apx may find a script in an unchanged command, which no other change would then show.
                if change.op is Op.CHANGE or new.scripts.paths == old.scripts.paths or new.spec == old.spec:
                    yield change
