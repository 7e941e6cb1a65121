"""Running every check that can run, whatever else is broken."""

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
    run: Callable[[Workspace], Iterator[Verdict]]
    requires: tuple[str, ...] = ()
    """The subjects whose failure makes this check impossible."""


def examine(workspace: Workspace, *, offline: bool = False) -> Iterator[Finding]:
    """Run the checks, which send no message and run no routine.

    Unless `offline` is set, they try each model, remote and MCP server.
    """
    mask = _best_effort_redactor(workspace)
    failed: set[str] = set()
    reported: set[str] = set()
    for check in _checks(offline):
        blockers = [subject for subject in check.requires if subject in failed]
        if blockers:
            if check.subject not in reported:
                yield Finding(check.subject, Level.SKIPPED, f"Mend the {' and the '.join(blockers)} first.")
            reported.add(check.subject)
            continue
        reported.add(check.subject)
        try:
            for level, message in check.run(workspace):
                yield Finding(check.subject, level, mask(message))
        except (ApxError, OSError) as error:
            failed.add(check.subject)
            yield Finding(check.subject, Level.BROKEN, mask(_describe_error(error)))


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


def _describe_error(error: ApxError | OSError) -> str:
    if isinstance(error, OSError):
        return f"{error.filename or 'A file'}: {error.strerror}. Check that it is there, and that it is yours."
    return str(error)


def _best_effort_redactor(workspace: Workspace) -> Mask:
    """Build a redactor from as many of the secrets as can be read."""
    mask = Mask(())
    with contextlib.suppress(ApxError, OSError):
        mask = Mask(workspace.secrets.values())
        mask = workspace.mask()
    return mask
