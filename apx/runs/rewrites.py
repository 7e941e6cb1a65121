"""Telling a file that a `files` routine has rewritten, which is handled, from one that was replaced during its run.

The system does not say who wrote a file, so a change counts as the routine's own only if it happens twice in a row.
That handles one file twice, and loses none that was replaced.
"""

import contextlib
import os
import time

from apx.ledger import handled
from apx.ledger.steps import StepKind
from apx.notices.inbox import record_routine_alert
from apx.runs.context import RunContext
from apx.runs.results import PreResult
from apx.runs.sources import files, item_key

_BEHAVIOR_SCOPE = "file behavior"


async def record_rewrites(run: RunContext, pre: PreResult) -> None:
    """Mark as handled the files that changed during a successful run, if those of the last run changed too."""
    if not pre.new_items or not (run.spec.commands or run.spec.tools.write):
        return
    ledger, routine_key = run.workspace.ledger, run.routine.key
    # What is known of a routine no longer holds once its commands are edited.
    version = item_key(repr((run.spec.commands, run.routine.scripts.hashes)))
    changed_last_time, rewrites = f"{version} changed last time", f"{version} rewrites"
    before = set(handled.items(ledger, routine_key, _BEHAVIOR_SCOPE))
    changed = _changed_files(run, pre)
    behavior = before & {rewrites}
    own = {}
    if changed:
        behavior.add(changed_last_time)
    if changed and changed_last_time in before:
        behavior.add(rewrites)
        own = changed
        run.add_step(StepKind.NOTE, f"Rewritten by this run, and so not new: {', '.join(own)}")
    must_tell = rewrites in behavior - before and run.spec.alert

    def record() -> None:
        now = time.time()
        handled.forget_items(ledger, routine_key, [(_BEHAVIOR_SCOPE, each) for each in before - behavior])
        handled.add_items(ledger, routine_key, [(_BEHAVIOR_SCOPE, each) for each in behavior], now)
        handled.add_items(ledger, routine_key, [(files.SCOPE, key) for key in own.values()], now)
        if must_tell:
            record_routine_alert(run.workspace, run.routine, _describe(next(iter(own))), now)

    if own or behavior != before:
        await run.record(record)
    if must_tell:
        run.workspace.wake_daemon()


def _changed_files(run: RunContext, pre: PreResult) -> dict[str, str]:
    """Return the present key of each file that the run was given and that has changed since, by its path."""
    changed = {}
    for (_, key), path in zip(pre.new_items, pre.output.split("\n"), strict=False):
        with contextlib.suppress(OSError):
            key_now = files.file_key(os.path.normpath(path), os.stat(run.project.folder / path))
            if key_now != key:
                changed[path] = key_now
    return changed


def _describe(path: str) -> str:
    return (
        f"seems to rewrite its files: they changed during two runs in a row, as {path} did. Such a change will not "
        "count as a new file. If something else replaced it, `touch` it to have it handled."
    )
