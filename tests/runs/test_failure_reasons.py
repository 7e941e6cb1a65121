"""What an alert says about a command that failed."""

import pytest


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("echo Starting; echo 'No NAS'; exit 1", "exited with code 1. It last printed: No NAS"),
        ("echo Starting; echo 'No NAS' >&2; exit 1", "exited with code 1: No NAS"),
        ("cd .\nsh -c 'exit 7' >/dev/null\n", "failed at `sh -c 'exit 7' >/dev/null`, which exited with code 7."),
        ("sh -c 'exit 7'; true", "If that is expected, write `sh -c 'exit 7' || true`."),
    ],
)
def test_it_gives_the_commands_own_reason_and_no_advice_to_hide_its_result(apx, project, command, ending):
    project.routine("backup", action="shell", command=command)
    apx.ok("apply")

    apx("routines", "run", "backup")

    assert apx.notices()[0].endswith(ending)


def test_a_button_that_fails_gives_its_reason_too(apx, project):
    project.routine("stock", action="message", text="Flour?", buttons={"Order": "echo 'Sold out'; exit 1"})
    apx.ok("apply")
    apx.ok("routines", "run", "stock")

    assert "It last printed: Sold out" in apx("inbox", "press", 1, "Order").text
