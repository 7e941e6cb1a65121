"""Reading a run's transcript back into a case: its input, its date, and its calls with their results."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import pairwise
from typing import Any

from apx.agents.prompt import CHANGES_HEADING, DATA_HEADING, NO_CHANGES, OUTPUT_HEADING
from apx.agents.proposals import NOT_MADE
from apx.agents.run import MAX_STEP_BYTES
from apx.ledger import Ledger, replays, steps
from apx.ledger.runs import Outcome, RunRecord
from apx.ledger.steps import Step, StepKind
from apx.spec.cases import Case, CaseCall
from apx.system.clock import iso
from apx.trials.endings import Ending, Verdict, notice_text
from apx.trials.tools import describe_call

# A heading is on the line above its block. A block that stands for a placeholder has an empty line there.
_DATA_BLOCK = re.compile(r"^(?:(.+)\n)?<(data-[0-9a-f]{8})>\n((?s:.*?))\n</\2>$", re.MULTILINE)
_EXIT = re.compile(r"^The routine's command (?:ended with exit code (-?\d+)|timed out)", re.MULTILINE)
_OUTPUT_HEADINGS = ("", OUTPUT_HEADING)
_TIMEOUT_EXIT_CODE = 124
# A step that is this near the limit has lost its middle.
_CLIP_MARGIN = 1024


@dataclass(frozen=True)
class Recording:
    """A past run that called a model."""

    run: RunRecord
    ending: Ending
    not_useful: bool
    case: Case | None = None
    """The case is None if the transcript was pruned, or the prompt was too long to be kept whole."""
    instructions: str = ""
    prompt: str = ""
    input_title: str = ""
    """The `pre` command or the source that gave the input, if there was one."""


def read_recording(ledger: Ledger, run: RunRecord, zone: tzinfo) -> Recording:
    transcript = steps.steps_of(ledger, run.id)
    starts = [index for index, step in enumerate(transcript) if step.kind == StepKind.INSTRUCTIONS]
    # After `retries`, the last attempt is the one that counted.
    attempt = transcript[max(starts, default=len(transcript)) :]
    calls = tuple(_calls(attempt))
    ending, not_useful = _ending_of(run, calls), replays.is_not_useful(ledger, run.id)
    prompt = _last(attempt, StepKind.PROMPT)
    if prompt is None or len(prompt.text.encode()) > MAX_STEP_BYTES - _CLIP_MARGIN:
        return Recording(run, ending, not_useful)
    case = Case.model_construct(
        name=f"run {run.id}",
        expect="notice" if ending.verdict is Verdict.NOTICE and not not_useful else "quiet",
        at=iso(run.started, zone),
        last_success=iso(replays.last_success_before(ledger, run), zone),
        calls=calls,
        **_input(prompt.text, transcript),
    )
    pre = _last(transcript, StepKind.PRE)
    return Recording(run, ending, not_useful, case, attempt[0].text, prompt.text, pre.title if pre else "")


def _ending_of(run: RunRecord, calls: Sequence[CaseCall]) -> Ending:
    if run.outcome not in (Outcome.NOTIFIED, Outcome.RAN):
        return Ending(Verdict.FAILED, run.error or run.outcome, run.tokens)
    proposals = [describe_call(call.tool, call.arguments or {}) for call in calls if call.result == NOT_MADE]
    notice = notice_text(run.outcome, run.output, proposals)
    return Ending(Verdict.NOTICE if notice else Verdict.QUIET, notice, run.tokens)


def _input(prompt: str, transcript: Sequence[Step]) -> dict[str, Any]:
    """Find a run's input. The prompt is the best witness: a webhook's body and the agent's notes are only there."""
    blocks = [(heading, text) for heading, _, text in _DATA_BLOCK.findall(prompt)]
    given = {step.title: step.text for step in transcript if step.kind == StepKind.INPUT}
    changes = (given["changes"], NO_CHANGES) if "changes" in given else ()
    outputs = [text for heading, text in blocks if heading in _OUTPUT_HEADINGS and text not in changes]
    context = {heading: text for heading, text in blocks if heading not in (*_OUTPUT_HEADINGS, CHANGES_HEADING)}
    found: dict[str, Any] = {"data": context.pop(DATA_HEADING, None), "context": context, "pre_exit": 0}
    pre = _last(transcript, StepKind.PRE)
    if outputs and not (pre and changes):
        found["pre_output"] = outputs[0]
    elif pre:
        found["pre_output"] = f"\n{pre.text}".partition("\n[stderr]")[0].strip()
    else:
        found["pre_exit"] = None
    found |= given
    ending = _EXIT.search(_DATA_BLOCK.sub("", prompt))
    if ending:
        found["pre_exit"] = int(ending[1] or _TIMEOUT_EXIT_CODE)
    return found


def _calls(attempt: Sequence[Step]) -> Iterator[CaseCall]:
    calls_and_results = [step for step in attempt if step.kind in (StepKind.CALL, StepKind.RESULT, StepKind.REFUSED)]
    for call, result in pairwise(calls_and_results):
        if call.kind != StepKind.CALL or result.kind == StepKind.CALL:
            continue
        try:
            arguments = json.loads(call.text or "{}")
        except (ValueError, RecursionError):
            continue
        if isinstance(arguments, dict):
            fails = result.kind == StepKind.REFUSED
            yield CaseCall.model_construct(tool=call.title, arguments=arguments, result=result.text, fails=fails)


def _last(transcript: Sequence[Step], kind: StepKind) -> Step | None:
    return next((step for step in reversed(transcript) if step.kind == kind), None)
