"""Printing plans, for `diff` and `apply`."""

from collections.abc import Iterator, Sequence
from itertools import chain

from apx.cli.output import Piece, Styled, echo, echo_err, echo_json, echo_lines
from apx.reconcile.holds import how_to_clear
from apx.reconcile.plan import Op
from apx.reconcile.render.changes import DescribedChange
from apx.reconcile.render.report import SIGNS, Report, summary

_COLOURS = {Op.ADD: "green", Op.CHANGE: "yellow", Op.REMOVE: "red"}


def echo_plans(reports: Sequence[Report], as_json: bool, *, done: bool = False) -> None:
    if as_json:
        echo_json(plans_as_json(reports))
        return
    for report in reports:
        if report.items or len(reports) == 1:
            echo(Styled(report.project, "bold"), f"  ({report.where})" if report.where else "")
            echo_lines(chain.from_iterable(map(_lines, report.items)))
        for hold in report.holds:
            advice = how_to_clear(hold, report.project)
            echo(Styled("Held", "yellow"), f" in {report.project}, because {hold.reason}. {advice}")
        for problem in report.problems:
            echo_err(f"{report.project}/{problem}" if len(reports) > 1 else str(problem))
    echo(summary(reports, done=done))


def _lines(item: DescribedChange) -> Iterator[list[Piece]]:
    change = item.change
    op = change.op
    title = f"{SIGNS[op]} {change.kind} {change.id}"
    heading: list[Piece] = [Styled(title, _COLOURS[op])]
    if item.headline:
        padding = " " * max(24 - len(title), 2)
        heading.append(padding + item.headline)
    yield heading
    # The forecast goes beside the first detail that affects when the routine runs.
    forecast = item.forecast
    for line in item.details:
        if forecast and line.startswith(("schedule:", "enabled:", "between:", "except:", "until:")):
            yield [f"    {line}", f"     ({forecast})"]
            forecast = ""
        else:
            yield [f"    {line}"]
    for line in item.replay:
        yield ["    ", Styled(line, "bold")]
    for note in item.notes:
        yield ["    ", Styled("note:", "cyan"), f" {note}"]


def plans_as_json(reports: Sequence[Report]) -> dict[str, object]:
    return {
        "changes": [
            {
                "op": item.change.op,
                "kind": item.change.kind,
                "project": report.project,
                "id": item.change.id,
                "summary": item.headline,
                "details": item.details,
                "forecast": item.forecast or None,
                "notes": item.notes,
            }
            for report in reports
            for item in report.items
        ],
        "problems": [
            {"project": report.project, "file": problem.file, "line": problem.line, "message": problem.message}
            for report in reports
            for problem in report.problems
        ],
        "held": [{"project": report.project, "reason": hold.reason} for report in reports for hold in report.holds],
    }
