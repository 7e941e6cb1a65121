"""Random weeks through the real ledger. The channel's part is played here, so that a week takes milliseconds."""

import os
import random
import re
from collections import Counter, deque
from datetime import UTC, datetime
from itertools import pairwise
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from apx.ledger import notices
from apx.notices import attempts, delivery, inbox, outbox
from apx.notices.channels.transport import Failure
from apx.notices.format.compose import DELAY_MARK, REPEAT_MARK
from apx.notices.format.rich_text import RichText
from apx.notices.inbox import Kind, NewNotice
from apx.notices.sender import Attempt
from apx.system.clock import DAY, HOUR, WEEK

ZONES = "UTC", "America/New_York", "Europe/Madrid", "Australia/Lord_Howe", "Asia/Kathmandu", "America/Havana"
# Each of these weeks has a change of the clocks in some of the zones.
WEEKS = [datetime(2027, *day, tzinfo=UTC).timestamp() for day in ((3, 10), (3, 24), (3, 31), (10, 27), (11, 3))]
WEEKS_TRIED = 200 if os.environ.get("HYPOTHESIS_PROFILE") == "long" else 15
MISHAPS = "down", "throttled", "refused", "silent", "crash", "cut short"


class Arrival(NamedTuple):
    at: float
    channel: str
    numbers: list
    """Of the notices in it that are not marked as possibly repeated or delayed."""
    marked: list
    delayed: list


class Week:
    def __init__(self, notifier, seed):
        self.dice, self.workspace = random.Random(seed), notifier.workspace
        channel = {"type": "telegram", "token": "unused", "chat_id": 1, "api_url": "http://127.0.0.1:9"}
        budget = {
            "daily_cap": self.dice.choice([1, 2, 3, 6, "off"]),
            "spacing": self.dice.choice(["5m", "30m", "3h", "off"]),
            "quiet_hours": self.dice.choice(["22:00-07:30", "00:00-02:30", "01:30-09:00", "13:00-12:00", "off"]),
        }
        notifier.configure(
            timezone=self.dice.choice(ZONES), channels=dict.fromkeys("ab", channel), notify="a", budget=budget
        )
        self.routines = [notifier.routine(name) for name in "xyz"]
        self.start = self.dice.choice(WEEKS)
        self.flakiness = self.dice.choice([0, 0.2, 0.6])
        self.drafts, self.arrivals, self.not_before, self.cut_short = {}, [], {}, set()

    def live(self):
        moments = deque(sorted(self.start + self.dice.randrange(WEEK // 600) * 600 for _ in range(50)))
        look_again = None
        while moments or look_again:
            now = min(filter(None, [look_again, moments[0] if moments else None]))
            assert now < self.start + 10 * WEEK
            fresh = []
            while moments and moments[0] == now:
                fresh.append(self.make(moments.popleft()))
            look_again = self.serve(now)
            assert not look_again or look_again > now
            for notice in notices.by_ids(self.workspace.ledger, fresh):
                assert notice.state != "held" or notice.kind not in (Kind.ANCHOR, Kind.REQUESTED)

    def make(self, now):
        (kind,) = self.dice.choices(list(Kind), [7, 1, 1, 1])
        number = len(self.drafts) + 1
        channel = self.dice.choice([None, None, "b", "gone"])
        self.drafts[number] = NewNotice(f"<{number}>", kind, self.dice.choice(self.routines), channel=channel)
        return inbox.record(self.workspace, self.drafts[number], now)

    def serve(self, now):
        while True:
            outbox.recover_orphaned_sends(self.workspace, "after a restart", now)
            claims, look_again = delivery.claim_due(self.workspace, "before", now)
            if not claims:
                return look_again
            for claim in claims:
                if attempt := self.send(claim, now):
                    attempts.record_attempt(self.workspace, claim, attempt, now)

    def send(self, claim, now):
        assert now >= self.not_before.get(claim.channel, 0)
        mishap = self.dice.choice(MISHAPS) if self.dice.random() < self.flakiness else None
        (message,) = claim.lay_out(SimpleNamespace(split=lambda message: [message])).parts
        assert (message.text == "the rest") == (claim.message_id in self.cut_short)
        if mishap == "throttled":
            self.not_before[claim.channel] = now + 5 * HOUR
            return Attempt(Failure.TRANSIENT, mishap, retry_after=5 * HOUR)
        if mishap in ("down", "refused"):
            return Attempt(Failure.TRANSIENT if mishap == "down" else Failure.PERMANENT, mishap)
        if claim.batch:
            found = re.findall(rf"(?:({REPEAT_MARK}|{DELAY_MARK})[^\n]*\n)?<([0-9]+)>", message.text)
            by_mark = ([int(n) for mark, n in found if mark == wanted] for wanted in ("", REPEAT_MARK, DELAY_MARK))
            self.arrivals.append(Arrival(now, claim.channel, *by_mark))
        if mishap == "cut short":
            self.cut_short.add(claim.message_id)
            return Attempt(Failure.TRANSIENT, mishap, parts_sent=1, rest=deque([RichText("the rest")]))
        return {"crash": None, "silent": Attempt(Failure.UNKNOWN, mishap), None: Attempt(None, parts_sent=1)}[mishap]

    def interruptions(self):
        """The moments at which ordinary notices arrived, with the routines that they came from."""
        found = {}
        for arrival in self.arrivals:
            drafts = [self.drafts[number] for number in arrival.numbers]
            if keys := {draft.routine_key for draft in drafts if draft.kind == Kind.ORDINARY}:
                found[arrival.at] = found.get(arrival.at, set()) | keys
        return found

    def local(self, moment):
        return datetime.fromtimestamp(moment, self.workspace.config.zone)

    def is_last_call(self, moment):
        lead = int(max(HOUR, (self.workspace.config.budget.spacing or 0) + 60))
        return any(self.is_quiet(moment + ahead) for ahead in range(0, lead + 1, 60))

    def is_quiet(self, moment):
        if not (hours := self.workspace.config.budget.quiet_hours):
            return False
        start, end, now = (h * 60 + m for h, m in (*hours, (self.local(moment).hour, self.local(moment).minute)))
        return (now - start) % (DAY // 60) < (end - start) % (DAY // 60)


@pytest.mark.parametrize("seed", range(WEEKS_TRIED))
def test_over_a_random_week_nothing_is_lost_or_repeated_unmarked_and_the_budget_holds(notifier, seed):
    week = Week(notifier, seed)
    week.live()
    budget, interruptions = notifier.workspace.config.budget, week.interruptions()
    unmarked = Counter(number for arrival in week.arrivals for number in arrival.numbers + arrival.delayed)
    marked = Counter(number for arrival in week.arrivals for number in arrival.marked)

    for notice in notices.by_ids(notifier.workspace.ledger, week.drafts):
        assert notice.state in ("sent", "unknown")
        assert notice.id in unmarked + marked
        assert notice.state == "sent" or week.flakiness
    assert max(unmarked.values()) == 1
    assert max((unmarked + marked).values()) <= 3
    for arrival in week.arrivals:
        kinds = {week.drafts[number].kind for number in arrival.numbers + arrival.marked + arrival.delayed}
        assert not week.is_quiet(arrival.at) or kinds <= {Kind.ANCHOR, Kind.REQUESTED}
    moments = sorted(interruptions)
    assert all(later - earlier >= (budget.spacing or 0) for earlier, later in pairwise(moments))
    if cap := budget.daily_cap:
        assert max(Counter(week.local(at).date() for at in moments).values()) <= cap
        early = {at: keys for at, keys in interruptions.items() if not week.is_last_call(at)}
        shares = Counter((week.local(at).date(), key) for at, keys in early.items() for key in keys)
        assert max(shares.values(), default=0) <= (cap + 1) // 2
