"""Checking what `config.yaml` sets up: models, channels and secrets."""

import asyncio
import shlex
from collections.abc import Iterator

from apx.agents.llm.check import check_models
from apx.agents.llm.endpoints import resolve_endpoint
from apx.doctor.result import CheckResult, broken, ok, warning
from apx.errors import ApxError
from apx.ledger import conditions, deliveries, notices
from apx.ledger.conditions import ConditionKind
from apx.notices import channels
from apx.notices.channels.transport import SendError
from apx.spec.interpolation import Interpolator, has_reference
from apx.system.text import pluralize
from apx.workspace import Workspace


def check_config(workspace: Workspace) -> Iterator[CheckResult]:
    loaded, file = workspace.config, workspace.home.config_file
    summary = f"{file} is valid" if file.exists() else f"There is no {file}, so the defaults hold"
    yield ok(f"{summary}. This machine is `{loaded.machine}`, in {loaded.zone}.")


def check_model_setup(workspace: Workspace, *, offline: bool) -> Iterator[CheckResult]:
    configured = workspace.config.models
    if not configured:
        yield warning("None is set, so no agent can run. Add one with `apx setup`.")
    elif offline:
        yield from (_check_model_offline(workspace, label) for label in configured)
    else:
        for label, check in check_models(workspace, list(configured)).items():
            if check.error:
                yield broken(_with_fix(check.error))
            elif check.warnings:
                yield from map(warning, check.warnings)
            else:
                yield ok(f"`{label}` ({configured[label].name}) called a tool and used its result.")


def check_channels(workspace: Workspace, *, offline: bool, down: set[str]) -> Iterator[CheckResult]:
    """Check each channel, and add to `down` the names of those that are broken."""
    if not workspace.config.channels:
        yield warning("None is set, so notices stay in `apx inbox`. Add one with `apx setup`.")
    for name, section in workspace.config.channels.items():
        problem = channels.channel_problem(workspace, name)
        if problem:
            down.add(name)
            yield broken(problem)
            continue
        transport = channels.transport_for(section, workspace.secrets)
        try:
            if not offline:
                asyncio.run(transport.check())
        except SendError as error:
            down.add(name)
            yield broken(f"`{name}`: {str(error).rstrip('.')}. Mend it, then run `apx channels test {name}`.")
            continue
        if transport.caution:
            yield warning(f"`{name}`: {transport.caution}")
        else:
            yield ok(f"`{name}` ({section.type}) is set up. `apx channels test {name}` sends it a message.")


def check_deliveries(workspace: Workspace, *, down: set[str]) -> Iterator[CheckResult]:
    """Report the failures on record, each cause once. The channels in `down` have been reported already."""
    outages = deliveries.outages(workspace.ledger)
    for name, outage in outages.items():
        if name in workspace.config.channels and name not in down:
            yield broken(f"Sending to `{name}` fails: {outage.reason}. Mend it, then run `apx channels test {name}`.")
    for condition in conditions.active(workspace.ledger, ConditionKind.REPLIES):
        same_cause = [name for name, outage in outages.items() if outage.reason.rstrip(".") in condition.text]
        if not any(map(condition.is_about, [*down, *same_cause])):
            yield broken(condition.text)
    for condition in conditions.active(workspace.ledger, ConditionKind.DOUBT):
        if any(map(condition.is_about, workspace.config.channels)):
            yield broken(condition.text)
    counts = notices.counts(workspace.ledger)
    unconfirmed = counts.get("failed", 0) + counts.get("unknown", 0)
    if unconfirmed:
        yield warning(
            f"{pluralize(unconfirmed, 'notice')} may not have arrived. See `apx inbox`, and `apx inbox resend ID`."
        )


def check_secrets(workspace: Workspace) -> Iterator[CheckResult]:
    state, loaded = workspace.home.state, workspace.config
    if state.stat().st_mode & 0o077:
        yield broken(
            f"Other users can enter the folder with the ledger and secrets. Run: chmod 700 {shlex.quote(str(state))}"
        )
    credentials = loaded.credentials()
    for name, section in (*loaded.models.items(), *loaded.channels.items()):
        for key, value in section:
            if isinstance(value, str) and value in credentials and not has_reference(value):
                yield warning(
                    f"The `{key}` of `{name}` is written out in config.yaml. "
                    f"Store it with `apx secrets set NAME`, and write `{key}: secret://NAME`."
                )
    try:
        workspace.secrets.resolve(loaded.heartbeat or "")
    except ApxError as error:
        yield broken(f"The heartbeat cannot be sent. {error}")
    yield ok(f"{pluralize(len(workspace.secrets.values()), 'secret')} stored.")


def _check_model_offline(workspace: Workspace, label: str) -> CheckResult:
    try:
        target = resolve_endpoint(workspace.config, label, Interpolator(workspace.secrets, workspace.home.project))
    except ApxError as error:
        return broken(str(error))
    return ok(f"`{label}` ({target.name}) is set up, and was not called.")


def _with_fix(problem: str) -> str:
    if any(fix in problem for fix in ("config.yaml", "apx secrets", "apx setup", "`claude", "OLLAMA_")):
        return problem
    return f"{problem} Check its server and your account there, or change it with `apx setup`."
