import contextlib
import itertools
import threading

import httpx2
from hypothesis import example, given, settings
from hypothesis import strategies as st

from apx.ledger import chats
from apx.replies import updates
from tests.support.apx import Apx, ProjectFolder, wait_for
from tests.support.shop import LOW_STOCK, Shop
from tests.support.telegram_bot import TelegramBot, buttons


def test_a_webhook_on_the_bot_is_explained_once_and_forgotten_when_it_is_gone(shop):
    shop.bot.webhook = "https://example.com/hook"
    shop.serve()
    assert "has a webhook" in shop.serve()
    assert (len(shop.bot.texts), "deleteWebhook" in shop.apx("doctor", "--offline").text) == (1, True)

    shop.bot.webhook = None
    shop.bot.write("/status")
    assert "Nothing needs you" in shop.serve()


def test_a_second_poller_is_explained(shop):
    def poll_too():
        wait_for(lambda: shop.bot.requests)
        wait_for(lambda: httpx2.post(f"{shop.bot.url}/bot{shop.bot.TOKEN}/getUpdates", json={}) and ended.is_set())

    ended = threading.Event()
    shop.bot.longest_poll = None
    other = threading.Thread(target=poll_too)
    other.start()
    shop.poll(times=2)
    ended.set()
    other.join()
    shop.deliver()

    assert "Another program polls this bot" in shop.bot.texts[-1]


def test_after_a_day_offline_what_was_kept_is_done_and_the_gap_is_explained(shop, clock):
    notice = shop.notify()
    clock.advance(hours=20)
    shop.bot.write("/remind in 1 hour call Ana")
    data = buttons(notice)["Order it"]
    shop.bot.tap(notice, data=data)
    shop.bot.tap(notice, data=data)
    shop.bot.taps_are_stale = True
    clock.advance(hours=10)
    shop.restart()
    shop.serve()

    told = "\n".join(shop.bot.texts)
    assert "from Mon 4 Jan 08:00 to Mon 4 Jan 14:00 got no answer" in told
    assert ("pressed already" in told, "call Ana" in shop.apx.notices(), len(shop.lines())) == (True, True, 1)


def test_a_weekend_asleep_is_explained_once_and_then_only_if_the_owner_has_used_the_chat(shop, clock):
    shop.serve()
    for has_written, expected in ((False, 1), (False, 1), (True, 2)):
        clock.advance(days=3)
        if has_written:
            shop.bot.write("/help")
        shop.serve()

        assert "\n".join(shop.bot.texts).count("apx was away") == expected


def test_an_update_is_heard_when_telegram_starts_its_ids_afresh(shop):
    shop.bot.write("/help")
    shop.serve()
    shop.serve()
    shop.bot.update_ids = itertools.count(7)
    shop.bot.write("/status")
    assert "Nothing needs you" in shop.serve()


class Killed(BaseException):
    pass


STEPS = ("notify", "tap", "tap", "terminal", "poll", "work", "restart", "repeat", "kill", "edit", "apply", "remind")


@settings(max_examples=settings().max_examples // 6)
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 5)), min_size=8, max_size=16))
@example([("tap", 0), ("poll", 0), ("edit", 0), ("apply", 0), ("work", 0), ("notify", 0), ("tap", 1), ("kill", 0)])
@example([("remind", 0), ("tap", 0), ("kill", 1), ("poll", 0), ("restart", 0), ("repeat", 0), ("terminal", 0)])
def test_nothing_runs_twice_or_unseen_and_no_update_is_lost(tmp_path_factory, monkeypatch, bot, model, steps):
    folder = tmp_path_factory.mktemp("shop")
    project = ProjectFolder(folder / "acme")
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("APX_HOME", str(folder / "home"))
    with TelegramBot() as bot:
        history = History(Shop(Apx(folder / "home"), project, bot, model), monkeypatch)
        for name, number in [("edit", 0), ("notify", 0), *steps, ("apply", 0), ("poll", 0), ("work", 0)]:
            getattr(history, name)(number)
        history.check()


class History:
    """Each notice names the version of the script that was applied for it, and each run logs its own version."""

    def __init__(self, shop, monkeypatch):
        self.shop, self.monkeypatch = shop, monkeypatch
        self.version = 0
        self.notices = []
        self.sent = []
        self.tapped = set()
        self.reminders = 0

    def edit(self, _):
        self.version += 1
        self.shop.project.script("order.sh", f'echo "v{self.version} $APX_NOTICE" >> orders')

    def apply(self, _):
        self.shop.apx.ok("apply")

    def notify(self, _):
        text = f"v{self.version} notice {len(self.notices)}"
        self.shop.project.routine("low-stock", **LOW_STOCK | {"text": text})
        self.apply(0)
        self.shop.apx.ok("routines", "run", "low-stock")
        message = self.shop.bot.messages[-1]
        self.notices.append((message, buttons(message)["Order it"], self.shop.apx.json("inbox")[0]["id"]))

    def tap(self, number):
        message, data, _ = self.notices[number % len(self.notices)]
        self.shop.bot.tap(message, data=data)
        self.sent.append(self.shop.bot.updates[-1])
        self.tapped.add(message["text"])

    def terminal(self, number):
        message, _, notice_id = self.notices[number % len(self.notices)]
        self.shop.apx("inbox", "press", notice_id, "Order it")
        self.tapped.add(message["text"])

    def remind(self, _):
        self.reminders += 1
        self.sent.append(self.shop.bot.write("/remind in 3 days call Ana"))

    def repeat(self, number):
        if self.sent:
            self.restart(0)
            self.shop.bot.updates.insert(0, self.sent[number % len(self.sent)])
            self.shop.bot.updates.sort(key=lambda update: update["update_id"])

    def poll(self, _):
        self.shop.poll()

    def work(self, _):
        self.shop.work()

    def restart(self, _):
        self.shop.restart()

    def kill(self, number):
        """Ends a poll inside an update's transaction: after its record, or after its effect too."""
        module, name = [(chats, "record_update"), (updates, "_handle_tap"), (updates, "respond")][number % 3]
        real = getattr(module, name)

        def die_after(*arguments):
            real(*arguments)
            raise Killed

        with self.monkeypatch.context() as patch:
            patch.setattr(module, name, die_after)
            with contextlib.suppress(Killed):
                self.shop.poll()
        self.restart(0)

    def check(self):
        ran = [line.split(" ", 1) for line in self.shop.lines()]
        assert len({text for _, text in ran}) == len(ran)
        assert all(text.startswith(f"{version} ") and text in self.tapped for version, text in ran)
        assert {text for text in self.tapped if text.startswith(f"v{self.version} ")} <= {text for _, text in ran}
        taps = {update["callback_query"]["id"] for update in self.sent if "callback_query" in update}
        assert (set(self.shop.bot.toasts), len(self.shop.apx.json("remind"))) == (taps, self.reminders)
