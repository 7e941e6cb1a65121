"""What a change of schedule will cost."""

import json
from collections.abc import Sequence

from apx import schedule


def forecast(before: str | None, after: str | None, recent_tokens: Sequence[int]) -> str:
    """Like `168 → 2,016 runs a week`, from a routine's two specs. Empty when the pace stays the same."""
    paces = [_runs_a_week(spec) for spec in (before, after) if spec]
    if not any(paces) or paces[:1] == paces[1:]:
        return ""
    words = f"{' → '.join(map(_runs, paces))} {'run' if paces == [1] else 'runs'} a week"
    if any(recent_tokens):
        each = sum(recent_tokens) / len(recent_tokens)
        last = "run" if len(recent_tokens) == 1 else f"{len(recent_tokens)} runs"
        words += f"; about {' → '.join(_rough(pace * each) for pace in paces)} tokens, from its last {last}"
    return words


def _runs_a_week(spec: str) -> float:
    keys = json.loads(spec)
    return schedule.parse(keys.get("schedule", "manual")).runs_a_week() if keys.get("enabled", True) else 0


def _runs(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 else f"{float(f'{number:.2g}'):g}"


def _rough(number: float) -> str:
    number = float(f"{number:.2g}")
    size, suffix = next(((size, suffix) for size, suffix in ((1e6, "M"), (1e3, "k")) if number >= size), (1, ""))
    return f"{number / size:,g}{suffix}"
