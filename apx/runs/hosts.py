"""The processes that runs share, each started when first needed."""

from functools import cached_property
from typing import TYPE_CHECKING

from apx.extensions.plugins import Plugins
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.agents.client import Worker


class Hosts:
    """The worker and the plugins, which runs share. Each is started when first needed."""

    def __init__(self, workspace: Workspace, *, resident: bool) -> None:
        """Only `apx serve` is resident, and keeps plugins running between runs."""
        self._workspace = workspace
        self.plugins = Plugins(workspace, resident=resident)

    @cached_property
    def worker(self) -> "Worker":
        from apx.agents.client import Worker

        return Worker(self._workspace)

    async def close(self) -> None:
        if "worker" in self.__dict__:
            await self.worker.close()
        await self.plugins.close()
