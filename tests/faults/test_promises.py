"""The four promises, through random histories of edits, branches, clock jumps, restarts and channel failures."""

import tempfile
import time
from collections import Counter
from datetime import datetime
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from apx.notices.channels.telegram import TelegramTransport
from tests.support.apx import Apx, ProjectFolder
from tests.support.channels import HANG_UP, TelegramServer

PERIODS = {"*/10 * * * *": 600, "0 * * * *": 3600, "0 0 * * *": 86400}
NAMES = st.sampled_from("abc")


class Shop(RuleBasedStateMachine):
    """Each routine appends `ID SLOT VERSION` to a log from its script, and makes that line its notice."""

    def __init__(self, scratch, clock, telegram):
        super().__init__()
        folder = Path(tempfile.mkdtemp(dir=scratch))
        self.apx, self.project, self.log = Apx(folder / "home"), ProjectFolder(folder / "acme"), folder / "log"
        self.clock, self.telegram, self.versions = clock, telegram, count()
        self.on_main = True
        self.written = {}
        telegram.outage = None
        telegram.messages.clear()
        clock.set("2027-01-04 08:01")
        self.log.touch()
        self.apx.configure(channels={"phone": telegram.config()})
        self.project.commit()
        for name, schedule in zip("ab", PERIODS, strict=False):
            self.edit_routine(name, schedule, anchor=name == "a")
        self.apply()

    def version(self):
        return f"{'mine' if self.on_main else 'theirs'}-{next(self.versions)}"

    @rule(name=NAMES, schedule=st.sampled_from(list(PERIODS)), anchor=st.booleans())
    def edit_routine(self, name, schedule, anchor):
        self.edit_script(name)
        pre = f"./{name}.sh {self.version()}"
        self.project.routine(name, schedule=schedule, pre=pre, action="message", text="{{pre_output}}", anchor=anchor)
        if self.on_main:
            self.written[name] = schedule

    @rule(name=NAMES)
    def edit_script(self, name):
        self.project.script(f"{name}.sh", f'echo "$APX_ROUTINE $APX_SLOT $1 {self.version()}" | tee -a {self.log}')

    @rule(name=NAMES, how=st.sampled_from(["delete", "break"]))
    def spoil_routine(self, name, how):
        file = self.project.write(f"{name}.yaml", "<<<<<<< HEAD\n")
        if how == "delete":
            file.unlink()
        if self.on_main:
            self.written.pop(name, None)

    @rule()
    def switch_branch(self):
        self.project.commit()
        self.project.git("switch", *(("-C", "stranger") if self.on_main else ("main",)))
        self.on_main = not self.on_main
        if not self.on_main:
            self.edit_script("a")
            self.edit_routine("b", "*/10 * * * *", anchor=True)

    @precondition(lambda self: self.on_main)
    @rule()
    def apply(self):
        self.apx("apply", self.project.folder, "--force")
        assert self.apx.json("diff", self.project.folder)["changes"] == []
        assert self.written.items() <= {each["id"]: each["schedule"] for each in self.apx.json("routines")}.items()

    @rule(how=st.sampled_from(["down", "refusing", "hanging up", "up"]))
    def channel_changes(self, how):
        refusals = {
            "down": self.telegram.refusal(502, "Bad Gateway"),
            "refusing": self.telegram.refusal(403, "Forbidden"),
        }
        self.telegram.outage = (refusals | {"hanging up": HANG_UP}).get(how)

    @rule(minutes=st.sampled_from([-61, 10, 10, 61, 61, 1500, -1500]))
    def time_passes_and_apx_starts(self, minutes):
        self.clock.advance(minutes=minutes)
        before, now = {each["id"]: each for each in self.apx.json("routines")}, time.time()
        self.apx.ok("serve", "--once")
        waiting = " ".join(self.apx.json("status")["waiting"])
        for routine in self.apx.json("routines"):
            name, period = routine["id"], PERIODS[routine["schedule"]]
            if before.get(name, {}).get("schedule") == routine["schedule"] and f"acme/{name} " not in waiting:
                first = int(datetime.fromisoformat(before[name]["next"]).timestamp())
                owed = range(first, int(now) + 1, period)[-14:]
                recorded = {datetime.fromisoformat(run["slot"]).timestamp() for run in self.apx.log(name)}
                assert recorded >= set(owed), "A due slot is not accounted for."
                assert datetime.fromisoformat(routine["next"]).timestamp() <= time.time() + period, "It was silenced."

    @invariant()
    def no_slot_runs_twice_and_nothing_unapproved_runs(self):
        lines = self.log.read_text().splitlines()
        assert max(Counter(tuple(line.split()[:2]) for line in lines).values(), default=1) == 1
        assert not [line for line in lines if "theirs" in line]

    def teardown(self):
        self.telegram.outage = None
        self.apx.ok("pause")
        self.clock.set("2027-06-01 12:00")
        self.apx.ok("serve", "--once")
        states = {notice["text"]: notice["state"] for notice in self.apx.json("inbox", "--limit", 10_000)}
        for line in self.log.read_text().splitlines():
            copies = [text for text in self.telegram.texts if line in text]
            assert states[line] in ("failed", "unknown") or (states[line] == "sent" and copies), "A notice was dropped."
            assert all("repeat" in copy.lower() for copy in copies[1:]), "A notice was sent twice, unmarked."


def test_the_promises_hold_through_random_histories(tmp_path, clock, monkeypatch):
    monkeypatch.setattr(TelegramTransport, "pace", 0)
    size = settings(max_examples=max(settings().max_examples // 12, 1), stateful_step_count=25)
    with TelegramServer() as telegram:
        run_state_machine_as_test(lambda: Shop(tmp_path, clock, telegram), settings=size)
