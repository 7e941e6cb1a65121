import asyncio
from datetime import UTC

import psutil

from apx.extensions.logs import PluginLog
from apx.extensions.plugins.process import PluginProcess
from apx.sandbox.command import SandboxedCommand
from tests.support.apx import wait_for


def test_a_plugin_that_is_stopped_as_it_starts_holds_nothing_up(tmp_path):
    forked = tmp_path / "forked"
    # Like bubblewrap, it has a child that shares its pipes.
    cell = SandboxedCommand(["/bin/sh", "-c", 'exec 3<&0; /bin/cat <&3 & : >"$0"; wait', str(forked)])
    earlier = set(psutil.Process().children())

    async def start_and_stop():
        starting = asyncio.create_task(PluginProcess.start(cell, PluginLog(tmp_path / "log", str, UTC), None))
        while not set(psutil.Process().children()) - earlier:
            await asyncio.sleep(0)
        wait_for(forked.exists)
        starting.cancel()
        await asyncio.wait([starting], timeout=20)
        return starting.cancelled()

    assert asyncio.run(start_and_stop())
