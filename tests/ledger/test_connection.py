import sqlite3
from contextlib import closing

import pytest

from apx.errors import LedgerBusyError
from apx.ledger import Ledger, settings


def test_a_damaged_ledger_is_named_and_left_as_it_is(apx):
    apx.ok("routines")
    ledger = apx.home / "state" / "ledger.db"
    for leftover in ledger.parent.glob("ledger.db-*"):
        leftover.unlink()
    ledger.unlink()
    ledger.write_bytes(b"not a database " * 500)

    for command in (["routines"], ["apply"], ["serve", "--once"]):
        said = apx(*command)
        assert said.exit_code == 1
        assert "is damaged" in said.err
    assert ledger.read_bytes() == b"not a database " * 500


@pytest.mark.parametrize(
    ("statement", "reason"),
    [("PRAGMA user_version = 99", "newer apx"), ("PRAGMA application_id = 7", "not apx's ledger")],
)
def test_a_ledger_that_is_not_ours_to_write_is_refused(apx, statement, reason):
    apx.ok("routines")
    with closing(sqlite3.connect(apx.home / "state" / "ledger.db")) as database:
        database.execute(statement)

    assert reason in apx("routines").err


def test_a_locked_ledger_says_so(tmp_path):
    first, second = Ledger(tmp_path / "ledger.db"), Ledger(tmp_path / "ledger.db", busy_timeout=0.01)
    with first.transaction(), pytest.raises(LedgerBusyError, match="locked"):
        settings.put(second, "a", "b")


def test_a_failed_transaction_leaves_nothing(tmp_path):
    ledger = Ledger(tmp_path / "ledger.db")

    def write_and_fail():
        with ledger.transaction():
            settings.put(ledger, "a", "b")
            raise KeyError

    with pytest.raises(KeyError):
        write_and_fail()
    assert settings.get(ledger, "a") is None


def test_many_first_uses_at_once_make_one_ledger(apx):
    processes = [apx.spawn("projects", "--json") for _ in range(4)]

    assert [process.wait() for process in processes] == [0] * 4, [process.log.read_text() for process in processes]
    assert [project["name"] for project in apx.json("projects")] == ["home"]
