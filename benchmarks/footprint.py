"""What `apx serve` costs while it waits, and how soon an agent's slot reaches its model."""

import contextlib
import statistics
import time

import psutil

from apx.daemon.preload import LEAD
from benchmarks import peer
from benchmarks.harness import (
    Browser,
    Line,
    in_turns,
    memory_of,
    once_at,
    python,
    scratch_site,
    untimed,
    write_routines,
)
from tests.support.apx import wait_for
from tests.support.models import ModelServer
from tests.support.panel import get_signed_in
from tests.support.telegram_bot import TelegramBot
from tests.support.web import WebSite, rss

MODEL_IMPORTS = "import os, pydantic_ai.models.openai, pydantic_ai.providers.openai; os._exit(0)"
# Long enough to take in one of the watcher's rescans.
IDLE_SECONDS = 305
HOOK_SECRET = "a-long-enough-secret"
PAGES = ("/", "/agenda", "/changes", "/inbox", "/tasks", "/usage")


def agents(site):
    """From a slot to its model request. A new daemon, which has loaded nothing, stands for one that has been idle."""
    project = site.project()
    arrivals = []
    with ModelServer(lambda request: arrivals.append(time.time()) or "Hi") as model:
        site.configure(models={"default": model.config()})

        def delays(count, lead, **keys):
            arrivals.clear()
            slots = [int(time.time() + lead) + 2 * number for number in range(count)]
            for number, slot in enumerate(slots):
                project.routine(f"hi{number}", schedule=once_at(slot), prompt="Say hi", **keys)
            site.ok("apply", project.folder)
            site.serve()
            time.sleep(max(slots[-1] + 0.5 - time.time(), 0))
            wait_for(lambda: len(arrivals) == count)
            site.stop()
            return [(arrival - slot) * 1000 for arrival, slot in zip(arrivals, slots, strict=True)]

        gated, floor = in_turns(
            lambda: delays(1, 3, pre="echo Yes", call="output")[0], lambda: python(MODEL_IMPORTS), 3
        )
        yield Line("Slot to model request, with a gate, after idling", gated, "ms", floor, "the imports", 1.3)
        first, *later = delays(4, LEAD + 2)
        yield Line("Slot to model request, with no gate, after idling", first, target=100)
        yield Line("Slot to model request, warm", statistics.median(later), target=100)


@untimed
def idle(site):
    """The five minutes after the panel, a reply, a feed and an agent were used, with 1,000 routines and a long poll."""
    with scratch_site() as other, _used_daemon(site) as serve, _used_daemon(other) as called:
        with Browser(called) as program:
            program.post("/hooks/acme/hook", headers={"Authorization": f"Bearer {HOOK_SECRET}"}).raise_for_status()
            program.get("/healthz").raise_for_status()
            program.get("/metrics").raise_for_status()
        process = psutil.Process(serve.pid)
        # The children's time is left out: it is counted when they exit, and was spent on the work above.
        before = sum(process.cpu_times()[:2])
        end = time.monotonic() + IDLE_SECONDS
        floor = peer.measure("memory", 1000)
        time.sleep(end - time.monotonic())
        used = sum(process.cpu_times()[:2]) - before
        yield Line("Idle memory after five minutes", memory_of(serve), "MiB", floor, "APScheduler", 1.3)
        yield Line("The same, after a webhook and a monitor too", memory_of(called), "MiB", floor, "APScheduler", 1.3)
        yield Line("Idle CPU", used / IDLE_SECONDS * 100, "%", target=0.05)


@contextlib.contextmanager
def _used_daemon(site):
    project = site.project()
    write_routines(project, 1000)
    with TelegramBot() as bot, WebSite() as web, ModelServer("**Hi**", "You are welcome") as model:
        site.configure(channels={"phone": bot.config()}, models={"default": model.config()})
        site.ok("secrets", "set", "hook", stdin=HOOK_SECRET)
        project.routine("hook", action="shell", command="true", webhook="secret://hook")
        project.routine("hi", prompt="Say hi")
        project.routine("news", feed=web.put("/feed", rss("<title>Old</title>")), action="message", text="News")
        project.commit()
        site.ok("apply", project.folder)
        serve = site.serve()
        bot.write("/run news")
        wait_for(lambda: site.outcomes("news") not in ([], ["running"]))
        bot.write("/run hi")
        bot.write("Thanks", reply_to=bot.wait_for_message("Hi"))
        bot.wait_for_message("You are welcome")
        with Browser(serve) as browser:
            for page in PAGES:
                browser.get(page).raise_for_status()
        yield serve


def first_page(site):
    """The panel's first page, which waits for its process to start."""
    serve = site.serve()
    start = time.perf_counter()
    get_signed_in(serve.url).raise_for_status()
    yield Line("The panel's first page, after idling", (time.perf_counter() - start) * 1000)


@untimed
def threads(site):
    """The daemon with 200 projects, each with a script in a folder of its own."""
    for number in range(200):
        project = site.project(f"p{number}")
        project.script("scripts/job.sh", "true")
        write_routines(project, 1, command="./scripts/job.sh")
        site.ok("apply", project.folder)
    serve = site.serve()
    time.sleep(2)
    yield Line("Threads, with 200 projects that have scripts", psutil.Process(serve.pid).num_threads(), "", target=20)
    yield Line("Memory, with 200 projects", memory_of(serve), "MiB")


BENCHMARKS = (agents, first_page, idle, threads)
