def test_an_alert_about_missed_runs_goes_to_the_routines_own_channel(apx, project):
    project.routine("backup", action="shell", command="true")
    project.routine("report", action="message", text="Done", after="backup", channel="ops")
    apx.ok("apply")
    apx.ok("routines", "run", "backup")
    apx.ok("pause", "report")
    apx.ok("serve", "--once")

    assert [notice["channel"] for notice in apx.json("inbox")] == ["ops"]
