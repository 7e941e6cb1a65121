"""Nothing that a run wrote is lost, through random histories of commits, removals, backups and restores."""

import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from tests.support.apx import Apx, ProjectFolder

# A name may be a file in one commit, and a folder in the next.
PATHS = st.sampled_from(["a.csv", "data", "data/a.csv", "ignored/a.csv", "lib.py"])
WRITE = """
echo "$APX_SLOT" >> {scratch}/slots
path=$(cat {scratch}/path)
if mkdir -p "$(dirname "$path")" && echo "wrote $APX_SLOT" >> "$path"; then echo "wrote $APX_SLOT" >> {scratch}/log; fi
"""


class Followed(RuleBasedStateMachine):
    """An hourly routine appends a line to a file in its folder, and to a log outside it."""

    def __init__(self, scratch, clock):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp(dir=scratch))
        self.apx, self.project = Apx(self.scratch / "home"), ProjectFolder(self.scratch / "acme")
        self.clock, self.versions = clock, count()
        self.backup = self.scratch / "backup.tar.gz"
        clock.set("2027-01-04 08:01")
        for name in ("slots", "log"):
            (self.scratch / name).touch()
        self.project.file(".gitignore", "ignored/\n")
        self.project.script("write.sh", WRITE.format(scratch=self.scratch))
        self.project.routine("write", schedule="0 * * * *", action="shell", command="./write.sh")
        self.project.commit()
        self.commits = 0
        self.apx.ok("apply", self.project.folder.as_uri())

    @rule(path=PATHS)
    def an_hour_passes(self, path):
        (self.scratch / "path").write_text(path)
        self.clock.advance(hours=1)
        before = (self.scratch / "slots").read_text()
        self.apx.ok("serve", "--once")
        assert (self.scratch / "slots").read_text() != before, "The slot did not run."
        project = self.apx.json("projects")[1]
        assert project["commit"] == self.project.git("rev-parse", "HEAD")

    @rule(path=PATHS, delete=st.booleans())
    def commit(self, path, delete):
        self.project.git("rm", "-r", "--ignore-unmatch", path.partition("/")[0])
        if not delete:
            self.project.file(path, f"version {next(self.versions)}\n")
            self.project.git("add", "--force", path)
        self.project.git("commit", "--allow-empty", "-m", "Change")
        self.commits += 1

    @precondition(lambda self: self.commits)
    @rule(force=st.booleans())
    def undo(self, force):
        if force:
            self.project.git("reset", "--hard", "HEAD~")
            self.commits -= 1
        else:
            self.project.git("revert", "--no-commit", "HEAD")
            self.project.git("commit", "--allow-empty", "-m", "Revert")
            self.commits += 1

    @rule()
    def remove_and_follow_again(self):
        self.apx.ok("projects", "rm", "acme")
        self.apx.ok("apply", self.project.folder.as_uri())

    @rule()
    def back_up(self):
        self.apx.ok("backup", self.backup)

    @precondition(lambda self: self.backup.exists())
    @rule()
    def restore(self):
        self.apx.ok("restore", self.backup)
        self.apx.ok("serve", "--once")

    @invariant()
    def every_line_is_kept_and_no_slot_runs_twice(self):
        files = [path for path in self.apx.home.rglob("*") if path.name in ("a.csv", "data", "lib.py")]
        kept = {line for file in files if file.is_file() for line in file.read_text().splitlines()}
        assert kept >= set((self.scratch / "log").read_text().splitlines())
        assert max(Counter((self.scratch / "slots").read_text().splitlines()).values(), default=1) == 1


def test_nothing_that_a_run_wrote_is_lost_through_random_histories(tmp_path, clock):
    size = settings(max_examples=max(settings().max_examples // 25, 1), stateful_step_count=20)
    run_state_machine_as_test(lambda: Followed(tmp_path, clock), settings=size)
