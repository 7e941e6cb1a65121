"""A plan as a comment for a pull request. All that comes from files stays inside a code fence."""

import re
from collections.abc import Iterator, Sequence

from apx.reconcile.plan import Op, ResourceKind
from apx.reconcile.render.forecast import forecast
from apx.reconcile.render.report import SIGNS, Report, summary, without_credentials


def as_markdown(reports: Sequence[Report]) -> str:
    parts = [f"### apx: {summary(reports)}"]
    for report in reports:
        if report.items or report.problems or report.holds:
            body = "\n".join(_lines(without_credentials(report)))
            longest_backticks = max(map(len, re.findall("`+", body)), default=0)
            fence = "`" * max(3, longest_backticks + 1)
            parts.append(f"{fence}diff\n{body}\n{fence}")
    return "\n\n".join(parts)


def _lines(report: Report) -> Iterator[str]:
    if report.where:
        yield f"@@ {report.project} ({report.where}) @@"
    else:
        yield f"@@ {report.project} @@"
    for item in report.items:
        change, cost = item.change, item.forecast
        if change.kind is ResourceKind.ROUTINE and change.op is not Op.CHANGE:
            cost = forecast(change.before, change.after, ())
        yield f"{SIGNS[change.op]} {change.kind} {change.id}  {item.headline}".rstrip()
        yield from (f"    {line}" for line in item.details)
        if cost:
            yield f"    ({cost})"
        yield from (f"    {line}" for line in item.replay)
        yield from (f"    note: {note}" for note in item.notes)
    yield from (f"! {problem}" for problem in report.problems)
    yield from (f"! held: {hold.reason}" for hold in report.holds)
