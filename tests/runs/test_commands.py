"""A failure anywhere in a command counts, and ordinary commands raise no false alarm."""

import socket
from http.server import BaseHTTPRequestHandler

import pytest

from tests.support.apx import wait_for
from tests.support.loopback import LoopbackServer

FAILS, QUIET, PRINTS, SUCCEEDS = "failed", "skipped", "notified", "ran"


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        pages = {"/price": b'{"price": 5, "status": "ok"}\n', "/long": b"a line of a long page\n" * 200_000}
        page = pages.get(self.path, b"")
        self.send_response(200 if page else 503)
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        try:
            self.wfile.write(page)
        except ConnectionError:
            self.connection.shutdown(socket.SHUT_RD)

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def site():
    with LoopbackServer(Site) as server:
        yield server


@pytest.fixture
def run(apx, project, site):
    """Applies a routine with these keys, in a project with some files, and runs it now."""
    project.file("file", "one\ntwo\n")
    project.file("queue", "an order\n")
    project.file("broken.py", "print('half a list')\nraise ValueError('no data')\n")
    project.file("long.py", "for n in range(300_000):\n    print(n)\n")
    project.script("check.sh", "exit 1")

    def run(**keys):
        project.routine("job", env={"URL": f"http://127.0.0.1:{site.server_port}"}, **keys)
        apx.ok("apply")
        return apx.json("routines", "run", "job")

    return run


@pytest.mark.parametrize(
    ("command", "as_pre", "as_command"),
    [
        ("nosuchtool | cat", FAILS, FAILS),
        ("curl -fsS $URL/broken | jq .", FAILS, FAILS),
        ("python3 broken.py | head", FAILS, FAILS),
        ("tar czf out.tgz gone\ntouch later", FAILS, FAILS),
        ("cp gone copy\ntouch later", FAILS, FAILS),
        ("grep absent file | sort", QUIET, SUCCEEDS),
        ("yes | head -1", PRINTS, SUCCEEDS),
        ("false || echo handled", PRINTS, SUCCEEDS),
        ("[[ -s queue ]] && cat queue", PRINTS, SUCCEEDS),
        ("seq 100000 | grep -q 5 && echo found", PRINTS, SUCCEEDS),
        ("curl -fsS $URL/long | head -1", PRINTS, SUCCEEDS),
        ("python3 long.py | head", PRINTS, SUCCEEDS),
        ("ls | xargs grep absent | sort", QUIET, SUCCEEDS),
        ("curl $URL/price | grep absent | sort", QUIET, SUCCEEDS),
        ("(cat gone | gzip > z)", FAILS, FAILS),
        ("x=$(cat gone | sort)", FAILS, FAILS),
        ("./check.sh", QUIET, FAILS),
        ("test -d /mnt/no-such-disk", QUIET, FAILS),
    ],
)
def test_a_command_means_the_same_as_pre_as_command_and_as_post(run, apx, project, command, as_pre, as_command):
    assert run(action="message", text="{{pre_output}}", call="output", pre=command)["outcome"] == as_pre
    assert len(apx.notices()) == (as_pre != QUIET)
    assert run(action="shell", command=command)["outcome"] == as_command
    assert run(action="shell", command="true", post=command)["outcome"] == as_command
    assert not (project.folder / "later").exists()


@pytest.mark.parametrize("guard", ["./check.sh", "test -d /mnt/no-such-disk", "grep -q absent file"])
def test_a_silent_no_stops_a_command_and_lets_pre_go_on(run, project, guard):
    assert run(action="shell", command=f"{guard}\ntouch later")["outcome"] == FAILS
    assert not (project.folder / "later").exists()
    assert run(action="message", text="{{pre_output}}", pre=f"{guard}\ngrep two file")["output"] == "two"


def test_fails_and_succeeds_judge_only_the_last_exit_code(run):
    assert run(action="message", text="x", call="fails", pre="cat gone | sort")["outcome"] == QUIET
    assert run(action="message", text="x", call="succeeds", pre="cat gone; cat gone | sort")["outcome"] == PRINTS


def test_the_error_names_the_stage_and_its_excuse_works(run):
    error = run(action="shell", command="echo start\ncat gone | gzip > z")["error"]

    assert error == (
        "The command failed at `cat gone`, which exited with code 1: cat: gone: No such file or directory. "
        "If that is expected, write `{ cat gone || true; } |`."
    )
    assert run(action="shell", command="echo start\n{ cat gone || true; } | gzip > z")["outcome"] == SUCCEEDS
    assert run(action="shell", command="sh -c 'cat gone | gzip > z'")["outcome"] == SUCCEEDS


def test_stderr_and_the_command_are_always_in_the_transcript(run, apx):
    run(action="shell", pre="echo a; echo first >&2", command="echo b; echo second >&2", post="echo third >&2")

    steps = apx.json("runs", "show")["steps"]
    assert [(step["kind"], step["title"], step["text"]) for step in steps] == [
        ("pre", "echo a; echo first >&2", "a\n[stderr]\nfirst"),
        ("command", "echo b; echo second >&2", "b\n[stderr]\nsecond"),
        ("post", "echo third >&2", "[stderr]\nthird"),
    ]


def test_a_slow_command_is_seen_as_it_runs_and_a_cancel_keeps_its_output(apx, project):
    apx.ok("secrets", "set", "key", stdin="first half\nsecond half")
    command = "echo copying; echo careful >&2; printf '%s\\n' \"$KEY\" | head -1; sleep 60"
    project.routine("slow", action="shell", command=command, env={"KEY": "secret://key"})
    apx.ok("apply")
    watched = apx.spawn("routines", "run", "slow")

    wait_for(lambda: "    careful" in watched.log.read_text())
    [step] = wait_for(lambda: apx.json("runs", "show", 1)["steps"])
    assert (step["title"], step["text"]) == (command, "copying\n[stderr]\ncareful")
    assert "first half" not in watched.log.read_text()

    apx.ok("runs", "cancel", 1)

    shown = apx.json("runs", "show", 1)
    assert shown["outcome"] == "cancelled"
    assert shown["steps"][0]["text"].startswith("copying")
    assert "failing" not in apx("status").text.lower()
    assert apx.notices() == []


def test_a_command_reaches_the_same_home(run, apx):
    assert run(action="shell", command='echo "$APX_HOME"')["output"] == str(apx.home)


def test_colour_codes_are_left_out(run):
    pre = r"printf '\033[1;31mlow\033[0m \033]8;;http://x\033\\stock\033]8;;\007\033(B'"
    assert run(action="message", text="{{pre_output}}", pre=pre)["output"] == "low stock"


def test_text_that_is_not_utf8_still_changes_and_the_notice_says_why_it_is_garbled(run, project):
    def read(price):
        project.file("price", price.encode("latin-1"))
        return run(action="message", text="{{pre_output}}", call="changed", pre="cat price")

    assert "iconv" in read("£100")["output"]
    assert read("£100")["outcome"] == QUIET
    assert read("¥100")["outcome"] == PRINTS
    assert read("100")["output"] == "100"


def test_a_message_is_not_sent_around_the_output_of_a_pre_that_said_no(run):
    assert run(action="message", text="Today: {{pre_output}}", pre="./check.sh")["outcome"] == QUIET
    assert run(action="message", text="Down. {{pre_output}}", pre="./check.sh", call="fails")["outcome"] == PRINTS


def test_a_long_secret_does_not_eat_a_long_output(run, apx):
    apx.ok("secrets", "set", "certificate", stdin="z" * 17_000)
    assert len(run(action="shell", command="seq 20000")["output"]) > 60_000


def test_an_agent_is_told_which_stage_of_a_command_failed(agent):
    (used,) = agent.use(("list", {}), tools={"commands": {"list": "cat gone | sort"}})
    assert (used.kind, used.text.splitlines()[0]) == ("refused", "`cat gone` failed with exit code 1.")
