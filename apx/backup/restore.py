"""Restoring a backup. It is unpacked, checked and adjusted beside the home's files, and only then takes their place."""

import contextlib
import math
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from apx.backup import archive
from apx.errors import ApxError, LedgerError
from apx.ledger import restored, routines, runs
from apx.ledger.notices import Kind
from apx.ledger.runs import Origin
from apx.notices import inbox
from apx.scheduler.claims import split_due_and_missed
from apx.system import liveness
from apx.system.clock import format_time
from apx.system.files import file_lock
from apx.system.home import Home
from apx.timetable.slots import move_past, slots_of
from apx.workspace import Workspace

BEFORE_RESTORE = "before-restore"


class RestoreResult(NamedTuple):
    made: float
    """When the backup was made."""
    replaced: Path | None
    """Where the home's earlier files are kept, if it had any."""


def restore_backup(home: Home, file: Path) -> RestoreResult:
    _require_stopped(home)
    staging = Home(home.root / ".restoring")
    with contextlib.ExitStack() as cleanup:
        if not home.root.exists():
            home.root.mkdir(parents=True)
            cleanup.callback(_remove_if_empty, home.root)
        # Two restores take turns, and what a killed one unpacked is cleared away.
        lock = home.root / ".restoring.lock"
        cleanup.enter_context(file_lock(lock))
        cleanup.callback(lock.unlink, missing_ok=True)
        shutil.rmtree(staging.root, ignore_errors=True)
        staging.root.mkdir(mode=0o700)
        cleanup.callback(shutil.rmtree, staging.root)
        manifest = archive.extract(file, staging.root)
        _prepare(staging, file, manifest.made, restored.unsent_notices(home.ledger_file, manifest.made))
        _require_stopped(home)
        return RestoreResult(manifest.made, _swap_in(staging, home))


def repeat_nothing(workspace: Workspace, now: float) -> None:
    """Adjust a restored ledger, which cannot know what happened after the backup. Whatever was waiting may be done."""
    ledger = workspace.ledger
    restored.end_runs(ledger, now)
    restored.miss_requests(ledger, now)
    restored.mark_notices_as_repeats(ledger)
    restored.mark_reminders_as_repeats(ledger, now)
    restored.lapse_buttons(ledger)
    restored.drop_plugin_events(ledger)
    restored.forget_when_chats_were_read(ledger)
    _miss_due_slots(workspace, now)


def _miss_due_slots(workspace: Workspace, now: float) -> None:
    ledger, config = workspace.ledger, workspace.config
    for routine in routines.list_all(ledger):
        if routine.next_slot is not None and routine.next_slot <= now:
            _, missed = split_due_and_missed(slots_of(routine, config), routine.next_slot, now, math.inf)
            runs.record_missed(ledger, routine.key, missed, Origin.SCHEDULE, now)
            move_past(workspace, routine, missed[-1], now)


def _prepare(staging: Home, file: Path, made: float, unsent: list[restored.UnsentNotice]) -> None:
    if not staging.ledger_file.is_file() or not staging.ledger_file.stat().st_size:
        raise ApxError(f"{file} is damaged: it has no ledger.")
    staging.state.chmod(0o700)
    with contextlib.closing(Workspace(staging)) as workspace:
        try:
            problems = workspace.ledger.integrity_problems()
        except LedgerError as error:
            raise ApxError(f"The ledger in {file} cannot be used. {str(error).splitlines()[0]}") from None
        if problems:
            raise ApxError(f"The ledger in {file} is damaged ({problems[0]}).")
        workspace.tolerate_broken_config()
        with workspace.ledger.transaction():
            repeat_nothing(workspace, time.time())
            _withdraw_later_alerts(workspace, made, time.time())
            _carry_over(workspace, unsent, time.time())


def _carry_over(workspace: Workspace, unsent: list[restored.UnsentNotice], now: float) -> None:
    """Record the notices that were waiting in the replaced ledger, since no run will make them again."""
    keys = {(routine.project, routine.id): routine.key for routine in routines.list_all(workspace.ledger)}
    for notice in unsent:
        routine_key = keys.get((notice.project or "", notice.routine_id or ""))
        draft = inbox.NewNotice(
            notice.text, Kind(notice.kind), routine_key, channel=notice.channel, markdown=bool(notice.markdown)
        )
        inbox.record(workspace, draft, now)


def _withdraw_later_alerts(workspace: Workspace, made: float, now: float) -> None:
    """Say that alerts since the backup no longer stand: this ledger does not know of them, so cannot correct them."""
    restored.forget_alerts(workspace.ledger)
    text = (
        f"apx was restored to how it was on {format_time(made, workspace.config.zone)}. "
        "Its alerts since then may be out of date. A routine that still fails will alert again."
    )
    inbox.record_alert(workspace, text, now)


def _swap_in(staging: Home, home: Home) -> Path | None:
    """Swap the home's files for the staged ones. After a kill, nothing opens the home until this has been redone."""
    earlier = home.replaced
    earlier.mkdir(mode=0o700, exist_ok=True)
    for name in reversed(archive.TOP_NAMES):
        if not os.path.lexists(home.root / name):
            continue
        target = earlier / name
        if os.path.lexists(target):
            target = Path(tempfile.mkdtemp(prefix="unfinished-", dir=earlier)) / name
        (home.root / name).rename(target)
    os.sync()
    for name in archive.TOP_NAMES:
        if (staging.root / name).exists():
            (staging.root / name).rename(home.root / name)
    if not any(earlier.iterdir()):
        earlier.rmdir()
        return None
    # Inside `state` they are private, ignored by git, and out of every agent's reach.
    kept = home.state / BEFORE_RESTORE
    with contextlib.suppress(OSError):
        (earlier / "state" / BEFORE_RESTORE).rename(kept)
    kept.mkdir(exist_ok=True)
    return earlier.rename(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d-"), dir=kept))


def _require_stopped(home: Home) -> None:
    if any(liveness.is_alive(home, pipe.name) for pipe in home.state.glob("processes/[0-9]*")):
        raise ApxError(f"apx is running in {home.root}. Stop `apx serve` or the service, let runs end, and try again.")


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()
