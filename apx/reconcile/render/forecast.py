"""What a change of schedule will cost."""

from collections.abc import Sequence
from datetime import UTC, datetime

from apx import schedule
from apx.schedule.pace import runs_per_week
from apx.schedule.rules import parse_rules
from apx.spec.stored_routine import StoredRoutine
from apx.system.text import format_tokens


def forecast(before: str | None, after: str | None, recent_tokens: Sequence[int]) -> str:
    """Compare two specs of a routine, like `168 → 2,016 runs a week`. The result is empty if the rate is the same."""
    specs = [StoredRoutine(spec) for spec in (before, after) if spec]
    rates = [weekly_runs(spec) if spec.enabled else 0 for spec in specs]
    if not any(rates) or rates[:1] == rates[1:]:
        return ""
    noun = "run" if rates == [1] else "runs"
    text = f"{' → '.join(map(_format_runs, rates))} {noun} a week"
    if any(recent_tokens):
        average = sum(recent_tokens) / len(recent_tokens)
        tokens = " → ".join(format_tokens(rate * average) for rate in rates)
        last = "run" if len(recent_tokens) == 1 else f"{len(recent_tokens)} runs"
        text += f"; about {tokens} tokens, from its last {last}"
    return text


def weekly_runs(spec: StoredRoutine) -> float:
    """Return how often a routine runs in a week, while it is on."""
    return runs_per_week(schedule.parse(spec.schedule), parse_rules(spec.rules), datetime.now(UTC).date())


def _format_runs(number: float) -> str:
    if number >= 10:
        return f"{number:,.0f}"
    rounded = float(f"{number:.2g}")
    return f"{rounded:g}"
