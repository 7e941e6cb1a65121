"""Notices that ask the same thing share a press, and notices about different things do not."""

import pytest

from tests.support.models import call
from tests.support.shop import LOW_STOCK
from tests.support.telegram_bot import buttons

BUTTONS = {"Order it": "./order.sh", "Call": "true"}


def press_all(shop, notices):
    taps = [shop.bot.tap(notice, "Order it") for notice in notices]
    shop.serve()
    return [shop.bot.toasts[tap] for tap in taps]


@pytest.mark.parametrize("order", [1, -1])
def test_two_days_notices_order_once_and_the_next_days_can_order_again(shop, order):
    routine = LOW_STOCK | {"buttons": BUTTONS, "pre": "date +%N"}
    first, second = [shop.notify(**routine) for _ in range(2)][::order]
    other_routine = shop.notify("other", **routine)

    assert "pressed on another notice" in press_all(shop, [first, second])[1]
    assert (len(shop.lines()), list(buttons(second))) == (1, ["Call", "Later", "Not useful"])
    assert shop.apx.ok("inbox").out.count("Order it was pressed on another notice") == 1

    press_all(shop, [shop.notify(**routine), other_routine])
    assert len(shop.lines()) == 3


@pytest.mark.parametrize(
    ("keys", "orders"),
    [({"pre": "echo flour"}, 1), ({"pre": "date +%N"}, 2), ({}, 2), ({"pre": "echo flour", "memory": True}, 2)],
)
def test_an_agents_notices_share_a_press_if_it_had_only_the_same_input_to_go_on(shop, keys, orders):
    shop.model.script("Order flour?", "Shall I order flour?")
    press_all(shop, [shop.notify(prompt="Look.", buttons=BUTTONS, **keys) for _ in range(2)])

    assert len(shop.lines()) == orders


@pytest.mark.parametrize(("command", "orders"), [("echo 114", 1), ("date +%N", 2)])
def test_what_an_agent_reads_with_its_tools_is_input_too(shop, command, orders):
    shop.model.script(call("look", input=""), "Refund one?", call("look", input=""), "Refund this one?")
    routine = {"prompt": "Look.", "pre": "echo 1", "buttons": BUTTONS, "tools": {"commands": {"look": command}}}
    press_all(shop, [shop.notify(**routine) for _ in range(2)])

    assert len(shop.lines()) == orders


def test_each_new_item_keeps_its_button_even_under_the_same_words(shop):
    press_all(shop, [shop.notify(**LOW_STOCK, pre="date +%N", call="new") for _ in range(2)])

    assert len(shop.lines()) == 2
