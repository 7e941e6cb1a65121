"""A real `apx`, under a cap on memory and processor time, on the worst input on either side of each limit."""

import json
import resource
import subprocess
import sys

import pytest

FILE = 255_000
COMMAND = 65_000


def capped(*arguments, stdin=subprocess.DEVNULL):
    """The caps are many times what the work needs, and far less than work that grows with its square would."""

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_AS, (512 * 2**20,) * 2)

    command = [sys.executable, "-m", "apx", *arguments]
    done = subprocess.run(command, stdin=stdin, capture_output=True, text=True, preexec_fn=cap)
    assert done.returncode in (0, 1, 2), f"It was killed by signal {-done.returncode}."
    assert "Traceback" not in done.stderr, done.stderr[-1000:]
    return done


def numbered(pattern, size):
    """The pattern over and over, each time with another number, in at most this many characters."""
    return "".join(pattern.format(number) for number in range(size // len(pattern.format(99_999))))


def test_files_past_a_limit_are_refused_by_that_limit(project):
    bomb = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(40))
    cases = {
        "large.yaml": ("prompt: " + "x" * 256 * 1024, "256 KiB"),
        "huge.yaml": ("", "256 KiB"),
        "bomb.yaml": (bomb, "256 KiB"),
        "deep.yaml": ("[" * FILE, "20 levels"),
        "deeper.json": ("[" * FILE, "20 levels"),
        "key.yaml": (f"env:\n  ? {'k' * 100_000}\n  :\n" + numbered("    a{}: x\n", 150_000), "200 characters"),
        "schedule.yaml": (f"prompt: x\nschedule: {'1,' * 100_000}1 * * * *", "1,000 characters"),
        "command.yaml": (f"action: shell\ncommand: {'x' * (64 * 1024 + 1)}", "64 KiB"),
        "unknown.yaml": (numbered("promp{}: x\n", FILE), "Only 100"),
        "repeated.yaml": ("a: x\n" * 50_000, "Only 100"),
        "anchors.yaml": ("prompt: x\nruns_on:\n" + numbered("- &a{} x\n", FILE), "Only 100"),
        "spaces.yaml": (f"a:{' ' * FILE}]", "not valid YAML"),
    }
    for name, (text, _) in cases.items():
        project.write(name, text)
    with (project.routines / "huge.yaml").open("wb") as file:
        file.truncate(2**33)

    lines = capped("check").stderr.splitlines()

    for name, (_, expected) in cases.items():
        assert any(f"/{name}:" in line and expected in line for line in lines), name


def test_files_just_inside_the_limits_are_applied(project):
    project.routine("folders", action="shell", command=f"cd {'a' * 30_000}; cd b; " + numbered("w{} ", 35_000))
    project.routine("quoted", action="shell", command=f"echo '{'a' * COMMAND}'")
    project.write("variables.yaml", "action: message\ntext: x\nenv:\n" + numbered("  a{}: x\n", FILE))
    server = {"command": "x", "env": {"KEY": "${a:-" * 25_000, "TOKEN": "${input:" * 15_000}}
    project.file(".apc/mcps.json", json.dumps({"mcpServers": {"a": server}}))

    assert "4 added" in capped("apply").stdout


def test_a_secret_without_end_is_refused():
    with open("/dev/zero", "rb") as endless:
        assert "65,536" in capped("secrets", "set", "key", stdin=endless).stderr


@pytest.mark.parametrize(
    "arguments",
    [("pause", "--until", "9999-12-31T23:59-12:00"), ("agenda", "--from", "9999-12-30")],
    ids=lambda arguments: arguments[0],
)
def test_a_moment_at_the_end_of_the_calendar_is_bad_usage(apx, arguments):
    assert apx(*arguments).exit_code == 2


@pytest.mark.parametrize("command", ["apply", "diff --base HEAD", "check", "extensions inspect"])
def test_the_home_folder_of_an_unknown_user_is_a_folder_that_is_not_there(apx, command):
    assert "~no-such-user" in apx(*command.split(), "~no-such-user/shop").err
