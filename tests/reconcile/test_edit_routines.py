import pytest

COMMENTED = "# Mine.\naction: shell  # no model\ncommand: echo one\n\n# The end.\n"


@pytest.fixture
def file(apx, project):
    file = project.write("job.yaml", COMMENTED)
    apx.ok("apply")
    return file


def test_add_writes_a_plain_file_and_applies_only_that(apx, project, file):
    project.routine("pending", action="shell", command="true")

    apx.ok(
        "routines", "add", "Stock bajo", "Lista:", "{{pre_output}}", "--every", 90, "--pre", "cat x", "--call", "output"
    )

    assert (project.routines / "stock-bajo.yaml").read_text() == (
        "name: Stock bajo\nschedule: every 90m\npre: cat x\ncall: output\nprompt: 'Lista: {{pre_output}}'\n"
    )
    assert [routine["id"] for routine in apx.json("routines")] == ["job", "stock-bajo"]


@pytest.mark.parametrize(
    ("arguments", "exit_code", "reason"),
    [
        (["job", "hi"], 1, "already has a routine"),
        (["new", "hi", "--every", "2"], 2, "shortest interval"),
        (["new", "hi", "--every", "10", "--cron", "@daily"], 2, "Give one of"),
        (["new"], 2, "`prompt` is missing"),
        (["../..", "hi"], 1, "cannot name a routine"),
    ],
)
def test_a_bad_add_writes_nothing(apx, project, file, arguments, exit_code, reason):
    said = apx("routines", "add", *arguments)

    assert (said.exit_code, reason in said.err) == (exit_code, True), said.err
    assert list(project.routines.iterdir()) == [file]
    assert file.read_text() == COMMENTED


def test_off_and_on_leave_the_file_as_it_was(apx, file):
    apx.ok("routines", "off", "job")
    assert file.read_text() == COMMENTED.replace("one\n", "one\nenabled: false\n")
    assert apx.json("routines")[0]["enabled"] is False

    apx.ok("routines", "on", "job")
    assert file.read_text() == COMMENTED
    assert apx.json("diff")["changes"] == []


def test_off_does_only_that_and_on_refuses_when_the_file_has_other_edits(apx, file):
    file.write_text(COMMENTED.replace("echo one", "echo two"))

    apx.ok("routines", "off", "job")
    refusal = apx("routines", "on", "job")

    assert refusal.exit_code == 1
    assert "command: echo one → echo two" in refusal.err
    assert "echo two\nenabled: false" in file.read_text()
    assert apx.json("routines", "run", "job")["output"] == "one"


def test_off_works_even_when_the_file_is_broken(apx, file):
    file.write_text("<<<<<<< HEAD\n")

    assert "could not be edited" in apx("routines", "off", "job").err
    assert apx.json("routines")[0]["enabled"] is False


def test_a_new_routine_does_not_approve_another_routines_edited_script(apx, project):
    project.script("job.sh", "true")
    project.routine("job", action="shell", command="./job.sh")
    apx.ok("apply")
    project.script("job.sh", "false")

    assert "script job.sh differs" in apx("routines", "add", "second", "./job.sh", "--action", "shell").err


def test_rm_deletes_the_file_and_keeps_the_history(apx, file):
    apx.ok("routines", "run", "job")
    apx.ok("routines", "rm", "job")

    assert (file.exists(), apx.json("routines"), apx.outcomes("job")) == (False, [], ["ran"])
