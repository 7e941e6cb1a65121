"""Making every check that can be made, whatever is broken."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from apx.errors import ApxError
from apx.system.secrets import Mask
from apx.upkeep.doctor import machinery, settings
from apx.upkeep.doctor.files import files
from apx.upkeep.doctor.findings import Finding, Level, Verdict
from apx.upkeep.doctor.needs import needs
from apx.upkeep.doctor.servers import servers
from apx.workspace import Workspace


class _Check(NamedTuple):
    subject: str
    look: Callable[[Workspace], Iterator[Verdict]]
    after: tuple[str, ...] = ()
    """The subjects that it cannot do without."""


def examine(workspace: Workspace, *, offline: bool = False) -> Iterator[Finding]:
    """It sends no message and runs no routine. Unless `offline`, it tries each model, remote and MCP server."""
    mask, failed, reported = _mask(workspace), set[str](), set[str]()
    for check in _checks(offline):
        if lacking := [subject for subject in check.after if subject in failed]:
            if check.subject not in reported:
                yield Finding(check.subject, Level.SKIPPED, f"Mend the {' and the '.join(lacking)} first.")
            reported.add(check.subject)
            continue
        reported.add(check.subject)
        try:
            for level, message in check.look(workspace):
                yield Finding(check.subject, level, mask(message))
        except (ApxError, OSError) as error:
            failed.add(check.subject)
            yield Finding(check.subject, Level.BROKEN, mask(_explained(error)))


def _checks(offline: bool) -> list[_Check]:
    return [
        _Check("config", settings.config),
        _Check("ledger", machinery.ledger),
        _Check("secrets", settings.secrets, ("config",)),
        _Check("models", partial(settings.models, offline=offline), ("config",)),
        _Check("channels", settings.channel_setup, ("config",)),
        _Check("channels", settings.deliveries, ("config", "ledger")),
        _Check("projects", partial(files, offline=offline), ("ledger",)),
        _Check("routines", needs, ("config", "ledger")),
        _Check("routines", machinery.last_runs, ("ledger",)),
        _Check("servers", partial(servers, offline=offline), ("config", "ledger")),
        _Check("extensions", machinery.sandbox, ("ledger",)),
        _Check("serve", machinery.serving),
        _Check("serve", machinery.overdue, ("ledger",)),
    ]


def _explained(error: ApxError | OSError) -> str:
    if isinstance(error, OSError):
        return f"{error.filename or 'A file'}: {error.strerror}. Check that it is there, and that it is yours."
    return str(error)


def _mask(workspace: Workspace) -> Mask:
    """Of as much as can be read."""
    mask = Mask(())
    with contextlib.suppress(ApxError, OSError):
        mask = Mask(workspace.secrets.values())
        mask = workspace.mask()
    return mask
