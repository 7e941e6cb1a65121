import asyncio

import pytest

from apx.spec.launch import LocalLaunch
from apx.system.secrets import Redactor
from apx.worker.mcp.process import ServerProcess


@pytest.mark.parametrize("is_removed", [False, True])
def test_a_server_that_stops_leaves_a_log_unless_its_extension_was_removed(tmp_path, is_removed):
    logs = tmp_path / "logs"
    logs.mkdir()
    launch = LocalLaunch("sh", ("-c", "echo hello >&2; cat"), str(tmp_path), {}, None, str(logs / "server.log"))

    async def start_and_stop():
        process = await ServerProcess.start(launch, None, Redactor([]))
        if is_removed:
            logs.rmdir()
        await process.stop()

    asyncio.run(start_and_stop())

    assert (logs / "server.log").exists() is not is_removed
