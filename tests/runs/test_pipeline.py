import json
import os
import subprocess
import sys
import tracemalloc

import pytest

from tests.support.apx import is_running, wait_for


@pytest.fixture
def run(apx, project):
    """Applies a routine with these keys, runs it now, and gives its log entry."""

    def run(**keys):
        project.routine(
            "job", **({"action": "message", "text": "Got {{pre_output}}"} if "action" not in keys else {}), **keys
        )
        apx.ok("apply")
        return apx.json("routines", "run", "job")

    return run


@pytest.mark.parametrize(
    ("call", "pre", "outcome"),
    [
        ("always", "true", "notified"),
        ("always", "exit 2", "failed"),
        ("output", "echo x", "notified"),
        ("output", "printf ' \\n'", "skipped"),
        ("output", "grep zzz /dev/null", "skipped"),
        ("output", "echo differs; exit 1", "notified"),
        ("output", "echo half a list; echo oops >&2; exit 1", "failed"),
        ("output", "./missing.sh", "failed"),
        ("output", "kill -9 $$", "failed"),
        ("fails", "true", "skipped"),
        ("fails", "./missing.sh", "notified"),
        ("succeeds", "true", "notified"),
        ("succeeds", "echo no >&2; exit 7", "skipped"),
        ("succeeds", "./missing.sh", "failed"),
        ("never", "echo x", "skipped"),
        ("never", "exit 3", "failed"),
    ],
)
def test_the_gate_tells_a_quiet_day_from_a_broken_pre(run, apx, call, pre, outcome):
    assert run(call=call, pre=pre)["outcome"] == outcome
    assert len(apx.notices()) == (outcome != "skipped")


def test_stderr_joins_the_output_only_when_pre_fails(run):
    assert run(pre="echo out; echo err >&2")["output"] == "Got out"
    assert run(pre="echo out; echo err >&2; exit 4", call="fails")["output"] == "Got out\nerr"


def test_changed_compares_with_the_last_output_that_was_handled(run, apx, project):
    def outcome(page):
        project.file("page", page)
        return run(action="shell", pre="cat page", call="changed", command="test ! -e down")["outcome"]

    assert [outcome("a"), outcome("a")] == ["ran", "skipped"]
    down = project.file("down", "")
    assert outcome("b") == "failed"
    down.unlink()
    assert [outcome("b"), outcome("b"), outcome("a")] == ["ran", "skipped", "ran"]
    assert [outcome("x" * 50_000 + middle + "x" * 50_000) for middle in "112"] == ["ran", "skipped", "ran"]


def test_nothing_is_ever_substituted_into_a_command(run, project):
    entry = run(action="shell", pre="echo '$(touch pwned)'", command='echo "$APX_PRE_OUTPUT" "{{pre_output}}"')

    assert entry["output"] == "$(touch pwned) {{pre_output}}"
    assert not (project.folder / "pwned").exists()


def test_a_command_sees_only_the_allow_list_and_what_its_routine_names(run, apx, monkeypatch, clock):
    for name, value in {"AWS_KEY": "k", "https_proxy": "http://me:pw@p", "HTTP_PROXY": "http://p", "LC_X": "y"}.items():
        monkeypatch.setenv(name, value)
    apx.ok("secrets", "set", "shop", stdin="hunter2-value")
    keys = {"action": "shell", "command": "env; cat", "env": {"TOKEN": "Bearer secret://shop"}}

    first, second = (dict(line.split("=", 1) for line in run(**keys)["output"].splitlines()) for _ in range(2))

    assert not {"AWS_KEY", "https_proxy"} & first.keys()
    assert (first["HTTP_PROXY"], first["LC_X"], first["TOKEN"]) == ("http://p", "y", "Bearer [secret]")
    assert (first["APX_PROJECT"], first["APX_ROUTINE"], first["APX_RUN"]) == ("acme", "job", "1")
    assert (first["APX_LAST_SUCCESS"], second["APX_LAST_SUCCESS"][:15]) == ("", "2027-01-04T08:0")
    assert not any(b"hunter2" in file.read_bytes() for file in apx.home.glob("state/ledger*"))


def test_a_file_that_a_command_writes_is_not_a_script_to_approve(run, apx):
    run(action="shell", command="date +%N > data.js; date +%N | tee dump.sql", post="cat data.js dump.sql")

    apx.ok("routines", "run", "job")
    assert apx.outcomes("job") == ["ran", "ran"]


def test_a_run_that_meets_a_bug_is_failed_and_does_not_block_its_routine(run, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr("apx.runs.gate.why_closed", None)
        assert "bug in apx" in run(pre="true")["error"]

    assert run(pre="true")["outcome"] == "notified"


def test_a_missing_secret_fails_the_run_by_name(run):
    assert "apx secrets set nope" in run(pre="true", env={"K": "secret://nope"})["error"]


@pytest.mark.parametrize(
    ("keys", "seen"),
    [
        ({"pre": "echo x"}, "completed|Got x|1|x|0"),
        ({"pre": "false", "call": "output"}, "skipped||1||1"),
        ({"pre": "echo x; exit 9"}, "failed||1|x|9"),
        ({"action": "shell", "command": "echo said; false"}, "failed|said|1||0"),
    ],
)
def test_post_always_runs_last_with_the_result(run, project, keys, seen):
    run(post='printf %s "$APX_STATUS|$APX_LLM_OUTPUT|$APX_SKIPPED|$APX_PRE_OUTPUT|$APX_PRE_EXIT" > seen', **keys)
    assert (project.folder / "seen").read_text() == seen


def test_a_failed_post_fails_the_run_and_the_notice_stands(run, apx):
    entry = run(pre="echo x", post="echo no disk >&2; exit 3", alert=False)

    assert (entry["outcome"], entry["error"]) == ("failed", "`post` exited with code 3: no disk")
    assert apx.notices() == ["Got x"]


def test_a_child_that_keeps_the_pipe_open_does_not_hang_the_run(run, project):
    run(pre="sleep 300 & echo $! > pid")
    wait_for(lambda: not is_running((project.folder / "pid").read_text()))


def test_a_child_that_was_detached_properly_lives_on(run, project):
    run(action="shell", command="(until [ -e go ]; do sleep 0.05; done; touch lived) >/dev/null 2>&1 &")
    project.file("go", "")
    wait_for((project.folder / "lived").exists)


def test_endless_output_keeps_its_head_and_tail_in_flat_memory(run, project):
    run(action="shell", command="true")
    tracemalloc.start()
    entry = run(action="shell", command="echo head; yes", timeout="1s", post='echo "$APX_STATUS" > seen')
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert entry["output"].startswith("head\ny\n")
    assert "bytes left out" in entry["output"]
    assert len(entry["output"]) < 66_000
    assert peak < 5_000_000
    assert (project.folder / "seen").read_text() == "failed\n"


def test_bytes_that_are_not_text_spoil_neither_the_run_nor_its_post(run, apx):
    pre = r"printf 'a\0b\377\033[2J'; head -c 200000 /dev/zero | tr '\0' '\377'; head -c 99999 /dev/zero >&2; exit 5"
    entry = run(pre=pre, call="fails", post='test -n "$APX_PRE_OUTPUT$APX_LLM_OUTPUT"')

    assert (entry["outcome"], entry["output"][:12]) == ("notified", "Got a\ufffdb" + "\ufffd" * 5)
    assert "\x1b" not in apx("routines", "log", "job").text + apx("runs", "show", 1).text + apx("inbox").text


def test_a_timeout_ends_the_whole_group_even_if_it_ignores_being_asked(run, project, monkeypatch):
    monkeypatch.setattr("apx.system.process._TERM_GRACE", 0.2)
    entry = run(action="shell", command="trap '' TERM; sleep 300 & echo $! > pid; wait", timeout="1s")

    assert "ran out of time" in entry["error"]
    wait_for(lambda: not is_running((project.folder / "pid").read_text()))


def test_a_broken_pre_and_a_failed_action_are_retried_inside_one_run(run, apx):
    entry = run(
        action="shell", retries=1, pre="test -e a || { touch a; exit 2; }", command="test -e b || { touch b; false; }"
    )

    assert (entry["outcome"], apx.outcomes("job"), apx.notices()) == ("ran", ["ran"], [])


def test_a_run_records_its_commit_and_whether_the_tree_was_dirty(run, project):
    run(action="shell", command="true")
    commit = project.commit()

    assert [(entry["commit"], entry["dirty"]) for entry in (run(action="shell", command=c) for c in ("true", ":"))] == [
        (commit, False),
        (commit, True),
    ]


def test_a_dry_run_runs_pre_and_records_nothing_even_for_a_file_that_is_not_applied(apx, project):
    project.script("low.sh", "echo 3 cups")
    file = project.routine(
        "job", action="message", text="Low: {{pre_output}}", pre="./low.sh", call="output", post="touch x"
    )

    shown = json.loads(apx.ok("routines", "run", file, "--dry-run", "--json").out)
    apx.ok("apply")

    assert (shown["gate"], shown["message"]) == ("open", "Low: 3 cups")
    assert "Message: Low: 3 cups" in apx.ok("routines", "run", "job", "--dry-run").out
    assert (apx.log("job"), apx.notices(), (project.folder / "x").exists()) == ([], [], False)


def test_a_command_cannot_stop_to_ask_on_the_owners_terminal(apx, project):
    project.routine("ask", action="shell", command="if (: </dev/tty) 2>/dev/null; then echo open; else echo shut; fi")
    apx.ok("apply")
    in_a_terminal = [sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])"]

    subprocess.run(
        [*in_a_terminal, sys.executable, "-m", "apx", "routines", "run", "ask"],
        stdin=subprocess.DEVNULL,
        env={**os.environ, "APX_HOME": str(apx.home)},
        check=True,
    )

    assert apx.log("ask")[0]["output"] == "shut"
