"""Answering from Telegram."""

import statistics
import sys
import time

import psutil

from benchmarks.harness import Line, memory_of, stamps
from benchmarks.targets import IDLE_SECONDS
from tests.support.apx import wait_for
from tests.support.telegram_bot import TelegramBot

TAPS = 8
STAMP = "date +%s.%N" if sys.platform == "linux" else "python3 -c 'import time; print(time.time())'"


def serve_with_buttons(site, bot):
    site.configure(channels={"phone": bot.config()})
    project = site.project()
    buttons = {f"Order {number}": f"{STAMP} >> stamps" for number in range(TAPS)}
    project.routine("low-stock", action="message", text="Order flour?", buttons=buttons)
    project.commit()
    site.ok("apply", project.folder)
    serve = site.serve()
    bot.write("/run low-stock")
    return project, serve, bot.wait_for_message("Order flour?")


def tap(site):
    """From a tap's arrival at Telegram to the start of its command."""
    with TelegramBot() as bot:
        project, _, notice = serve_with_buttons(site, bot)
        file = project.file("stamps", "")
        delays = []
        for number in range(TAPS):
            time.sleep(1.2)
            tapped = time.time()
            bot.tap(notice, f"Order {number}")
            delays.append((stamps(file, number + 1)[-1] - tapped) * 1000)
    yield Line("A tap reaches its command, median", statistics.median(delays), target=100)
    yield Line("A tap reaches its command, worst", max(delays))


def polling(site):
    """Five idle minutes with a long poll open."""
    with TelegramBot() as bot:
        _, serve, _ = serve_with_buttons(site, bot)
        wait_for(lambda: not bot.updates)
        time.sleep(3)
        before = sum(psutil.Process(serve.pid).cpu_times())
        time.sleep(IDLE_SECONDS)
        used = sum(psutil.Process(serve.pid).cpu_times()) - before
        yield Line("Idle CPU while polling", used / IDLE_SECONDS * 100, "%", target=0.05)
        yield Line("Idle memory while polling", memory_of(serve), "MiB")


BENCHMARKS = [tap, polling]
