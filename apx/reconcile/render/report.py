"""A plan made ready to read, for the terminal, a pull request or the panel."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from apx.errors import Problem
from apx.ledger import runs
from apx.ledger.holds import Hold
from apx.reconcile.diff import ProjectDiff
from apx.reconcile.plan import Op, ProjectState, ResourceKind
from apx.reconcile.render.changes import DescribedChange
from apx.reconcile.render.forecast import forecast
from apx.reconcile.render.grants import with_grant_notes
from apx.system.clock import format_time
from apx.workspace import Workspace

SIGNS = {Op.ADD: "+", Op.CHANGE: "~", Op.REMOVE: "-"}


@dataclass(frozen=True)
class Report:
    project: str
    where: str
    """The position in git, like `main at 3e1f9a2`. It is empty outside a repository."""
    items: list[DescribedChange]
    problems: list[Problem]
    holds: list[Hold]
    before: ProjectState = field(default_factory=ProjectState)
    after: ProjectState = field(default_factory=ProjectState)


def with_forecasts(
    items: Iterable[DescribedChange], recent_tokens: Callable[[str], Sequence[int]]
) -> list[DescribedChange]:
    """Add a forecast of runs and tokens to each changed routine."""
    result = []
    for item in items:
        change = item.change
        if change.kind is ResourceKind.ROUTINE and change.op is Op.CHANGE:
            cost = forecast(change.before, change.after, recent_tokens(change.id))
            result.append(item._replace(forecast=cost))
        else:
            result.append(item)
    return result


def build_report(workspace: Workspace, diff: ProjectDiff, now: float) -> Report:
    project = diff.project
    items = with_forecasts(
        diff.items, lambda name: runs.recent_tokens(workspace.ledger, project.key, name, runs.MAX_RECENT_RUNS)
    )
    return Report(
        project.name,
        _describe_position(diff),
        _annotate_for_machine(workspace, diff, with_grant_notes(items, project.folder, diff.loaded.state), now),
        diff.loaded.problems,
        diff.holds,
        diff.applied,
        diff.loaded.state,
    )


def without_credentials(report: Report) -> Report:
    """Mask the credentials that are typed into files, for a plan that goes to a pull request or a CI log."""
    from apx.system.typed_credentials import mask_for_review

    items = [item._replace(details=list(map(mask_for_review, item.details))) for item in report.items]
    problems = [problem._replace(message=mask_for_review(problem.message)) for problem in report.problems]
    return replace(report, items=items, problems=problems)


def summary(reports: Iterable[Report], *, done: bool = False) -> str:
    counts = Counter(item.change.op for report in reports for item in report.items)
    if not counts:
        return "No changes."
    labels = ("added", "changed", "removed") if done else ("to add", "to change", "to remove")
    return ", ".join(f"{counts[op]:,} {label}" for op, label in zip(Op, labels, strict=True)) + "."


def _describe_position(diff: ProjectDiff) -> str:
    checkout = diff.checkout
    if checkout is None:
        return ""
    local_branch = checkout.branch or "detached"
    branch = diff.project.branch if diff.project.remote else local_branch
    if checkout.revision:
        return f"{branch} at {checkout.revision[:7]}"
    return branch or ""


def _annotate_for_machine(
    workspace: Workspace, diff: ProjectDiff, items: list[DescribedChange], now: float
) -> list[DescribedChange]:
    """Add first slots and warnings for this machine, and redact secrets from the details."""
    if not items:
        return []
    from apx.reconcile.lint import RoutineLinter
    from apx.spec.stored_routine import StoredRoutine

    linter = RoutineLinter(workspace, diff.project, now)
    redact = workspace.redactor()
    zone = workspace.config_summary.zone

    def annotate(item: DescribedChange) -> DescribedChange:
        headline, warnings = item.headline, []
        if item.change.kind is ResourceKind.ROUTINE and item.change.after:
            spec = StoredRoutine(item.change.after)
            warnings = linter.lint(spec)
            if item.change.op is Op.ADD:
                slot = linter.first_slot(spec)
                if slot:
                    headline += f", next {format_time(slot, zone)}"
        details = list(map(redact, item.details))
        notes = [*warnings, *map(redact, item.notes)]
        return DescribedChange(item.change, headline, details, item.forecast, notes, item.replay)

    return list(map(annotate, items))
