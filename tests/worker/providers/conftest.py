import asyncio
from unittest import mock

import pytest

from apx.agents.worker.client import WorkerPool
from tests.support.agents import AgentRoutine
from tests.support.services.server import KEY, Services


@pytest.fixture(scope="session")
def running_services(tmp_path_factory):
    """The services, and a list for the one worker that reaches them, which the first test starts."""
    loop, workers = asyncio.new_event_loop(), []
    with Services(tmp_path_factory.mktemp("services")) as services:
        yield services, loop, workers
        for worker in workers:
            loop.run_until_complete(worker.close())


@pytest.fixture
def services(running_services, workspace, monkeypatch):
    services, loop, workers = running_services
    services.reset()
    for name, value in services.env.items():
        monkeypatch.setenv(name, value)
    if not workers:
        workers.append(WorkerPool(workspace, idle=3600))
    monkeypatch.setattr("tests.support.agents.shared_worker", lambda: (loop, workers[0]))
    return services


@pytest.fixture
def waits():
    """The waits that servers asked for before a retry. None of them is sat through."""
    from apx.agents.llm.client import retry_delay

    asked = []

    def no_delay(attempts, retry_after):
        asked.append(retry_after)
        return retry_delay(attempts, retry_after) and 0

    with mock.patch("apx.agents.llm.client.retry_delay", no_delay):
        yield asked


@pytest.fixture
def agent(apx, project, services, waits):
    apx.ok("secrets", "set", "model", stdin=KEY)
    return AgentRoutine(apx, project, services)
