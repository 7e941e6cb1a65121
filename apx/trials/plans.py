"""Replaying the routines that a plan changes."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from apx.ledger.projects import Project
from apx.reconcile.plan import ProjectState, ResourceKind
from apx.reconcile.render.changes import DescribedChange
from apx.reconcile.render.report import Report
from apx.spec.actions import ACTIONS
from apx.trials import candidates
from apx.trials.comparisons import Edit, Replay
from apx.trials.replay import replay
from apx.trials.summary import summary_lines
from apx.workspace import Workspace

_KEYS_THAT_SHAPE_ANSWERS = {"prompt", "agent", "model", "tools", "memory", "max_steps", "max_tokens", "timezone"}


async def replay_plan(
    workspace: Workspace,
    project: Project,
    report: Report,
    limit: int,
    model: str | None,
    progress: Callable[[str], None],
) -> tuple[Report, list[Replay]]:
    """Replay each changed routine that calls a model. Return the report with the summaries in it, and the replays."""
    edits = [
        replace(edit, after=edit.after.with_model(workspace, model))
        for edit in _edits(workspace, project, report.before, report.after)
        if model or _can_change_answers(edit)
    ]
    replays = await replay(workspace, edits, limit, progress)
    return replace(report, items=[_with_summaries(item, replays) for item in report.items]), replays


def _edits(workspace: Workspace, project: Project, before: ProjectState, after: ProjectState) -> Iterator[Edit]:
    for routine_id, new in sorted(after.routines.items()):
        old = before.routines.get(routine_id)
        if old and ACTIONS[new.action].uses_model and (old.spec, old.scripts) != (new.spec, new.scripts):
            yield Edit(*(candidates.from_declared(workspace, project, version) for version in (old, new)))


def _can_change_answers(edit: Edit) -> bool:
    assert edit.before
    old, new = (each.spec.model_dump(include=_KEYS_THAT_SHAPE_ANSWERS) for each in (edit.before, edit.after))
    return old != new or bool(edit.changed_input)


def _with_summaries(item: DescribedChange, replays: list[Replay]) -> DescribedChange:
    lines = []
    for each in replays:
        routine_id = each.edit.after.routine.id
        if item.change.kind is ResourceKind.ROUTINE and item.change.id == routine_id:
            lines += summary_lines(each)
        elif item.change.kind is ResourceKind.SCRIPT and item.change.id in each.edit.changed_input:
            lines += [f"{routine_id}: {line}" for line in summary_lines(each)]
    return item._replace(replay=lines)
