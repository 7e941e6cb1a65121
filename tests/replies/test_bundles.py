"""Later and Not useful, for one notice among several in a message."""

from tests.support.telegram_bot import buttons


def test_each_notice_of_a_bundle_can_be_put_off_or_marked(shop, clock):
    bot = shop.bot
    bot.outage = bot.refusal(401, "Unauthorized")
    for name in ("flour", "milk"):
        shop.project.routine(name, action="message", text=f"Buy {name}.")
        shop.apx.ok("apply")
        shop.apx("routines", "run", name)
    bot.outage = None
    clock.advance(hours=1)
    shop.deliver()
    (bundle,) = bot.messages

    def tap(label):
        bot.tap(bundle, label)
        shop.poll()
        return list(buttons(bundle))

    assert tap("Later or Not useful…") == ["flour: Buy flour.", "milk: Buy milk."]
    assert tap("milk: Buy milk.") == ["Later", "Not useful", "Other notices"]
    assert tap("Not useful") == ["Later", "Pause", "Other notices"]
    for label in ("Other notices", "flour: Buy flour.", "Later"):
        tap(label)
    assert tap("In 1 hour") == ["Later", "Not useful", "Other notices"]
    clock.advance(hours=1, minutes=1)
    shop.deliver()

    assert bot.texts[1:] == ["Buy flour."]


def test_the_notices_on_both_sides_of_one_with_its_own_buttons_can_be_put_off(shop, clock):
    bot = shop.bot
    bot.outage = bot.refusal(401, "Unauthorized")
    for name, keys in (("flour", {}), ("eggs", {"buttons": {"Order": "true"}}), ("milk", {})):
        shop.project.routine(name, action="message", text=f"Buy {name}.", **keys)
        shop.apx.ok("apply")
        shop.apx("routines", "run", name)
    bot.outage = None
    clock.advance(hours=1)
    shop.deliver()
    flour, _, milk = bot.messages
    for message in (flour, milk):
        bot.tap(message, "Later or Not useful…")
    shop.poll()

    assert list(buttons(flour)) == list(buttons(milk)) == ["Later", "Not useful"]
