"""A year and a half of use, on a clock that jumps from slot to slot."""

import asyncio
import os
import time
from dataclasses import dataclass
from unittest import mock

import psutil
import time_machine

from apx.daemon.prune import prune_daily
from apx.notices.channels import receivers_for
from apx.notices.channels.telegram import TelegramTransport
from apx.notices.outbox import Outbox
from apx.reconcile.remote.poller import sync
from apx.replies.poller import Poller
from apx.runs.runner import Runner
from apx.scheduler.scheduler import Scheduler
from apx.system.clock import HOUR
from apx.system.clone_paths import ClonePaths
from apx.system.liveness import register_process
from benchmarks.harness import Line, untimed
from tests.support.apx import ProjectFolder
from tests.support.models import ModelServer
from tests.support.telegram_bot import TelegramBot
from tests.support.web import WebSite, rss

SLOTS_A_DAY = 8
# The fewest that fill the inbox, and a feed's list of handled items, before day FULL.
SPEAKING_ROUTINES, ITEMS_A_DAY = 32, 30
DAYS_BETWEEN_PUSHES = 10
# The last thing to reach its limit is the record of usage, which is kept for 400 days.
FULL, LAST = 410, 540


@dataclass
class Outside:
    """What apx talks to."""

    bot: TelegramBot
    web: WebSite
    model: ModelServer
    origin: ProjectFolder

    def publish(self, day):
        numbers = range(day * ITEMS_A_DAY, (day + 1) * ITEMS_A_DAY)
        return self.web.put("/feed", rss(*(f"<title>Item {n}</title><link>/{n}</link>" for n in numbers)))

    def force_push(self):
        """Replace a file of 100 kB that does not compress. A clone that kept the old ones would grow."""
        self.origin.file("prices.bin", os.urandom(100_000))
        self.origin.git("commit", "--all", "--amend", "--no-edit")

    def answer(self):
        """Tap the day's notice, and reply to it."""
        notice = self.bot.wait_for_message("News")
        self.bot.tap(notice, "File")
        self.bot.write("Which of these matter?", reply_to=notice)

    def forget(self):
        """Drop the servers' records, which are in this process too. A message's id comes from their number."""
        self.bot.messages[:] = [{"text": "", "message_id": 0}] * len(self.bot.messages)
        for server in (self.bot, self.web, self.model):
            server.requests.clear()


@untimed
def year(site):
    """Routines, a feed, replies, taps and a followed project: the last day beside one on which all is being pruned."""
    with TelegramBot() as bot, WebSite() as web, ModelServer(lambda request: "None of them.") as model:
        bot.longest_poll = 0
        outside = Outside(bot, web, model, site.project("origin"))
        with time_machine.travel(time.time()) as clock, mock.patch.object(TelegramTransport, "pace", 0):
            _set_up(site, outside)
            with site.workspace() as workspace:
                full, last = asyncio.run(_live(workspace, clock, outside))
    for what in full:
        yield Line(f"Months of use: {what} on day {LAST}", last[what], "MiB", full[what], f"day {FULL}", 1.05)


def _set_up(site, outside):
    channels = {"phone": outside.bot.config(), "log": outside.bot.config(replies=False)}
    site.configure(channels=channels, notify="log", models={"default": outside.model.config()}, budget="off")
    project = site.project()
    for number in range(SPEAKING_ROUTINES):
        project.routine(f"r{number}", schedule="every 3h", action="message", text="Something to say. " * 5)
    project.routine("quiet", schedule="every 3h", action="message", text="Nothing", call="never")
    news = {"action": "message", "text": "News", "channel": "phone", "buttons": {"File": "true"}}
    project.routine("news", schedule="every 3h", feed=outside.publish(0), **news)
    site.ok("apply", project.folder)
    outside.origin.routine("weekly", schedule="every 1w", action="shell", command="true")
    outside.origin.file("prices.bin", os.urandom(100_000))
    outside.origin.commit()
    site.ok("apply", outside.origin.folder.as_uri())


async def _live(workspace, clock, outside):
    sizes = []
    followed = workspace.project("origin")
    with register_process(workspace.home) as me:
        runner, outbox = Runner(workspace, me.name, resident=True), Outbox(workspace, me.name)
        scheduler = Scheduler(runner)
        (receiver,) = receivers_for({"phone": workspace.config.channels["phone"]})
        poller = Poller(workspace, receiver)

        async def work_off():
            await scheduler.step()
            while runner.active:
                await asyncio.wait([active.task for active in runner.active.values()])
                await scheduler.step()
            await outbox.flush()

        for day in range(LAST + 1):
            outside.publish(day)
            if day % DAYS_BETWEEN_PUSHES == 0:
                outside.force_push()
                sync(workspace, followed.key)
            for _ in range(SLOTS_A_DAY):
                clock.shift(3 * HOUR)
                await work_off()
            if day:
                outside.answer()
                await poller.poll()
                await work_off()
                assert outside.model.requests
            await prune_daily(workspace)
            outside.forget()
            if day in (FULL, LAST):
                sizes.append(_sizes(workspace, followed))
        await runner.close("interrupted")
    return sizes


def _sizes(workspace, followed):
    clone = ClonePaths.of(workspace.home.state, followed.identity).root
    sizes = {
        "memory": psutil.Process().memory_info().rss,
        "the ledger": workspace.home.ledger_file.stat().st_size,
        "the clone": sum(file.stat().st_size for file in clone.rglob("*") if file.is_file()),
    }
    return {what: size / 2**20 for what, size in sizes.items()}


BENCHMARKS = (year,)
