"""A shop whose owner answers in Telegram. The parts of `apx serve` run in this process, one step at a time."""

import asyncio
from contextlib import closing

from apx.notices.channels import receivers_for
from apx.notices.outbox import deliver_now
from apx.replies.poller import Poller
from apx.runs.runner import Runner
from apx.scheduler.scheduler import Scheduler
from apx.system import liveness
from apx.system.home import Home
from apx.workspace import Workspace
from tests.support.agents import shared_worker

LOW_STOCK = {"action": "message", "text": "Order 20 kg of flour?", "buttons": {"Order it": "./order.sh"}}
REFUNDS = {"prompt": "Look.", "tools": {"commands": {"refund": 'printf %s "$APX_INPUT" >> orders'}, "ask": ["refund"]}}


class Shop:
    def __init__(self, apx, project, bot, model):
        self.apx, self.project, self.bot, self.model = apx, project, bot, model
        bot.longest_poll = 0
        self.configure()
        apx.ok("inbox")
        project.script("order.sh", 'echo "$APX_NOTICE" >> orders; echo Ordered.')
        self._receiver = None

    def configure(self, channel=None, **config):
        channels = {"phone": self.bot.config(**channel or {})}
        self.apx.configure(**{"channels": channels, "models": {"default": self.model.config()}, **config})
        self._receiver = None

    def lines(self, name="orders"):
        file = self.project.folder / name
        return file.read_text().splitlines() if file.exists() else []

    def notify(self, routine="low-stock", **keys):
        """Applies and runs a routine, and returns the last message that came of it."""
        self.project.routine(routine, **keys or LOW_STOCK)
        self.apx.ok("apply")
        self.bot.write(f"/run {routine}")
        self.poll()
        self.deliver()
        self.work()
        return self.bot.messages[-1]

    def restart(self):
        self._receiver = None

    def poll(self, times=1):
        async def poll(workspace):
            self._receiver = self._receiver or receivers_for(workspace.config.channels)[0]
            others = asyncio.all_tasks()
            poller = Poller(workspace, self._receiver)
            for _ in range(times):
                await poller.poll()
            await asyncio.gather(*asyncio.all_tasks() - others)

        self._with_workspace(poll)

    def work(self):
        """Runs what has been asked for, and sends what is due."""

        async def work(workspace):
            with liveness.register_process(workspace.home) as process:
                runner = Runner(workspace, process.name)
                runner.processes.worker = shared_worker()[1]
                scheduler = Scheduler(runner)
                await scheduler.step()
                while runner.active:
                    await asyncio.wait([active.task for active in runner.active.values()])
                    await scheduler.step()
                scheduler.is_stopped = True
                del runner.processes.worker
                await runner.close("The test has ended.")

        self._with_workspace(work)
        self.deliver()

    def deliver(self):
        self._with_workspace(deliver_now)

    def serve(self):
        """Returns the text of the last message."""
        self.poll()
        self.work()
        return self.bot.texts[-1] if self.bot.texts else None

    def _with_workspace(self, step):
        with closing(Workspace(Home(self.apx.home))) as workspace:
            shared_worker()[0].run_until_complete(step(workspace))
