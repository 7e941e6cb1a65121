import gzip
import io
import json
import os
import sqlite3
import stat
import subprocess
import sys
import tarfile
import time
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from apx.backup import databases
from apx.ledger import requests
from apx.ledger.connection import VERSION
from apx.ledger.runs import Origin
from apx.system.clock import clear_local_zone_cache
from tests.support.apx import Apx, wait_for
from tests.support.remote import output_now


@pytest.fixture
def file(tmp_path):
    return tmp_path / "apx.tar.gz"


@pytest.fixture
def other(tmp_path):
    return Apx(tmp_path / "other-home")


def files_of(folder):
    """Each path and its bytes, less the files that SQLite changes as connections close."""
    paths = (path for path in folder.rglob("*") if not path.name.startswith("ledger.db"))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def archive_of(members, **manifest):
    """A backup's bytes. A member is a name, a tar type, and a file's content or a link's target."""
    fields = {"format": 1, "ledger_format": VERSION, "version": "9.0", "made": 0} | manifest
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, kind, text in [("apx-backup.json", tarfile.REGTYPE, json.dumps(fields)), *members]:
            member = tarfile.TarInfo(name)
            member.type = kind
            if kind == tarfile.REGTYPE:
                member.size = len(text)
            else:
                member.linkname = text
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def test_a_backup_made_while_serving_brings_everything_to_another_home(apx, other, project, remote, file):
    command = "echo line >> log.txt; ln -sfn /usr linked; grep -c line log.txt; echo ${#KEY}"
    project.routine("count", action="shell", command=command, env={"KEY": "secret://key"})
    (project.routines / "job.yaml").unlink()
    project.publish()
    apx.configure(machine="till")
    apx.ok("secrets", "set", "key", stdin="hunter22")
    apx.ok("apply", remote)
    apx.ok("tasks", "add", "Order flour")
    apx.serve()
    apx.ok("routines", "run", "count")

    apx.ok("backup", file)
    other.ok("restore", file)

    for listing in ("runs", "tasks", "history", "secrets"):
        assert other.json(listing) == apx.json(listing), listing
    assert other.notices()[:-1] == apx.notices()
    assert output_now(other, "count") == "2\n8"
    folder = Path(other.json("projects")[1]["folder"])
    assert (folder.is_relative_to(other.home), os.readlink(folder / "linked")) == (True, "/usr")
    assert (other.home / "config.yaml").read_text() == "machine: till\n"
    private = (file, other.home / "state", other.home / "state/secrets/key")
    assert [stat.S_IMODE(path.stat().st_mode) for path in private] == [0o600, 0o700, 0o600]
    with closing(sqlite3.connect(other.home / "state/ledger.db")) as database:
        assert database.execute("PRAGMA journal_mode").fetchall() == [("wal",)]
    assert "apx is running" in apx("restore", file).err


def test_a_slot_that_came_due_since_the_backup_is_missed_and_the_next_one_runs(apx, project, clock, file):
    clock.set("2027-01-04T08:00")
    apx.configure(timezone="UTC")
    project.routine("pay", schedule="daily at 09:00", action="shell", command="echo paid >> payments")
    project.routine("launch", schedule="once at 2027-01-04T09:00", action="shell", command="echo x >> launches")
    apx.ok("apply")
    apx.ok("backup", file)
    clock.set("2027-01-04T09:00")
    apx.ok("serve", "--once")

    clock.set("2027-01-04T09:05")
    apx.ok("restore", file)
    apx.ok("serve", "--once")
    clock.set("2027-01-05T09:00")
    apx.ok("serve", "--once")

    assert (apx.outcomes("pay"), apx.outcomes("launch")) == (["missed", "ran"], ["missed"])
    assert (project.folder / "payments").read_text() == "paid\npaid\n"


def test_a_waiting_webhook_is_missed_and_a_waiting_notice_is_marked(apx, project, workspace, telegram, clock, file):
    clock.set("2027-01-04T23:00")
    apx.configure(timezone="UTC", channels={"phone": telegram.config()}, budget={"quiet_hours": "22:00-07:00"})
    project.routine("hook", action="shell", command="true")
    project.routine("door", schedule="daily at 23:30", action="message", text="Lock the door.")
    apx.ok("apply")
    clock.set("2027-01-04T23:30")
    apx.ok("serve", "--once")
    requests.add(workspace.ledger, workspace.routine("hook").key, Origin.WEBHOOK, time.time(), "1", b"{}")
    apx.ok("backup", file)

    apx.ok("restore", file)
    clock.set("2027-01-05T08:00")
    apx.ok("serve", "--once")

    assert apx.outcomes("hook") == ["missed"]
    (text,) = telegram.texts
    assert "Lock the door." in text
    assert "possibly repeated" in text


def test_a_routine_that_fails_after_a_restore_alerts_though_the_backup_knew_of_it(apx, project, clock, file):
    project.routine("nas", schedule="0 * * * *", action="shell", command="test -e mounted")
    apx.ok("apply")
    apx("routines", "run", "nas")
    apx.ok("backup", file)

    apx.ok("restore", file)
    apx("routines", "run", "nas")
    apx("routines", "run", "nas")

    failed, restored, failing = apx.notices()
    assert "acme/nas failed" in failed
    assert "may be out of date" in restored
    assert "acme/nas is still failing" in failing


def test_a_database_that_is_being_written_is_saved_as_of_one_moment(apx, other, file):
    apx.ok("routines")
    with closing(sqlite3.connect(apx.home / "home/shop #1.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE orders (id); INSERT INTO orders VALUES (1)")
        database.executescript("BEGIN; INSERT INTO orders VALUES (2)")
        assert apx.spawn("backup", file).wait() == 0

    other.ok("restore", file)

    (copy,) = other.home.glob("home/shop*")
    with closing(sqlite3.connect(copy)) as database:
        assert database.execute("SELECT id FROM orders").fetchall() == [(1,)]


def test_a_locked_database_is_named_and_a_damaged_one_is_saved_as_it_is(apx, other, file, monkeypatch):
    monkeypatch.setattr(databases, "_LOCK_TIMEOUT", 0)
    apx.ok("routines")
    damaged = b"SQLite format 3\0, and then nothing like it"
    (apx.home / "home/damaged.db").write_bytes(damaged)
    with closing(sqlite3.connect(apx.home / "home/busy.db", isolation_level=None)) as database:
        database.executescript("CREATE TABLE orders (id); BEGIN EXCLUSIVE")
        result = apx("backup", file)

    assert result.exit_code == 1
    assert "busy.db may not open" in result.err
    assert "damaged.db" not in result.err
    other.ok("restore", file)
    assert (other.home / "home/damaged.db").read_bytes() == damaged


KILLED_AT_A_RENAME = """
import itertools, os, sys
from apx import cli
count = itertools.count(1)
sys.addaudithook(lambda event, _: event == "os.rename" and next(count) == int(sys.argv[1]) and os.kill(os.getpid(), 9))
cli.run(["restore", sys.argv[2]])
"""


@pytest.mark.parametrize("rename", [2, 6, 8])
def test_a_restore_that_is_killed_loses_nothing_and_does_not_pass_for_a_new_home(apx, file, rename):
    apx.configure(timezone="UTC")
    apx.ok("secrets", "set", "early", stdin="saved in the backup")
    apx.ok("backup", file)
    apx.ok("secrets", "set", "late", stdin="made after the backup")

    assert subprocess.run([sys.executable, "-c", KILLED_AT_A_RENAME, str(rename), file]).returncode == -9

    for command in (("serve", "--once"), ("backup", file)):
        assert "run `apx restore` again" in apx(*command).err
    apx.ok("restore", file)
    assert "early" in apx.ok("secrets").out
    assert len(list(apx.home.glob("state/before-restore/*/state/secrets/late"))) == 1
    assert sorted(os.listdir(apx.home)) == ["config.yaml", "home", "state"]


def test_restoring_elsewhere_leaves_the_first_homes_run_alone(apx, other, project, file, tmp_path):
    project.routine("slow", action="shell", command="touch started; until [ -e go ]; do sleep 0.05; done")
    apx.ok("apply")
    running = apx.spawn("routines", "run", "slow")
    wait_for((project.folder / "started").exists)
    apx.ok("backup", file)

    other.ok("restore", file)
    other.ok("serve", "--once")

    (project.folder / "go").touch()
    assert running.wait() == 0
    assert "under way when the backup was made" in other.log("slow")[0]["error"]
    assert other.json("status")["failing"] == []


def test_what_a_restore_replaces_is_kept_and_is_not_backed_up_again(apx, project, remote, file):
    project.routine("write", action="shell", command="echo later > later.txt")
    project.publish()
    apx.ok("apply", remote)
    apx.ok("backup", file)
    apx.ok("routines", "run", "write")

    said = apx.ok("restore", file)
    apx.ok("backup", file)
    apx.ok("restore", file)

    (later,) = apx.home.rglob("later.txt")
    assert later.is_relative_to(said.out.split()[-1].rstrip("."))
    assert sorted(os.listdir(apx.home)) == ["home", "state"]


def test_a_config_that_is_a_link_is_saved_as_the_file_it_leads_to(apx, other, file, tmp_path):
    apx.ok("projects")
    (tmp_path / "dotfile.yaml").write_text("machine: till\n")
    (apx.home / "config.yaml").symlink_to("../dotfile.yaml")
    apx.ok("backup", file)
    (tmp_path / "dotfile.yaml").unlink()

    other.ok("restore", file)

    assert (other.home / "config.yaml").read_text() == "machine: till\n"


def flipped(content, position):
    return content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]


def with_a_changed_byte(good):
    """It is stored without compression, since changed compressed bytes may only point to another run of zeros."""
    stored = gzip.compress(gzip.decompress(good), 0)
    return flipped(stored, len(stored) // 2)


def with_a_block_that_cannot_be_unpacked(good):
    content, packer = gzip.decompress(good), zlib.compressobj(wbits=31)
    return packer.compress(content[: len(content) // 2]) + packer.flush(zlib.Z_FULL_FLUSH) + b"\xff" * 64


FOLDERS = [("home", tarfile.DIRTYPE, ""), ("state", tarfile.DIRTYPE, "")]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda good: good[: len(good) // 2], "truncated"),
        (lambda good: good[:-1], "truncated"),
        (with_a_changed_byte, "damaged"),
        (with_a_block_that_cannot_be_unpacked, "damaged"),
        (lambda good: flipped(good, len(good) - 6), "damaged"),
        (lambda good: b"", "not a backup"),
        (lambda good: gzip.compress(bytes(10240)), "not a backup"),
        (lambda good: archive_of([], format=2), "newer apx (9.0)"),
        (lambda good: archive_of([], ledger_format=VERSION + 1), "newer apx (9.0)"),
        (lambda good: archive_of(FOLDERS), "has no ledger"),
        (lambda good: archive_of([*FOLDERS, ("state/ledger.db", tarfile.REGTYPE, "")]), "has no ledger"),
        (lambda good: archive_of([*FOLDERS, ("state/ledger.db", tarfile.REGTYPE, "text" * 99)]), "damaged"),
    ],
)
def test_a_bad_backup_is_refused_with_the_cause_and_changes_nothing(apx, other, file, spoil, cause):
    apx.ok("tasks", "add", "Order flour")
    apx.ok("backup", file)
    file.write_bytes(spoil(file.read_bytes()))
    before = files_of(apx.home)

    for home in (apx, other):
        said = home("restore", file)
        assert (said.exit_code, cause in said.err) == (1, True), said.err

    assert files_of(apx.home) == before
    assert len(apx.json("tasks")) == 1
    assert not other.home.exists()


@pytest.mark.parametrize(
    "members",
    [
        [("OUTSIDE/new", tarfile.REGTYPE, "x")],
        [("../../outside/new", tarfile.REGTYPE, "x")],
        [("home/../../../outside/new", tarfile.REGTYPE, "x")],
        [("home/link", tarfile.SYMTYPE, "OUTSIDE"), ("home/link/new", tarfile.REGTYPE, "x")],
        [("home/link", tarfile.SYMTYPE, "OUTSIDE/old"), ("home/link", tarfile.REGTYPE, "x")],
        [("home/link", tarfile.LNKTYPE, "OUTSIDE/old")],
        [("state/ledger.db", tarfile.SYMTYPE, "OUTSIDE/old")],
        [("config.yaml", tarfile.SYMTYPE, "OUTSIDE/old")],
        [("home/pipe", tarfile.FIFOTYPE, "")],
    ],
)
def test_an_archive_cannot_write_outside_the_home(other, file, tmp_path, members):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "old").write_text("mine")
    members = [
        (name.replace("OUTSIDE", str(outside)), kind, text.replace("OUTSIDE", str(outside)))
        for name, kind, text in members
    ]
    file.write_bytes(archive_of([*FOLDERS, *members]))

    assert "has no place in a backup" in other("restore", file).err
    assert files_of(outside) == {outside / "old": b"mine"}


def test_a_backup_that_cannot_be_made_leaves_the_last_one(apx, other, file, tmp_path):
    apx.ok("projects")
    apx.ok("backup", file)
    good = file.read_bytes()

    assert "nothing to back up" in other("backup", file).err
    assert "inside what is backed up" in apx("backup", apx.home / "home/apx.tar.gz").err
    assert "is not a file" in apx("backup", tmp_path).err
    assert file.read_bytes() == good


def test_a_slot_is_not_repeated_on_a_machine_in_another_zone(apx, other, project, clock, file, monkeypatch, request):
    request.addfinalizer(clear_local_zone_cache)
    monkeypatch.setenv("TZ", "Europe/Madrid")
    clear_local_zone_cache()
    clock.set("2027-01-04T07:00")
    project.routine("pay", schedule="daily at 09:00", action="shell", command="true")
    apx.ok("apply")
    apx.ok("backup", file)

    monkeypatch.setenv("TZ", "Europe/London")
    clear_local_zone_cache()
    clock.set("2027-01-04T08:30")
    other.ok("restore", file)
    clock.set("2027-01-04T09:30")
    other.ok("serve", "--once")

    assert other.outcomes("pay") == ["missed"]
    assert other.json("routines")[0]["next"] == "2027-01-05T09:00:00+00:00"


def test_a_notice_that_was_made_after_the_backup_and_is_still_waiting_is_sent_once(
    apx, project, telegram, clock, tmp_path
):
    budget = {"quiet_hours": "22:00-07:00"}
    apx.configure(channels={"phone": telegram.config()}, budget=budget)
    project.routine("day", action="message", text="Sent by day", schedule="once at 2027-01-04 12:00")
    project.routine("night", action="message", text="Held at night", schedule="once at 2027-01-04 23:00")
    apx.ok("apply")
    apx.ok("backup", tmp_path / "apx.tar.gz")
    for moment in ("2027-01-04 12:00:01", "2027-01-04 23:00:01"):
        clock.set(moment)
        apx.ok("serve", "--once")

    apx.ok("restore", tmp_path / "apx.tar.gz")
    apx.ok("restore", tmp_path / "apx.tar.gz")
    clock.set("2027-01-05 09:00")
    apx.ok("serve", "--once")

    sent = str(telegram.requests)
    assert (sent.count("Sent by day"), sent.count("Held at night")) == (1, 1)


def test_a_ledger_that_is_damaged_does_not_stop_a_restore(apx, tmp_path):
    apx.ok("routines")
    apx.ok("backup", tmp_path / "apx.tar.gz")
    apx.ok("restore", tmp_path / "apx.tar.gz")
    (apx.home / "state" / "ledger.db").write_bytes(b"not a database" * 1000)

    apx.ok("restore", tmp_path / "apx.tar.gz")
