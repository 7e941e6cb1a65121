"""Work on a feature branch gets one alert for the project."""


def test_one_alert_speaks_for_all_that_waits_and_another_comes_only_if_it_outlasts_that_one(apx, project, clock):
    for name in ("backup", "sync"):
        project.routine(name, schedule="daily at 09:00", action="shell", command=f"./{name}.sh")
        project.script(f"{name}.sh", "true")
    project.commit()
    apx.ok("apply")
    project.git("switch", "-c", "mine")
    for name in ("backup", "sync"):
        project.script(f"{name}.sh", "echo new")

    def after(*hours):
        for each in hours:
            clock.advance(hours=each)
            apx.ok("serve", "--once")
        return [text.partition(":")[0] for text in apx.notices()]

    assert after(2, 2, 25) == ["acme/backup is waiting to run"]
    assert "other routines with edited scripts wait too" in apx.notices()[0]
    assert len(apx.json("status")["waiting"]) == 2
    project.git("checkout", "backup.sh")
    assert after(2, 2) == ["acme/backup is waiting to run", "acme/sync is waiting to run"]
