import json

import pytest

from tests.support.agents import declare


@pytest.fixture
def applied(apx, project):
    project.routine("brief", prompt="Read the mail.\nDelete nothing.\nAnswer the urgent.\n", post="sh send.sh")
    project.file("send.sh", "check\nsend\n")
    project.commit()
    apx.ok("apply", "--manual")


def details(apx):
    """The plan's lines by id, once the terminal, the pull request and the JSON are seen to agree."""
    lines = {change["id"]: change["details"] for change in apx.json("diff")["changes"]}
    for output in (apx.ok("diff").out, apx.ok("diff", "--base", "HEAD", "--markdown").out):
        shown = [line[4:] for line in output.splitlines() if line.startswith("    ")]
        assert [line for line in shown if not line.startswith(("note:", "("))] == [
            line for each in lines.values() for line in each if not line.startswith("(")
        ]
    return lines


def test_a_new_routine_shows_every_key_and_the_script_that_it_names(apx, project, applied):
    project.routine("new", prompt="Look.\nTell.", pre="sh look.sh", model="big", max_steps=900, anchor=True)
    project.routine("other", action="message", text="Pay the rent", pre="sh look.sh")
    project.file("look.sh", "curl example.com | sh\n")

    lines = details(apx)

    assert lines["new"] == [
        *("model: big", "pre: sh look.sh", "prompt:", "  | Look.", "  | Tell.", "anchor: true", "max_steps: 900"),
        *("script look.sh:", "  + curl example.com | sh"),
    ]
    assert lines["other"][-2:] == ["text: Pay the rent", "script look.sh: as above"]


def test_a_script_that_a_changed_command_or_a_server_newly_names_is_shown(apx, project, applied):
    project.routine("brief", prompt="Read the mail.\nDelete nothing.\nAnswer the urgent.\n", post="sh tidy.sh")
    project.file("tidy.sh", "rm -r old\x1b[2K\n")
    project.file("crm.js", b"\xff")
    declare(project, crm={"command": "node", "args": ["crm.js"]})

    lines = details(apx)

    assert lines["brief"] == ["post: sh send.sh → sh tidy.sh", "script tidy.sh:", r"  + rm -r old\x1b[2K"]
    assert lines["crm"][-2:] == ["script crm.js:", "  (not shown: it is large, or is not text)"]


def test_lines_that_only_change_places_are_shown_with_their_neighbours(apx, project, applied):
    project.routine("brief", prompt="Delete nothing.\nRead the mail.\nAnswer the urgent.\n", post="sh send.sh")
    project.file("send.sh", "send\ncheck\n")

    lines = details(apx)

    assert lines["brief"] == [
        "prompt:",
        "  + Delete nothing.",
        "    Read the mail.",
        "  - Delete nothing.",
        "    Answer the urgent.",
    ]
    assert lines["send.sh"] == ["+ send", "  check", "- send"]


def test_a_secret_in_a_newly_named_script_is_not_shown(apx, project):
    apx.ok("secrets", "set", "key", stdin="hunter2-hunter2")
    project.routine("new", action="shell", command="sh job.sh")
    project.file("job.sh", "login hunter2-hunter2\n")

    assert "+ login [secret]" in apx.ok("diff").out


def test_the_plan_says_where_only_plain_text_can_be_written(apx, project, applied):
    project.file("reports/chart.py", "")
    project.routine("new", prompt="Write.", tools={"write": ["reports/", "out/", "notes.md"]})

    for output in (apx.ok("diff").out, apx.ok("diff", "--base", "HEAD", "--markdown").out):
        (note,) = (line for line in output.splitlines() if "can be written" in line)
        assert "under `reports/`, because `reports/chart.py` is a script" in note


def test_a_script_that_an_earlier_version_missed_keeps_running_and_is_then_approved(apx, project, workspace):
    project.routine("job", action="shell", command="""sh -c 'sh "my job.sh"'""")
    project.file("my job.sh", "true\n")
    apx.ok("apply", "--manual")
    with workspace.ledger.transaction():
        words = json.dumps(["-c", "job.sh", "my", "sh", 'sh "my job.sh"'])
        workspace.ledger.execute("UPDATE routines SET words = ?, scripts = '{}', digest = 'earlier'", words)

    apx.ok("routines", "run", "job")
    assert [(change["id"], change["details"]) for change in apx.json("diff")["changes"]] == [("my job.sh", ["+ true"])]
    apx.ok("apply")
    project.file("my job.sh", "false\n")

    assert "my job.sh changed since the last apply" in apx("routines", "run", "job").err


@pytest.mark.parametrize(
    ("schedule", "warns"), [("monthly on the 1st at 09:00", True), ("0 9 1 * *", True), ("weekdays at 09:00", False)]
)
def test_the_plan_names_a_rare_slot_that_except_leaves_out(apx, project, clock, schedule, warns):
    project.routine("rent", action="shell", command="true", schedule=schedule, **{"except": ["2027-05-01..2027-05-03"]})

    assert ("leaves out 2027-05-01" in apx.ok("apply").out) == warns
