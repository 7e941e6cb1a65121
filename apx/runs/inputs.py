"""A run's input: what `pre`, a source or a webhook gives, narrowed to what is new or has changed."""

import hashlib
import time
from dataclasses import replace

from apx.errors import ApxError
from apx.ledger import handled
from apx.ledger.steps import StepKind
from apx.runs import gate
from apx.runs.changes import add_changes
from apx.runs.context import RunContext
from apx.runs.new_items import find_new, keep_new, lines_of
from apx.runs.results import PreResult
from apx.runs.sources import Reading, read_source
from apx.spec.actions import ACTIONS
from apx.spec.routine import Routine
from apx.system.output import MAX_OUTPUT_BYTES, clip
from apx.system.process import CommandResult
from apx.system.text import pluralize
from apx.system.threads import in_thread

MAX_WHOLE_OUTPUT_BYTES = 5 * 2**20
_TOO_LONG = f"The output is too long to compare with the last: the limit is {MAX_WHOLE_OUTPUT_BYTES // 2**20} MiB."


def stdout_limit(spec: Routine) -> int:
    """Return how much of the output has to be kept."""
    if spec.call == "new" or _tracks_changes(spec):
        return MAX_WHOLE_OUTPUT_BYTES
    return MAX_OUTPUT_BYTES


async def from_command(run: RunContext, finished: CommandResult) -> PreResult:
    """Return the input that a finished `pre` gives, or a webhook's body in its place."""
    stdout = finished.stdout
    pre = gate.read_pre(replace(finished, stdout=stdout.narrowed(MAX_OUTPUT_BYTES)), run.spec.call, run.redact)
    if pre.broken or stdout_limit(run.spec) == MAX_OUTPUT_BYTES:
        return pre
    if not stdout.is_whole:
        return replace(pre, broken=_TOO_LONG)
    if pre.complaint and run.spec.call == "new":
        # A script that failed in silence must not make every line new again when it next works.
        return pre
    return await _narrow(run, pre, Reading(text=stdout.text().strip()))


async def from_source(run: RunContext, source: str) -> PreResult:
    try:
        reading = await read_source(source, run)
    except ApxError as error:
        run.add_step(StepKind.PRE, str(error), run.spec.input_title)
        raise
    if reading.postponed:
        return PreResult(postponed=reading.postponed)
    items = [item for each in reading.lists for item in each.items]
    whole = reading.text
    if whole is None:
        whole = reading.separator.join(item.text for item in items)
    digest = hashlib.sha256(whole.encode()).hexdigest()
    pre = PreResult(clip(whole), printed=bool(whole), digest=digest, problem=reading.problem)
    pre = await _narrow(run, pre, reading, whole)
    shown = pre.output
    if run.spec.call == "new" and reading.text is None:
        shown = f"{pluralize(len(items), 'item')}, {len(pre.new_items) + pre.later_items:,} new."
    run.add_step(StepKind.PRE, shown, run.spec.input_title)
    return pre


def record_input(run: RunContext, pre: PreResult) -> None:
    """Put in the transcript what the action is given, where that is not simply what `pre` printed."""
    if run.spec.call == "new":
        run.add_step(StepKind.INPUT, pre.output, "pre_output")
    if pre.changes is not None:
        run.add_step(StepKind.INPUT, pre.changes, "changes")
    if pre.later_items:
        run.add_step(StepKind.NOTE, f"That leaves {pluralize(pre.later_items, 'new item')} for the next run.")


def _tracks_changes(spec: Routine) -> bool:
    return spec.uses_changes or (spec.call == "changed" and ACTIONS[spec.action].uses_model)


async def _narrow(run: RunContext, pre: PreResult, reading: Reading, whole: str | None = None) -> PreResult:
    spec, text = run.spec, reading.text
    whole = whole or text or ""
    if spec.call == "new":
        if text is not None:
            reading = replace(reading, lists=[await in_thread(lambda: lines_of(text))])
        pre = await keep_new(run, pre, reading)
    elif reading.lists:
        await _mark_all(run, reading)
    if not _tracks_changes(spec):
        return pre
    if pre.problem:
        # What could not be read would look as if it had been removed.
        return replace(pre, broken=pre.problem)
    if spec.uses_changes:
        return await add_changes(run, pre, whole)
    # An agent gets only the head and the tail of a long output, so it is also shown what changed.
    is_clipped = len(whole.encode()) > MAX_OUTPUT_BYTES
    if not is_clipped and pre.digest != run.routine.handled:
        return replace(pre, seen=whole)
    pre = await add_changes(run, pre, whole)
    if pre.is_first_look:
        return replace(pre, changes=None)
    return pre


async def _mark_all(run: RunContext, reading: Reading) -> None:
    """Mark every item at once, for a routine that is given them all each time. A file then starts it only once."""
    keys = [(scope, item.key) for scope, item in await find_new(run, reading.lists)]
    if keys:
        await run.record(lambda: handled.add_items(run.workspace.ledger, run.routine.key, keys, time.time()))
