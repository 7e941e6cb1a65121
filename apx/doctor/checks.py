"""Running every check that can run, whatever else is broken."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from apx.doctor import config, runtime
from apx.doctor.panel import check_panel_url
from apx.doctor.projects import check_projects, check_servers
from apx.doctor.requirements import check_requirements
from apx.doctor.result import CheckResult, Finding, Level
from apx.errors import ApxError
from apx.system.secrets import Redactor
from apx.workspace import Workspace


class _Check(NamedTuple):
    subject: str
    run: Callable[[Workspace], Iterator[CheckResult]]
    requires: tuple[str, ...] = ()
    """The subjects whose failure makes this check impossible."""


def run_checks(workspace: Workspace, *, offline: bool = False) -> Iterator[Finding]:
    """Run the checks, which send no message and run no routine.

    Unless `offline` is set, they try each model, channel, remote and MCP server.
    """
    redact = _best_effort_redactor(workspace)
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
                yield Finding(check.subject, level, redact(message))
        except (ApxError, OSError) as error:
            failed.add(check.subject)
            yield Finding(check.subject, Level.BROKEN, redact(_describe_error(error)))


def _checks(offline: bool) -> list[_Check]:
    down: set[str] = set()
    return [
        _Check("config", config.check_config),
        _Check("ledger", runtime.check_ledger),
        _Check("secrets", config.check_secrets, ("config",)),
        _Check("models", partial(config.check_model_setup, offline=offline), ("config",)),
        _Check("channels", partial(config.check_channels, offline=offline, down=down), ("config",)),
        _Check("channels", partial(config.check_deliveries, down=down), ("config", "ledger")),
        _Check("git", runtime.check_git),
        _Check("projects", partial(check_projects, offline=offline), ("ledger",)),
        _Check("routines", check_requirements, ("config", "ledger")),
        _Check("routines", runtime.check_last_runs, ("ledger",)),
        _Check("servers", partial(check_servers, offline=offline), ("config", "ledger")),
        _Check("extensions", runtime.check_extensions, ("ledger",)),
        _Check("serve", runtime.check_daemon),
        _Check("serve", runtime.check_overdue_slots, ("ledger",)),
        _Check("serve", partial(check_panel_url, offline=offline), ("config",)),
    ]


def _describe_error(error: ApxError | OSError) -> str:
    if isinstance(error, OSError):
        return f"{error.filename or 'A file'}: {error.strerror}. Check that it is there, and that it is yours."
    return str(error)


def _best_effort_redactor(workspace: Workspace) -> Redactor:
    """Build a redactor from as many of the secrets as can be read."""
    redact = Redactor(())
    with contextlib.suppress(ApxError, OSError):
        redact = Redactor(workspace.secrets.values())
        redact = workspace.redactor()
    return redact
