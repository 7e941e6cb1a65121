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
