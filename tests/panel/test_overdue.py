def test_a_slot_that_has_passed_is_not_called_next(clock, panel, project, apx):
    project.routine("job", schedule="every 1h", action="shell", command="true")
    apx.ok("apply")
    pages = ("/", "/routines/acme/job", "/agenda")
    assert not any("Due since" in panel.words(page) for page in pages)

    clock.advance(hours=3)

    assert [page for page in pages if "Due since" not in panel.words(page)] == []
