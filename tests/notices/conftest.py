"""A workspace with routines, a clock to move, and a channel."""

import asyncio
import time
from datetime import UTC, datetime

import pytest
import time_machine

from apx.ledger import notices, routines
from apx.notices import inbox
from apx.notices.inbox import Kind, NewNotice
from apx.notices.outbox import deliver_now
from apx.system import liveness
from apx.system.approved_scripts import ApprovedScripts
from tests.support.channels import TelegramServer

MONDAY_NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _no_name_lookup(monkeypatch):
    """smtplib would look up this machine's name, which may mean asking a name server."""
    monkeypatch.setattr("socket.getfqdn", lambda name="": "apx.test")


class Notifier:
    """Makes notices as runs do, and delivers them as a newly started apx does."""

    def __init__(self, apx, workspace):
        self.apx, self.workspace = apx, workspace

    def configure(self, **config):
        self.apx.configure(**{"timezone": "UTC"} | config)
        vars(self.workspace).pop("config", None)

    def routine(self, routine_id, action="agent"):
        declared = routines.DeclaredRoutine(
            routine_id, "", "", ApprovedScripts(), action, True, "manual", None, "", "{}"
        )
        routines.put(self.workspace.ledger, self.workspace.project("home").key, [declared], time.time())
        return self.workspace.routine(routine_id).key

    def record(self, text, kind=Kind.ORDINARY, routine=None, **keys):
        draft = NewNotice(text, kind, routine and self.routine(routine), **keys)
        return inbox.record(self.workspace, draft, time.time())

    def deliver(self):
        asyncio.run(deliver_now(self.workspace))

    def deliver_serving(self):
        """As `apx serve` does, which stays around for a notice that waits."""
        with liveness.register_process(self.workspace.home, serving=True):
            self.deliver()

    def send(self, *arguments, **keys):
        notice_id = self.record(*arguments, **keys)
        self.deliver()
        return inbox.find(self.workspace, notice_id)

    def states(self):
        """Oldest first."""
        return [notice.state for notice in reversed(notices.latest(self.workspace.ledger, 10_000))]


@pytest.fixture
def clock():
    with time_machine.travel(MONDAY_NOON, tick=False) as traveller:
        yield traveller


@pytest.fixture
def notifier(apx, workspace, clock):
    return Notifier(apx, workspace)


@pytest.fixture
def telegram(notifier, unpaced):
    with TelegramServer() as telegram:
        notifier.configure(channels={"phone": telegram.config()})
        yield telegram
