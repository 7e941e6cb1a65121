"""How a trial ended."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from apx.ledger.runs import Outcome
from apx.runs.context import RunContext
from apx.runs.results import Result
from apx.system.text import replace_surrogates


class Verdict(StrEnum):
    NOTICE = "notice"
    QUIET = "quiet"
    FAILED = "failed"
    UNRECORDED_CALL = "unrecorded_call"


@dataclass(frozen=True)
class Ending:
    verdict: Verdict
    text: str = ""
    """The notice, the reason for the failure, or the call that has no recorded result."""
    tokens: int = 0

    @property
    def is_known(self) -> bool:
        return self.verdict in (Verdict.NOTICE, Verdict.QUIET)

    def __str__(self) -> str:
        match self.verdict:
            case Verdict.QUIET:
                return self.text or "SKIP"
            case Verdict.FAILED:
                return f"Failed: {self.text}"
            case Verdict.UNRECORDED_CALL:
                return f"No result is recorded for its call: {self.text}"
        return self.text


def ending_from(run: RunContext, result: Result, proposals: Sequence[str]) -> Ending:
    if result.error:
        return new_ending(run, Verdict.FAILED, result.error)
    notice = notice_text(result.outcome, result.output, proposals)
    if notice:
        return new_ending(run, Verdict.NOTICE, notice)
    return new_ending(run, Verdict.QUIET, result.output if result.outcome is Outcome.SKIPPED else "")


def notice_text(outcome: str, output: str, proposals: Sequence[str]) -> str:
    """Return all that a run has for the owner. A call that it proposes reaches them even if it answers SKIP."""
    lines = [f"Proposes: {call}" for call in dict.fromkeys(proposals)]
    if outcome == Outcome.NOTIFIED:
        lines.insert(0, output)
    return "\n".join(lines)


def new_ending(run: RunContext, verdict: Verdict, text: str) -> Ending:
    return Ending(verdict, replace_surrogates(run.redact(text)), run.tokens)
