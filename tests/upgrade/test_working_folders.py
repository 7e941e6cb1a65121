"""The release kept a checkout for each commit. Whatever state they were left in, what runs wrote moves over."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.apx import Apx

# Runs `apx runs`, and kills it just before the nth change that it makes to the files of followed projects.
KILLED_AT_A_CHANGE = """
import os, runpy, signal, sys

left = int(sys.argv[1])

def count(event, arguments):
    global left
    if event in ("os.rename", "os.link", "os.symlink", "shutil.rmtree") and "/clones/" in str(arguments) or (
        event == "os.rename" and "/followed/" in str(arguments)
    ):
        left -= 1
        if left == 0:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(count)
sys.argv[1:] = ["runs"]
runpy.run_module("apx", run_name="__main__")
"""


@pytest.fixture
def applied(apx, released):
    (checkout,) = apx.home.glob("state/clones/*/[!.]*")
    return checkout


def write(path, text, modified):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(text)
    os.utime(path, (modified, modified))


def linked_copy(checkout, name):
    return Path(shutil.copytree(checkout, checkout.with_name(name), copy_function=os.link))


def record_handover(checkout, *paths, at=2000):
    files = {path: [(checkout / path).stat().st_ino, (checkout / path).stat().st_mtime_ns] for path in paths}
    write(checkout / ".git/apx-handed-over", json.dumps(files), at)


def half_hand_over(applied):
    """A slow run went on in the last commit's checkout, while others ran in the applied one."""
    for name in ("lock", "total", "both", "done"):
        write(applied / name, f"old {name}", 1000)
    old = linked_copy(applied, "a" * 40)
    record_handover(old, "lock", "total", "both", "done", "soil.txt", "data/log.txt")
    (old / "lock").unlink()
    write(old / "total", "new total", 3000)
    write(old / "both", "slow both", 3000)
    write(old / "out/report", "report", 3000)
    write(old / ".gitignore", "data/\nedited\n", 3000)
    subprocess.run(["git", "init", "--quiet", old / "inner"], check=True)
    write(old / "inner/file", "nested", 3000)
    write(applied / "both", "later both", 4000)
    (applied / "done").unlink()


def assert_moved_whole(apx):
    apx.ok("routines", "run", "water")
    (work,) = apx.home.glob("state/followed/*/work")
    expected = {"total": "new total", "both": "later both", "out/report": "report", "inner/file": "nested"}
    assert {name: (work / name).read_text() for name in expected} == expected
    assert (work / "inner/.git/HEAD").exists()
    assert not (work / "lock").exists()
    assert not (work / "done").exists()
    assert (work / "data/log.txt").read_text().count("Watered") == 3
    kept = {file.read_text() for file in work.parent.glob("set-aside/*/**/*") if file.is_file()}
    assert kept == {"old lock", "old total", "slow both", "old done", "data/\nedited\n"}
    assert any(f"{work.parent}/set-aside/" in notice for notice in apx.notices())
    assert [path.resolve() for path in apx.home.glob("state/clones/*/[!.]*")] == [work]


def test_a_handover_that_was_under_way_is_finished(apx, applied):
    half_hand_over(applied)

    assert_moved_whole(apx)


def test_it_is_finished_however_often_the_upgrade_is_killed(apx, applied):
    half_hand_over(applied)
    kills = 0
    while subprocess.run([sys.executable, "-c", KILLED_AT_A_CHANGE, str(2 + kills // 2)]).returncode == -signal.SIGKILL:
        kills += 1

    assert kills > 3
    assert_moved_whole(apx)


def test_files_of_a_commit_that_a_force_push_went_back_from_are_brought_back(apx, applied):
    abandoned = linked_copy(applied, "b" * 40)
    record_handover(applied, "soil.txt", at=2000)
    write(abandoned / "harvest", "beans", 2500)
    record_handover(abandoned, "soil.txt", "harvest", at=3000)

    apx.ok("runs")

    assert (applied / "harvest").read_text() == "beans"


def test_a_checkout_that_git_cannot_read_is_kept_whole(apx, applied):
    broken = linked_copy(applied, "c" * 40)
    write(broken / ".git/index", "damaged", 3000)
    write(broken / "harvest", "beans", 3000)

    apx.ok("runs")

    assert [file.read_text() for file in apx.home.glob("state/followed/*/set-aside/*/*/harvest")] == ["beans"]


def test_data_is_found_again_without_the_ledger(apx, released):
    (apx.home / "state/ledger.db").unlink()

    apx.ok("apply", (released.root / "garden").as_uri())

    assert (Path(apx.json("projects")[1]["folder"]) / "soil.txt").read_text() == "wet\n"


def test_a_home_that_was_moved_before_the_upgrade_uses_its_own_folder(apx, released):
    moved = Apx(apx.home.rename(released.root / "moved"))

    moved.ok("routines", "run", "water")

    (log,) = moved.home.glob("state/followed/*/work/data/log.txt")
    assert log.read_text().count("Watered") == 3
    assert not apx.home.exists()
