import asyncio
import sys
from contextlib import closing, suppress

import pytest

from apx.daemon import serve
from apx.daemon.stop import StopSignals
from apx.ledger import settings
from apx.notices.outbox import Outbox
from apx.system.fswatch import FolderObserver
from apx.system.liveness import register_process


@pytest.fixture
def serving(workspace, monkeypatch):
    """Play a story against a settled daemon. The story gets a list that grows at each step of the outbox."""
    monkeypatch.setattr(serve, "MAX_SLEEP", 3600)
    monkeypatch.setattr(serve, "_warm_up", lambda: None)
    steps = []
    real_step = Outbox.step

    async def counted_step(self, **keys):
        steps.append(1)
        return await real_step(self, **keys)

    monkeypatch.setattr(Outbox, "step", counted_step)

    async def main(story):
        with register_process(workspace.home, serving=True) as process, closing(FolderObserver()) as observer:
            daemon = serve._Daemon(workspace, process, observer)
            await daemon.start()
            try:
                await settle(steps)
                await story(steps)
            finally:
                await daemon.stop(StopSignals())

    return lambda story: asyncio.run(main(story))


async def settle(steps):
    for _ in range(20):
        before = len(steps)
        await asyncio.sleep(0.5)
        if len(steps) == before:
            return
    pytest.fail("The daemon keeps stepping.")


def test_an_idle_daemon_stays_idle_after_a_write_of_its_own(apx, project, workspace, serving):
    project.routine("job", schedule="manual", action="shell", command="true")
    apx.ok("apply")

    async def story(steps):
        steps.clear()
        settings.put(workspace.ledger, "greeting", "hello")
        await settle(steps)
        assert 1 <= len(steps) <= 3

    serving(story)


@pytest.mark.parametrize("write", ["settings.put(workspace.ledger, 'a', 'b')", "workspace.secrets.set('a', 'b')"])
def test_a_bare_write_from_another_process_wakes_the_daemon(serving, write):
    code = (
        f"from apx.ledger import settings; from apx.workspace import Workspace; workspace = Workspace.open(); {write}"
    )

    async def story(steps):
        steps.clear()
        child = await asyncio.create_subprocess_exec(sys.executable, "-c", code)
        assert await child.wait() == 0
        await settle(steps)
        assert steps

    serving(story)


def test_a_burst_of_commands_does_not_step_the_daemon_for_each(apx, project, workspace, clock, serving):
    for number in range(100):
        project.routine(f"job{number}", schedule="0 * * * *", action="shell", command="true")
    apx.ok("apply")

    async def story(steps):
        steps.clear()
        clock.advance(hours=1)
        workspace.wake_daemon()
        while workspace.ledger.value("SELECT count(*) FROM runs WHERE outcome = 'ran'") < 100:
            await asyncio.sleep(0.05)
        assert len(steps) < 10

    serving(story)


def test_only_a_committed_change_is_reported_and_only_once(workspace):
    ledger, reports = workspace.ledger, []
    ledger.on_write = lambda: reports.append(1)

    ledger.execute("DELETE FROM settings WHERE 0")
    with ledger.bookkeeping():
        settings.put(ledger, "a", "1")
    with suppress(KeyError), ledger.transaction():
        settings.put(ledger, "a", "2")
        raise KeyError
    with ledger.transaction():
        settings.put(ledger, "a", "3")
        settings.put(ledger, "a", "4")
        assert not reports

    assert len(reports) == 1
