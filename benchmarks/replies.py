"""Answering from Telegram."""

import statistics
import sys
import time

from benchmarks.harness import Line, stamps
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


BENCHMARKS = [tap]
