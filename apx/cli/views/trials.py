"""Printing tries, replays and the results of cases."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from itertools import zip_longest

from apx.cli.output import Piece, Styled, echo, echo_err, echo_json, echo_lines
from apx.system.clock import format_time
from apx.system.output import clip
from apx.system.text import escape_controls, one_line, pluralize
from apx.trials.cases import CaseResult
from apx.trials.comparisons import Comparison, Replay, Status
from apx.trials.live import TryResult
from apx.trials.summary import LABELS

_MAX_WIDTH = 160
_MAX_ANSWER_BYTES = 4000
_MAX_REASON_LENGTH = 400
_COLOURS = {Status.SAME: "dim", Status.QUIET_NOW: "green", Status.SPEAKS_NOW: "blue"}


def echo_progress(text: str) -> None:
    echo_err(Styled(text, "dim"))


def echo_try(result: TryResult, as_json: bool) -> None:
    ending = result.ending
    if as_json:
        details = {"closed_gate": result.closed_gate, "not_made": result.not_made, "remarks": result.remarks}
        echo_json(vars(ending) | details)
        return
    echo_lines([Styled(note, "yellow")] for note in result.notes)
    echo(Styled(f"{result.headline}:", "bold"), "\n", textwrap.indent(ending.text or "SKIP", "    "))
    echo(f"This was a try, so nothing was sent or saved. It used {pluralize(ending.tokens, 'token')}.")


def echo_answers(replay: Replay, zone: tzinfo) -> None:
    """Print the old and new answer to each run that was asked again, side by side."""
    for comparison in replay.comparisons:
        if comparison.new:
            echo_lines(_comparison_lines(comparison, zone))


def echo_case_results(results: Sequence[CaseResult], as_json: bool) -> None:
    if as_json:
        echo_json([_case_as_json(result) for result in results])
        return
    for result in results:
        failures, times = result.failures, len(result.endings)
        mark = Styled("FAIL", "red") if failures else Styled("ok  ", "green")
        share = f"  (held {times - len(failures)} of {times} times)" if times > 1 else ""
        echo(mark, f" {result.routine_id}: {one_line(result.case.name, 200)}{share}")
        echo_lines([f"     {one_line(reason, _MAX_REASON_LENGTH)}"] for reason in dict.fromkeys(failures))
    failed = sum(1 for result in results if result.failures)
    tokens = sum(ending.tokens for result in results for ending in result.endings)
    echo(f"{len(results) - failed} passed, {failed} failed; {pluralize(tokens, 'token')}.")


def _case_as_json(result: CaseResult) -> dict[str, object]:
    return {
        "routine": result.routine_id,
        "name": result.case.name,
        "passed": not result.failures,
        "held": len(result.endings) - len(result.failures),
        "times": len(result.endings),
        "failures": result.failures,
        "answers": [vars(ending) for ending in result.endings],
    }


def _comparison_lines(comparison: Comparison, zone: tzinfo) -> Iterator[list[Piece]]:
    recording = comparison.recording
    label = Styled(LABELS[comparison.status], _COLOURS.get(comparison.status, "yellow"))
    title = Styled(f"{recording.run.routine}, run {recording.run.id}", "bold")
    mark = "  (marked not useful)" if recording.not_useful else ""
    yield [title, f"  {format_time(recording.run.started, zone)}{mark}  ", label]
    width = max(min(shutil.get_terminal_size().columns, _MAX_WIDTH) // 2 - 3, 20)
    old = f"old: {recording.ending}"
    if comparison.old_differed:
        old += f"\nagain: {comparison.old_differed}"
    new = f"new: {comparison.new}"
    if comparison.new_differed:
        new += f"\nagain: {comparison.new_differed}"
    for left, right in zip_longest(_wrap(old, width), _wrap(new, width), fillvalue=""):
        yield [f"  {left:{width}}", Styled(" │ ", "dim"), right]


def _wrap(text: str, width: int) -> list[str]:
    lines = escape_controls(clip(text, _MAX_ANSWER_BYTES)).split("\n")
    return [part for line in lines for part in textwrap.wrap(line, width)]
