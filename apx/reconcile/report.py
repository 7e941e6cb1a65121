"""A plan made ready to read, for the terminal, a pull request or the panel."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from apx.errors import Problem
from apx.ledger import routines, runs
from apx.ledger.findings import Hold
from apx.reconcile.forecast import forecast
from apx.reconcile.plan import Kind, Op
from apx.reconcile.survey import Survey
from apx.reconcile.wording import Item
from apx.system.clock import friendly
from apx.workspace import Workspace

SIGNS = {Op.ADD: "+", Op.CHANGE: "~", Op.REMOVE: "-"}


@dataclass(frozen=True)
class Report:
    project: str
    where: str
    """Like `main at 3e1f9a2`; empty outside git."""
    items: list[Item]
    problems: list[Problem]
    holds: list[Hold]


def with_forecasts(items: Iterable[Item], recent_tokens: Callable[[str], Sequence[int]]) -> list[Item]:
    return [
        item._replace(forecast=forecast(change.before, change.after, recent_tokens(change.id)))
        if (change := item.change).kind is Kind.ROUTINE and change.op is Op.CHANGE
        else item
        for item in items
    ]


def report(workspace: Workspace, survey: Survey, now: float) -> Report:
    project, checkout = survey.project, survey.checkout
    items = with_forecasts(
        survey.items, lambda name: runs.recent_tokens(workspace.ledger, project.key, name, routines.BARS)
    )
    where = (project.branch if project.remote else checkout.branch or "detached") if checkout else ""
    if checkout and checkout.revision:
        where = f"{where} at {checkout.revision[:7]}"
    return Report(
        project.name,
        where or "",
        _on_this_machine(workspace, survey, items, now),
        survey.reading.problems,
        survey.holds,
    )


def summary(reports: Iterable[Report], *, done: bool = False) -> str:
    counts = Counter(item.change.op for report in reports for item in report.items)
    if not counts:
        return "No changes."
    words = ("added", "changed", "removed") if done else ("to add", "to change", "to remove")
    return ", ".join(f"{counts[op]:,} {word}" for op, word in zip(Op, words, strict=True)) + "."


def _on_this_machine(workspace: Workspace, survey: Survey, items: list[Item], now: float) -> list[Item]:
    if not items:
        return []
    from apx.reconcile.notes import Notes
    from apx.spec.routine import Routine

    notes, mask, zone = Notes(workspace, survey.project, now), workspace.mask(), workspace.config.zone

    def annotated(item: Item) -> Item:
        headline, found = item.headline, []
        if item.change.kind is Kind.ROUTINE and item.change.after:
            spec = Routine.model_validate_json(item.change.after)
            found = notes.on(spec)
            if item.change.op is Op.ADD and (slot := notes.first_slot(spec)):
                headline += f", next {friendly(slot, zone)}"
        return item._replace(headline=headline, details=list(map(mask, item.details)), notes=found)

    return list(map(annotated, items))
