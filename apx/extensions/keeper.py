"""Keeping one extension's plugin running, and feeding it events."""

import asyncio
import contextlib
import time

from apx.errors import ApxError, LedgerError
from apx.extensions import drift, troubles
from apx.extensions.feed import feed
from apx.extensions.host import Host, PluginError
from apx.extensions.limits import LONGEST_CONTEXT, MOST_RESTARTS, RESTART_WINDOW, Limits
from apx.extensions.logs import PluginLog
from apx.extensions.places import Places
from apx.extensions.proof import proven_sandbox
from apx.ledger.extensions import Installed
from apx.spec.manifest import Manifest
from apx.workspace import Workspace

# Triggers cannot nudge, so while a plugin observes, its queue is also looked at this often.
_GLANCE = 1.0


class Keeper:
    """A resident one feeds events and restarts its plugin. Any other starts it once, to be asked for context."""

    def __init__(self, workspace: Workspace, extension: Installed, limits: Limits, *, resident: bool) -> None:
        self.extension = extension
        self._workspace = workspace
        self._limits = limits
        self._resident = resident
        self._manifest = Manifest.model_validate_json(extension.manifest)
        assert self._manifest.plugin
        self._plugin = self._manifest.plugin
        self._places = Places.of(workspace, extension)
        self._log = PluginLog(self._places.logs / "plugin.log", workspace.mask(), workspace.zone)
        self._host: asyncio.Future[Host | None] = asyncio.get_running_loop().create_future()
        self._woken = asyncio.Event()
        self._task = asyncio.create_task(self._keep())

    def wake(self) -> None:
        self._woken.set()

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def context(self, about: dict[str, object], asked: float) -> str:
        """Empty if it has nothing to say, or does not say it in time. `asked` is on the loop's clock."""
        try:
            async with asyncio.timeout_at(asked + self._limits.context):
                host = await asyncio.shield(self._host)
                text = await host.ask("context", about) if host else ""
        except TimeoutError:
            self._log.remark(f"Its context was left out: it took more than {self._limits.context:g} seconds.")
            return ""
        except PluginError:
            return ""
        if isinstance(text, str) and len(text) > LONGEST_CONTEXT:
            self._log.remark(f"Its context was left out: it is longer than {LONGEST_CONTEXT:,} characters.")
            return ""
        return text.encode(errors="replace").decode().strip() if isinstance(text, str) else ""

    async def _keep(self) -> None:
        failures: list[float] = []
        try:
            while fault := await self._run_once():
                self._log.remark(f"The plugin ended: {fault}.")
                failures = [*(at for at in failures if at > time.monotonic() - RESTART_WINDOW), time.monotonic()]
                if not self._resident:
                    return
                if len(failures) > MOST_RESTARTS:
                    self._give_up(fault)
                    return
                await asyncio.sleep(self._limits.restart)
        finally:
            self._offer(None)

    async def _run_once(self) -> str | None:
        """Why it ended; None if its extension has been turned off."""
        try:
            sandbox = await asyncio.to_thread(proven_sandbox)
            if not drift.check(self._workspace, self.extension):
                return None
            self._places.create()
            with sandbox.cell("host.mjs", self._places.copies / self.extension.copy, self._places.data) as cell:
                setup = self._setup(cell.folder, cell.data)
                host = await Host.start(cell, self._log, self._limits.may_reach if self._plugin.network else None)
            async with contextlib.aclosing(host):
                # Until Node is up, killing bubblewrap may miss it, so none of the plugin's code is loaded before then.
                await host.ask("ping", within=self._limits.work)
                await host.ask("activate", setup, within=self._limits.work)
                self._offer(host)
                await self._tend(host)
        except (ApxError, OSError) as error:
            self._offer(None)
            return str(error).rstrip(".")
        return None

    def _setup(self, folder: str, data: str) -> dict[str, object]:
        return {
            "entry": f"{folder}/{self._plugin.entry}",
            "dataDir": data,
            "secrets": {secret.name: self._places.secrets.get(secret.name) for secret in self._manifest.secrets},
            "observe": self._plugin.observe,
            "context": self._plugin.context,
        }

    def _offer(self, host: Host | None) -> None:
        """Only the first start is waited for: between restarts, runs go on without the plugin."""
        if self._host.done():
            self._host = asyncio.get_running_loop().create_future()
        self._host.set_result(host)

    async def _tend(self, host: Host) -> None:
        observes = self._resident and self._plugin.observe
        pulse_at = time.monotonic() + self._limits.pulse
        host.ended.add_done_callback(lambda _: self.wake())
        while True:
            self._woken.clear()
            if observes and not await feed(self._workspace, self.extension, host, self._limits.work):
                return
            if host.ended.done() or time.monotonic() >= pulse_at:
                await host.ask("ping", within=self._limits.pulse)
                pulse_at = time.monotonic() + self._limits.pulse
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(_GLANCE, self._limits.pulse) if observes else self._limits.pulse):
                    await self._woken.wait()

    def _give_up(self, fault: str) -> None:
        address = self.extension.address
        self._log.remark("It will not be started again.")
        text = (
            f"The plugin of {address} was stopped after {MOST_RESTARTS} restarts in five minutes: {fault}. "
            f"See `apx extensions logs {address}`, and start it again with `apx extensions on {address}`."
        )
        with contextlib.suppress(LedgerError):
            troubles.note(self._workspace, self.extension, "plugin", text)
        self._workspace.nudge()
