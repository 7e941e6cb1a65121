from tests.support.telegram_bot import BOT, OWNER, in_topic

FORUM = -1001234


def test_in_a_forum_only_the_channels_topic_is_heard_and_answers_stay_in_it(shop):
    bot = shop.bot
    bot.chat_id = str(FORUM)
    shop.configure({"thread_id": 7, "owners": [OWNER]})
    shop.project.routine("low-stock", prompt="Look.", buttons={"Order it": "./order.sh"})
    shop.apx.ok("apply")
    shop.model.script("Order flour?", "Because.", "Hello.")
    # A message in a topic that answers nothing comes as a reply to the topic's making.
    making = {"message_id": 7, "from": BOT, "forum_topic_created": {"name": "Shop"}}
    bot.write("/pause")
    bot.write("/pause", **in_topic(8))
    bot.write("/run low-stock", reply_to_message=making, **in_topic(7))
    shop.poll()
    shop.deliver()
    assert shop.serve() == "Order flour?"
    notice = bot.messages[-1]

    bot.write("Why?", reply_to=notice, **in_topic(7))
    assert (shop.serve(), "Look." in str(shop.model.requests[-1].body)) == ("Because.", True)
    bot.write("Hi", reply_to_message=making, **in_topic(7))
    assert (shop.serve(), "Look." in str(shop.model.requests[-1].body)) == ("Hello.", False)
    bot.tap(notice, "Order it", accessible=False)
    assert "is done" in shop.serve()
    assert ({message["message_thread_id"] for message in bot.messages}, "Paused" in "".join(bot.texts)) == ({7}, False)


def test_a_command_for_another_bot_is_left_to_it(shop):
    shop.bot.write("/pause@music_bot")
    assert shop.serve() is None
    shop.bot.write("/status@shop_BOT")
    assert "Paused" not in shop.serve()


def test_a_group_that_gets_a_new_id_is_told_what_to_set(shop):
    bot = shop.bot
    bot.chat_id = "-55"
    shop.configure({"owners": [OWNER]})
    bot.write(sender=99, migrate_to_chat_id=FORUM)
    bot.former_chat_id, bot.chat_id = "-55", str(FORUM)
    assert f"until you set `chat_id: {FORUM}`" in shop.serve()
