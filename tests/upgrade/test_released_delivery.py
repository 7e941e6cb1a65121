import sqlite3
from contextlib import closing

import yaml


def test_a_notice_that_had_failed_goes_by_itself_after_the_upgrade(apx, released, clock, telegram):
    with closing(sqlite3.connect(apx.home / "state" / "ledger.db")) as database, database:
        database.execute("UPDATE notices SET state = 'failed', repeated = 1, until = NULL WHERE text LIKE 'Lock the%'")
    clock.set("2027-01-06T07:31")
    apx.ok("serve", "--once")

    assert "".join(telegram.texts).count("possibly repeated\nLock the door.") == 1


def test_a_slot_that_ran_before_the_upgrade_does_not_come_again_in_another_zone(apx, released):
    config = yaml.safe_load((apx.home / "config.yaml").read_text())
    apx.configure(**config | {"timezone": "America/New_York"})
    apx.ok("serve", "--once")

    next_slots = {routine["id"]: routine["next"] for routine in apx.json("routines")}
    assert next_slots["closing"] == "2027-01-06T23:00:00-05:00"
