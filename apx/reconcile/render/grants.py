"""Saying in a plan where `tools.write` gives less than it seems to."""

from collections.abc import Sequence
from pathlib import Path

from apx.reconcile.plan import ProjectState, ResourceKind
from apx.reconcile.render.changes import DescribedChange
from apx.spec.stored_routine import StoredRoutine
from apx.system.home import Home


def with_grant_notes(items: list[DescribedChange], folder: Path, state: ProjectState) -> list[DescribedChange]:
    """Add a note to each new or changed routine for each of its write grants that covers code."""
    grants = [_write_grants(item) for item in items]
    if not any(grants):
        return items
    from apx.agents.permissions import ReadPolicy, WritePolicy
    from apx.agents.permissions.applied import AppliedCommand
    from apx.spec.routine import Routine
    from apx.spec.servers import Server

    commands = [AppliedCommand(folder, Routine, routine.spec) for routine in state.routines.values()]
    commands += [AppliedCommand(folder, Server, server.spec) for server in state.servers.values()]
    policy = WritePolicy(ReadPolicy(Home.locate(), folder), (), commands)
    result = []
    for item, its_grants in zip(items, grants, strict=True):
        notes = [note for note in map(policy.describe_limit, its_grants) if note]
        result.append(item._replace(notes=[*item.notes, *notes]))
    return result


def _write_grants(item: DescribedChange) -> Sequence[str]:
    spec = item.change.after
    if item.change.kind is not ResourceKind.ROUTINE or not spec or '"write":' not in spec:
        return []
    return StoredRoutine(spec).tools.write
