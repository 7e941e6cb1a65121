"""apx's promises, through random histories of one home with a local project and a followed one.

No slot runs twice, and none goes unaccounted for. Nothing unapproved runs. Every line that a run wrote still exists.
Every notice arrives once the channel works. The last alert about a routine is true.
"""

import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import count
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from tests.support.apx import Apx, ProjectFolder, moment
from tests.support.channels import HANG_UP

DAY = 86400
PERIODS = {"*/10 * * * *": 600, "0 * * * *": 3600, "0 0 * * *": DAY, "daily at 09:00": DAY}
NAMES = st.sampled_from("abc")
# A name may be a file in one commit, and a folder in the next.
PATHS = st.sampled_from(["a.csv", "data", "data/a.csv", "ignored/a.csv", "lib.py"])
WRITE = """
echo "write $APX_SLOT" >> {scratch}/slots
path=$(cat {scratch}/path) line="wrote $(wc -l < {scratch}/slots)"
grep -s wrote lib.py >> {scratch}/edited-code
[ -e lib.py ] || [ "$path" != lib.py ] || path=a.csv
if mkdir -p "$(dirname "$path")" && echo "$line" >> "$path"; then echo "$line" >> {scratch}/written; fi
[ ! -e {scratch}/broken ]
"""
# `apx serve --once` at a given time, killed at the nth audit event of a kind: a child's start or end, a move or a send.
KILLED_PASS = """
import itertools, os, sys, time_machine
from apx import cli
home, now, kind, nth = sys.argv[1:]
os.environ["APX_HOME"], count = home, itertools.count(1)
sys.addaudithook(lambda event, _: event == kind and next(count) == int(nth) and os.kill(os.getpid(), 9))
with time_machine.travel(float(now)):
    sys.exit(cli.run(["serve", "--once"]))
"""
KILL_POINTS = st.one_of(
    st.tuples(st.just("subprocess.Popen"), st.integers(1, 60)),
    st.tuples(st.sampled_from(["os.rename", "socket.connect", "os.killpg"]), st.integers(1, 3)),
)
ALERT = re.compile(
    r"depot/write (?:failed [^\n]*?, and (works again)|(failed|is still failing|has recovered))|apx was (restored)"
)


class Shop(RuleBasedStateMachine):
    """Local acme's routines log `ID SLOT VERSION`, and make that line their notice.

    Followed depot's `write` appends a line to a file in its folder each hour, and `daily` logs its slot.
    """

    def __init__(self, scratch, clock, telegram):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp(dir=scratch))
        self.apx, self.backup = Apx(self.scratch / "home"), self.scratch / "backup.tar.gz"
        self.project, self.remote = ProjectFolder(self.scratch / "acme"), ProjectFolder(self.scratch / "depot")
        self.clock, self.telegram, self.versions = clock, telegram, count()
        self.on_main, self.is_zone_new = True, False
        self.schedules, self.commits = {}, 0
        self.owed, self.owed_at_backup = set(), set()
        clock.set("2027-01-04 08:01")
        self.earliest, self.latest = 0, time.time()
        telegram.outage = None
        telegram.messages.clear()
        telegram.files.clear()
        for name in ("slots", "days", "written", "edited-code"):
            (self.scratch / name).touch()
        (self.scratch / "path").write_text("a.csv")
        self.change_zone("UTC")
        self.project.commit()
        for name, schedule in zip("ab", PERIODS, strict=False):
            self.edit_routine(name, schedule, anchor=name == "a")
        self.apply()
        self.remote.file(".gitignore", "ignored/\n")
        self.remote.file("lib.py", "first\n")
        self.remote.script("write.sh", WRITE.format(scratch=self.scratch))
        self.remote.routine("write", schedule="0 * * * *", action="shell", command="./write.sh")
        log_day = f'echo "$APX_SLOT" >> {self.scratch}/days'
        self.remote.routine("daily", schedule="daily at 09:00", action="shell", command=log_day)
        self.remote.commit()
        self.apx.ok("apply", self.remote.folder.as_uri())

    def lines(self, name):
        return (self.scratch / name).read_text().splitlines()

    def version(self):
        return f"{'mine' if self.on_main else 'theirs'}-{next(self.versions)}"

    def inbox(self):
        return [notice["text"] for notice in reversed(self.apx.json("inbox", "--limit", 10_000))]

    # The local project

    @rule(name=NAMES, schedule=st.sampled_from(list(PERIODS)), anchor=st.booleans())
    def edit_routine(self, name, schedule, anchor):
        self.edit_script(name)
        pre = f"./{name}.sh {self.version()}"
        self.project.routine(name, schedule=schedule, pre=pre, action="message", text="{{pre_output}}", anchor=anchor)
        if self.on_main:
            self.schedules[name] = schedule

    @rule(name=NAMES)
    def edit_script(self, name):
        line = f"$APX_ROUTINE $APX_SLOT $1 {self.version()}"
        self.project.script(f"{name}.sh", f'echo "{line}" | tee -a {self.scratch}/slots')

    @rule(name=NAMES, how=st.sampled_from(["delete", "break"]))
    def spoil_routine(self, name, how):
        file = self.project.write(f"{name}.yaml", "<<<<<<< HEAD\n")
        if how == "delete":
            file.unlink()
        if self.on_main:
            self.schedules.pop(name, None)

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
        assert self.schedules.items() <= {each["id"]: each["schedule"] for each in self.apx.json("routines")}.items()

    # The followed project

    @rule(path=PATHS, delete=st.booleans())
    def commit(self, path, delete):
        self.remote.git("rm", "-r", "--ignore-unmatch", path.partition("/")[0])
        if not delete:
            self.remote.file(path, f"version {next(self.versions)}\n")
            self.remote.git("add", "--force", path)
        self.remote.git("commit", "--allow-empty", "-m", "Change")
        self.commits += 1

    @precondition(lambda self: self.commits)
    @rule()
    def force_push_back(self):
        self.remote.git("reset", "--hard", "HEAD~")
        self.commits -= 1

    @precondition(lambda self: self.commits)
    @rule()
    def revert(self):
        self.remote.git("revert", "--no-commit", "HEAD")
        self.remote.git("commit", "--allow-empty", "-m", "Revert")
        self.commits += 1

    @rule()
    def remove_and_follow_again(self):
        self.apx.ok("projects", "rm", "depot")
        self.apx.ok("apply", self.remote.folder.as_uri())

    # The machine

    @rule()
    def back_up(self):
        self.apx.ok("backup", self.backup)
        self.owed_at_backup = set(self.inbox())

    @precondition(lambda self: self.backup.exists())
    @rule()
    def restore(self):
        # A restored ledger has only the clock to tell it which slots are past.
        self.clock.advance(seconds=max(self.latest - time.time(), 0) + 1)
        self.earliest = time.time()
        self.apx.ok("restore", self.backup)
        self.owed, self.is_zone_new = set(self.owed_at_backup), True
        (self.scratch / "days").write_text("")

    @rule(zone=st.sampled_from(["UTC", "Europe/Madrid", "Asia/Tokyo", "America/New_York"]))
    def change_zone(self, zone):
        self.apx.configure(channels={"phone": self.telegram.config()}, timezone=zone)
        self.is_zone_new = True

    @rule(how=st.sampled_from(["down", "refusing", "hanging up", "up"]))
    def channel_changes(self, how):
        refusals = {
            "down": self.telegram.refusal(502, "Bad Gateway"),
            "refusing": self.telegram.refusal(403, "Forbidden"),
        }
        self.telegram.outage = (refusals | {"hanging up": HANG_UP}).get(how)

    @rule(path=PATHS, point=KILL_POINTS)
    def an_hour_passes_and_apx_is_killed(self, path, point):
        (self.scratch / "path").write_text(path)
        self.clock.advance(hours=1)
        arguments = map(str, (self.apx.home, time.time(), *point))
        started = time.monotonic()
        assert subprocess.run([sys.executable, "-c", KILLED_PASS, *arguments]).returncode in (0, -9)
        self.clock.advance(seconds=time.monotonic() - started)
        self.apx.ok("runs")

    @precondition(lambda self: time.time() - 1500 * 60 > self.earliest)
    @rule(minutes=st.sampled_from([61, 1500]))
    def the_clock_goes_back(self, minutes):
        self.clock.advance(minutes=-minutes)
        self.time_passes(0, "a.csv", is_broken=False)
        (self.scratch / "days").write_text("")

    @rule(minutes=st.sampled_from([10, 61, 61, 400, 1500]), path=PATHS, is_broken=st.booleans())
    def time_passes(self, minutes, path, is_broken):
        (self.scratch / "path").write_text(path)
        (self.scratch / "broken").unlink(missing_ok=True)
        if is_broken:
            (self.scratch / "broken").touch()
        self.clock.advance(minutes=minutes)
        before, now = {each["id"]: each for each in self.apx.json("routines")}, time.time()
        logged = len(self.lines("slots"))

        self.apx.ok("serve", "--once")

        assert {line for line in self.lines("slots")[logged:] if "mine" in line} <= set(self.inbox())
        followed = next(each for each in self.apx.json("projects") if each["name"] == "depot")
        assert followed["commit"] == self.remote.git("rev-parse", "HEAD")
        self.check_due_slots(before, now)
        self.is_zone_new = False

    def check_due_slots(self, before, now):
        waiting = " ".join(self.apx.json("status")["waiting"])
        for routine in self.apx.json("routines"):
            name, period = routine["id"], PERIODS[routine["schedule"]]
            if before.get(name, {}).get("schedule") != routine["schedule"] or f"acme/{name} " in waiting:
                continue
            # After a move to the west, the day's slot may have had its turn already.
            longest_wait = 2 * DAY if period == DAY else period
            assert moment(routine["next"]) <= time.time() + longest_wait, "It was silenced."
            if period < DAY or not self.is_zone_new:
                due = range(int(moment(before[name]["next"])), int(now) + 1, period)[-14:]
                recorded = {moment(run["slot"]) for run in self.apx.log(name)}
                assert recorded >= set(due), "A due slot is not accounted for."

    # The promises

    @invariant()
    def the_promises_hold(self):
        self.latest = max(self.latest, time.time())
        self.no_slot_runs_twice()
        self.nothing_unapproved_runs()
        self.every_line_that_a_run_wrote_still_exists()
        self.a_failure_is_never_hidden()

    def no_slot_runs_twice(self):
        slots = Counter((line.split()[0], moment(line.split()[1])) for line in self.lines("slots"))
        days = Counter(slot[:10] for slot in self.lines("days"))
        assert [key for key, times in (slots + days).items() if times > 1] == []

    def nothing_unapproved_runs(self):
        assert [line for line in self.lines("slots") if "theirs" in line] == []
        assert self.lines("edited-code") == []

    def every_line_that_a_run_wrote_still_exists(self):
        written = set(self.lines("written"))
        files = [path for path in self.apx.home.rglob("*") if path.name in ("a.csv", "data", "lib.py")]
        assert written <= {line for file in files if file.is_file() for line in file.read_text().splitlines()}

    def a_failure_is_never_hidden(self):
        notices = self.inbox()
        self.owed.update(notices)
        ended = [run for run in self.apx.log("write") if run["outcome"] != "missed"]
        if ended and ended[0]["outcome"] == "failed":
            assert last_alert(notices) in ("failed", "is still failing", "restored")

    def teardown(self):
        """Mend the channel, and let the routine stay as it is for two days. apx looks at noon, outside quiet hours."""
        if sys.exception():
            return
        self.telegram.outage = None
        is_broken = (self.scratch / "broken").exists()
        self.apx.ok("pause", "acme")
        self.change_zone("UTC")
        self.clock.advance(seconds=self.latest - self.latest % DAY + DAY / 2 - time.time())
        for _ in range(2):
            self.clock.advance(hours=25)
            self.apx.ok("serve", "--once")

        arrived = self.telegram.texts + [content.decode() for _, content in self.telegram.files]
        for notice in self.owed:
            assert any(notice.splitlines()[0] in text for text in arrived), f"This never arrived: {notice}"
        for notice in self.owed & set(self.lines("slots")):
            copies = [text for text in self.telegram.texts if notice in text]
            assert all("repeat" in copy.lower() for copy in copies[1:]), "A notice was sent twice, unmarked."
        truths = ("failed", "is still failing") if is_broken else ("has recovered", "works again", "restored", None)
        assert last_alert(self.telegram.texts) in truths


def last_alert(texts):
    """What the last alert that bears on depot/write says, or None."""
    alerts = ["".join(groups) for groups in ALERT.findall("\n".join(texts))]
    return alerts[-1] if alerts else None


@pytest.fixture
def new_shop(tmp_path, clock, telegram, unpaced):
    return lambda: Shop(tmp_path, clock, telegram)


def test_the_promises_hold_through_random_histories(new_shop):
    # Shrinking a history of real processes would take hours.
    size = settings(max_examples=settings().max_examples // 30, stateful_step_count=25, phases=[Phase.generate])
    run_state_machine_as_test(new_shop, settings=size)


def test_the_promises_hold_through_a_history_with_every_kind_of_accident(new_shop):
    """The short random run is too short to be sure of meeting each one."""
    shop = new_shop()
    for step, *arguments in (
        (shop.channel_changes, "refusing"),
        (shop.time_passes, 61, "a.csv", True),
        (shop.back_up,),
        (shop.commit, "a.csv", False),
        (shop.an_hour_passes_and_apx_is_killed, "data", ("os.rename", 2)),
        (shop.change_zone, "America/New_York"),
        (shop.revert,),
        (shop.time_passes, 400, "lib.py", False),
        (shop.force_push_back,),
        (shop.remove_and_follow_again,),
        (shop.restore,),
        (shop.time_passes, 61, "data/a.csv", True),
    ):
        step(*arguments)
        shop.the_promises_hold()
    shop.teardown()
