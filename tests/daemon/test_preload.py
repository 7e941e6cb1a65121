import asyncio
import time

import psutil
import pytest

from apx.daemon.preload import LEAD, Preloader
from apx.runs.context import SharedProcesses
from tests.support.models import ModelServer


@pytest.fixture
def model(apx, clock):
    clock.set("2027-03-01T08:00:00")
    with ModelServer("Hi") as model:
        apx.configure(timezone="UTC", models={"default": model.config()})
        yield model


def look_ahead(workspace):
    """Whether a worker is started, and when the preloader next wants to look."""

    async def main():
        before = set(psutil.Process().children())
        processes = SharedProcesses(workspace, resident=True)
        wake_at = await Preloader(workspace, processes).step()
        has_started = bool(set(psutil.Process().children()) - before)
        await processes.close()
        return has_started, wake_at

    return asyncio.run(main())


def test_the_worker_starts_shortly_before_an_agents_slot(apx, project, model, workspace, clock):
    project.routine("brief", schedule="0 9 * * *", prompt="Say hi")
    apx.ok("apply")

    clock.set("2027-03-01T08:59:40")
    assert look_ahead(workspace) == (False, pytest.approx(time.time() + 20 - LEAD, abs=5))
    clock.set("2027-03-01T08:59:51")
    assert look_ahead(workspace) == (True, None)
    assert not model.requests


@pytest.mark.parametrize(
    "keys",
    [
        {"pre": "true", "call": "output"},
        {"feed": "http://127.0.0.1:9/feed"},
        {"files": "inbox/*.pdf"},
        {"action": "watch"},
        {"enabled": False},
    ],
    ids=["pre", "feed", "files", "watch", "off"],
)
def test_a_slot_that_may_call_no_model_starts_no_worker(apx, project, model, workspace, clock, keys):
    project.routine("brief", schedule="0 9 * * *", prompt="Say hi", **keys)
    apx.ok("apply")
    clock.set("2027-03-01T08:59:51")

    assert look_ahead(workspace) == (False, None)


def test_a_paused_routine_starts_no_worker(apx, project, model, workspace, clock):
    project.routine("brief", schedule="0 9 * * *", prompt="Say hi")
    apx.ok("apply")
    apx.ok("pause", "brief")
    clock.set("2027-03-01T08:59:51")

    assert look_ahead(workspace) == (False, None)


def test_a_missing_key_is_left_for_the_run_to_report(apx, project, model, workspace, clock):
    apx.configure(timezone="UTC", models={"default": {**model.config(), "api_key": "secret://missing"}})
    project.routine("brief", schedule="0 9 * * *", prompt="Say hi")
    apx.ok("apply")
    clock.set("2027-03-01T08:59:51")

    assert look_ahead(workspace) == (False, None)
