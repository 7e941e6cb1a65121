import os
import subprocess
import sys

import pytest

from apx.cli import COMMANDS

LISTINGS = "routines runs agenda history inbox tasks usage projects agents mcps extensions channels secrets status diff"


def in_a_process(*arguments, **env):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=os.environ | env)


def test_help_lists_every_command_and_each_has_its_own(apx):
    overview = apx.ok("--help").out
    for command in COMMANDS:
        assert f"\n  {command} " in overview
        assert apx.ok(command, "--help").out.startswith(f"Usage: apx {command}")
    assert "Run a routine now" in apx.ok("routines", "help").out


@pytest.mark.parametrize("command", LISTINGS.split())
def test_every_listing_works_on_a_new_home_in_words_and_in_json(apx, command):
    assert apx.ok(command).out.strip()
    assert isinstance(apx.json(command), list | dict)


@pytest.mark.parametrize(
    ("arguments", "exit_code", "reason"),
    [
        (["rutines"], 2, "routines"),
        (["routines", "run"], 2, "Missing argument"),
        (["agenda", "--from", "soon"], 2, "not a date"),
        (["routines", "run", "nope"], 1, "no routine `nope`"),
        (["runs", "show", 10**30], 1, "no run"),
        (["apply", "nowhere"], 1, "no folder nowhere"),
        (["check"], 1, "apx init"),
        (["projects", "rm", "home"], 1, "built in"),
    ],
)
def test_an_error_is_a_line_or_two_with_its_exit_code(apx, arguments, exit_code, reason):
    said = apx(*arguments)

    assert (said.exit_code, said.out) == (exit_code, "")
    assert reason in said.err
    assert said.err.count("\n") <= 2


def test_an_option_before_a_subcommand_is_the_subcommands(apx, project):
    apx.ok("apply")
    apx.ok("routines", "-p", "home", "add", "hello", "Hi")

    assert apx.json("routines")[0]["project"] == "home"
    assert "No such option" in apx("routines", "-p", "acme", "rm", "hello").err


def test_a_project_that_was_never_applied_is_said_to_give_way_to_home(apx, project):
    assert "has not been applied" in apx.ok("routines", "add", "hello", "Hi").err
    assert apx.json("routines")[0]["project"] == "home"


def test_an_argument_that_is_not_text_is_refused(apx):
    assert apx("routines", "run", os.fsdecode(b"\xff")).exit_code == 2


def test_init_makes_a_project_that_runs_and_never_overwrites(apx, tmp_path):
    apx.ok("init", "shop")
    apx.ok("apply", "shop")
    assert apx.json("routines", "run", "hello")["output"].startswith("Hello from apx. It is ")

    example = tmp_path / "shop/.apc/routines/hello.yaml"
    example.write_text("mine")
    apx.ok("init", "shop")
    assert example.read_text() == "mine"


def test_the_secretary_is_four_ordinary_routines_in_home(apx):
    apx.ok("init", "--secretary")
    apx.ok("init", "--secretary")

    assert sorted(routine["action"] for routine in apx.json("routines")) == ["agent", "agent", "team", "watch"]
    assert sorted(routine["action"] for routine in apx.json("routines") if routine["enabled"]) == ["team", "watch"]
    assert apx.json("diff")["changes"] == []


def test_a_listing_loads_no_heavy_library(apx, project):
    project.routine("job", schedule="0 9 * * *", action="shell", command="true")
    apx.ok("apply")
    listings = ["routines", "runs", "history", "inbox", "tasks", "usage", "extensions", "secrets"]
    program = f"import sys; from apx.cli import run; assert not any(run([name]) for name in {listings})"

    loaded = set(in_a_process("-c", f"{program}; print(*sys.modules)").stdout.splitlines()[-1].split())

    assert "sqlite3" in loaded
    heavy = {"pydantic", "yaml", "apx.system.git", "rich", "asyncio", "cronsim", "httpx2", "markdown_it", "logging"}
    assert not heavy & loaded


# How many modules each loaded in the first release, beyond the libraries that any listing needs.
RELEASED_IMPORTS = {
    "routines": 31,
    "routines log job": 39,
    "routines show job": 202,
    "runs": 34,
    "agenda": 194,
    "history": 25,
    "inbox": 31,
    "tasks": 40,
    "usage": 25,
    "projects": 25,
    "agents": 57,
    "mcps": 185,
    "extensions": 35,
    "channels": 213,
    "secrets": 24,
    "status": 174,
}


def test_no_listing_loads_more_modules_than_it_did_in_the_release(apx, project):
    project.routine("job", schedule="0 9 * * *", action="shell", command="true")
    apx.ok("apply")
    apx.ok("status")
    program = """
import dataclasses, json, sqlite3, sys, typer, zoneinfo
before = len(sys.modules)
import apx.__main__, apx.cli
assert not apx.cli.run(sys.argv[1:])
print(len(sys.modules) - before)"""

    for listing, released in RELEASED_IMPORTS.items():
        loaded = int(in_a_process("-c", program, *listing.split()).stdout.splitlines()[-1])
        assert loaded <= released, listing


def test_the_shell_can_complete_a_routines_id(apx, project):
    project.routine("low-stock", action="shell", command="true")
    apx.ok("apply")

    completed = in_a_process(
        "-m", "apx", _APX_COMPLETE="complete_bash", COMP_WORDS="apx routines run lo", COMP_CWORD="3"
    )

    assert completed.stdout.split() == ["low-stock"]


def test_a_secret_is_set_and_removed_by_its_reference(apx):
    apx.ok("secrets", "set", "secret://bank", stdin="a-long-password")
    assert apx.json("secrets") == [{"name": "bank"}]

    apx.ok("secrets", "rm", "secret://bank")

    assert apx.json("secrets") == []


def test_the_advice_after_adding_a_server_keeps_the_project_that_was_named(apx, project):
    apx.ok("apply")

    added = apx("mcps", "-p", "home", "add", "crm", "--url", "https://crm.example/mcp")

    assert "Added crm to home. Try it with: apx mcps test crm --project home" in added.text
