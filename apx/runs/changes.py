"""`{{changes}}`: how the output differs from the one that the routine last handled."""

from dataclasses import replace

from apx.ledger import handled
from apx.runs.context import RunContext
from apx.runs.results import PreResult
from apx.system.output import MAX_OUTPUT_BYTES, clip
from apx.system.threads import in_thread

_FIRST_LOOK = "(This is the first look, so there is nothing to compare it with.)"


async def add_changes(run: RunContext, pre: PreResult, whole: str) -> PreResult:
    """Add the changes that fit in one run, and the text that the routine will have handled once it has seen them."""
    ledger, routine_key = run.workspace.ledger, run.routine.key
    if run.spec.call == "changed" and pre.digest == run.routine.handled:
        if not handled.has_output(ledger, routine_key):
            await run.record(lambda: handled.put_output(ledger, routine_key, whole))
        return replace(pre, changes="")
    old = handled.output(ledger, routine_key)
    if old is None:
        return replace(pre, changes=f"{_FIRST_LOOK}\n{clip(whole)}", seen=whole, is_first_look=True)
    if old == whole:
        return replace(pre, changes="")
    changes, partly_updated = await in_thread(lambda: _diff(old, whole))
    if partly_updated is None:
        return replace(pre, changes=changes, seen=whole)
    # No output has this digest, so the gate opens again for the rest.
    return replace(pre, changes=changes, seen=partly_updated, digest=f"part of {pre.digest}")


def _diff(old: str, new: str) -> tuple[str, str | None]:
    from apx.parsers.client import parse

    before = old.encode()
    changes, partly_updated = parse("diff", before + new.encode(), old_size=len(before), limit=MAX_OUTPUT_BYTES)
    return changes, partly_updated
