"""A real `apx serve`, killed at random moments around a tap. `APX_KILLS=200` makes the long run."""

import os
import random
import time

import pytest

from tests.support.apx import wait_for
from tests.support.shop import LOW_STOCK
from tests.support.telegram_bot import buttons

KILLS = int(os.environ.get("APX_KILLS", "2"))


@pytest.mark.timeout(60 + KILLS * 10)
def test_after_real_kills_no_press_ran_twice_each_is_accounted_for_and_no_update_is_lost(shop):
    chance, bot = random.Random(KILLS), shop.bot
    notices = [shop.notify(**LOW_STOCK | {"text": f"Order {number}"}) for number in range(KILLS)]
    taps = [(notice, buttons(notice)["Order it"]) for notice in notices]
    bot.longest_poll = None
    for notice, data in taps:
        bot.menu = []
        serve = shop.apx.spawn("serve", "--port", 0)
        wait_for(lambda: bot.menu)
        bot.tap(notice, data=data)
        bot.write("/remind in 3 days call Ana")
        bot.tap(notice, data=data)
        time.sleep(chance.uniform(0, 0.3))
        serve.kill()
        serve.wait()
    bot.longest_poll = 0
    shop.restart()
    for notice, data in taps:
        bot.tap(notice, data=data)
    shop.poll()
    shop.apx.ok("serve", "--once")

    told = [notice["text"] for notice in shop.apx.json("inbox")]
    done, in_doubt = (sum(words in text for text in told) for words in ("is done", "does not know whether"))
    assert len(set(shop.lines())) == len(shop.lines()) >= done
    assert (done + in_doubt, len(shop.apx.json("remind"))) == (KILLS, KILLS)
