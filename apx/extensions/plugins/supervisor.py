"""Keeping a plugin running: restarts, health checks and the delivery of its events."""

import asyncio
import contextlib
import json
import time
from datetime import tzinfo

from apx.errors import ApxError, LedgerError
from apx.extensions import alerts, integrity
from apx.extensions.logs import PluginLog
from apx.extensions.paths import ExtensionPaths
from apx.extensions.plugins.limits import MAX_CONTEXT_CHARS, MAX_RESTARTS, RESTART_WINDOW, PluginLimits
from apx.extensions.plugins.process import PluginError, PluginProcess
from apx.extensions.plugins.self_test import verified_sandbox
from apx.ledger import events
from apx.ledger.events import Event
from apx.ledger.extensions import InstalledExtension
from apx.spec.manifest import Manifest
from apx.system.clock import iso
from apx.system.secrets import Redactor
from apx.system.text import replace_surrogates
from apx.workspace import Workspace

_EVENT_BATCH_SIZE = 200
_TIMESTAMP_KEYS = {"due", "created", "touched", "slot", "started", "finished", "made", "at"}

# SQLite triggers cannot wake the daemon, so the queue of a plugin that observes events is also polled this often.
_EVENT_POLL_INTERVAL = 1.0


async def deliver_events(
    workspace: Workspace, extension: InstalledExtension, process: PluginProcess, event_timeout: float
) -> bool:
    """Deliver a plugin's queued events, and return False if its extension turns out to have changed.

    If the ledger cannot be written, the events stay queued.
    """
    with contextlib.suppress(LedgerError):
        while batch := events.waiting(workspace.ledger, extension.key, _EVENT_BATCH_SIZE):
            if not integrity.check(workspace, extension):
                return False
            redact, zone = workspace.redactor(), workspace.zone
            for event in batch:
                if process.ended.done():
                    return True
                # Dequeue before sending, so that an event which crashes the plugin is not retried for ever.
                if events.take(workspace.ledger, event.id):
                    await process.ask("event", _event_payload(event, redact, zone), within=event_timeout)
        alerts.note_caught_up(workspace, extension)
    return True


def _event_payload(event: Event, redact: Redactor, zone: tzinfo) -> dict[str, object]:
    subject = {}
    for key, value in json.loads(event.subject).items():
        if key in _TIMESTAMP_KEYS:
            value = iso(value, zone)
        elif isinstance(value, str):
            value = redact(value)
        subject[key] = value
    subject_kind = event.type.partition(".")[0]
    return {"type": event.type, subject_kind: subject}


class PluginSupervisor:
    """Runs one extension's plugin.

    A resident supervisor delivers events and restarts the plugin. Any other starts it once, to ask it for context.
    """

    def __init__(
        self, workspace: Workspace, extension: InstalledExtension, limits: PluginLimits, *, resident: bool
    ) -> None:
        self.extension = extension
        self._workspace = workspace
        self._limits = limits
        self._resident = resident
        self._manifest = Manifest.model_validate_json(extension.manifest)
        assert self._manifest.plugin
        self._plugin = self._manifest.plugin
        self._paths = ExtensionPaths.of(workspace, extension)
        self._log = PluginLog(self._paths.logs / "plugin.log", workspace.redactor(), workspace.zone)
        self._process: asyncio.Future[PluginProcess | None] = asyncio.get_running_loop().create_future()
        self._woken = asyncio.Event()
        self._task = asyncio.create_task(self._supervise())

    def wake(self) -> None:
        self._woken.set()

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def context(self, about: dict[str, object], asked_at: float) -> str:
        """Ask the plugin for a run's context. The result is empty if it has none, or does not answer in time.

        The timeout counts from `asked_at`, a time on the event loop's clock.
        """
        try:
            async with asyncio.timeout_at(asked_at + self._limits.context):
                process = await asyncio.shield(self._process)
                if process is None:
                    return ""
                text = await process.ask("context", about)
        except TimeoutError:
            self._log.write_apx_line(f"Its context was left out: it took more than {self._limits.context:g} seconds.")
            return ""
        except PluginError:
            return ""
        if not isinstance(text, str):
            return ""
        if len(text) > MAX_CONTEXT_CHARS:
            self._log.write_apx_line(f"Its context was left out: it is longer than {MAX_CONTEXT_CHARS:,} characters.")
            return ""
        return replace_surrogates(text).strip()

    async def _supervise(self) -> None:
        failures: list[float] = []
        try:
            while True:
                reason = await self._run_once()
                if not reason:
                    return
                self._log.write_apx_line(f"The plugin ended: {reason}.")
                now = time.monotonic()
                failures = [failed_at for failed_at in failures if failed_at > now - RESTART_WINDOW]
                failures.append(now)
                if not self._resident:
                    return
                if len(failures) > MAX_RESTARTS:
                    self._give_up(reason)
                    return
                await asyncio.sleep(self._limits.restart)
        finally:
            self._publish(None)

    async def _run_once(self) -> str | None:
        """Run the plugin until it ends. Return why it ended, or None if its extension was turned off."""
        try:
            sandbox = await asyncio.to_thread(verified_sandbox)
            if not integrity.check(self._workspace, self.extension):
                return None
            self._paths.create()
            with sandbox.wrap("host.mjs", self._paths.copies / self.extension.copy, self._paths.data) as host:
                activation = self._activation_payload(host.folder, host.data)
                may_reach = self._limits.may_reach if self._plugin.network else None
                process = await PluginProcess.start(host.command, self._log, may_reach)
            async with contextlib.aclosing(process):
                # Until Node is up, killing bubblewrap may miss it, so none of the plugin's code is loaded before then.
                await process.ask("ping", within=self._limits.work)
                await process.ask("activate", activation, within=self._limits.work)
                self._publish(process)
                await self._monitor(process)
        except (ApxError, OSError) as error:
            self._publish(None)
            return str(error).rstrip(".")
        return None

    def _activation_payload(self, folder: str, data: str) -> dict[str, object]:
        return {
            "entry": f"{folder}/{self._plugin.entry}",
            "dataDir": data,
            "secrets": {secret.name: self._paths.secrets.get(secret.name) for secret in self._manifest.secrets},
            "observe": self._plugin.observe,
            "context": self._plugin.context,
        }

    def _publish(self, process: PluginProcess | None) -> None:
        """Make the process available to runs. They wait only for the first start, and skip it between restarts."""
        if self._process.done():
            self._process = asyncio.get_running_loop().create_future()
        self._process.set_result(process)

    async def _monitor(self, process: PluginProcess) -> None:
        observes = self._resident and self._plugin.observe
        wait_timeout = self._limits.ping_interval
        if observes:
            wait_timeout = min(_EVENT_POLL_INTERVAL, wait_timeout)
        next_ping = time.monotonic() + self._limits.ping_interval
        process.ended.add_done_callback(lambda _: self.wake())
        while True:
            self._woken.clear()
            if observes and not await deliver_events(self._workspace, self.extension, process, self._limits.work):
                return
            if process.ended.done() or time.monotonic() >= next_ping:
                await process.ask("ping", within=self._limits.ping_interval)
                next_ping = time.monotonic() + self._limits.ping_interval
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wait_timeout):
                    await self._woken.wait()

    def _give_up(self, reason: str) -> None:
        address = self.extension.address
        self._log.write_apx_line("It will not be started again.")
        text = (
            f"The plugin of {address} was stopped after {MAX_RESTARTS} restarts in five minutes: {reason}. "
            f"See `apx extensions logs {address}`, and start it again with `apx extensions on {address}`."
        )
        with contextlib.suppress(LedgerError):
            alerts.record_problem(self._workspace, self.extension, "plugin", text)
