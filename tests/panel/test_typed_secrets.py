"""A secret's value that is typed into a file, or that was recorded before it became a secret."""

import json
import re

import pytest

SECRET = "Zq7xK2mPv9LtR4wN8bYc3HdF6j"


def test_a_file_with_a_secrets_value_is_refused_and_never_reaches_the_ledger(apx, project, panel):
    apx.ok("secrets", "set", "shop", stdin=SECRET)
    apx.ok("apply")
    project.write("job.yaml", f"action: shell\ncommand: sync-shop\n# The key is {SECRET}\n")
    project.file(".apc/mcps.json", json.dumps({"crm": {"command": "crm", "args": [SECRET]}}))

    for command in ("check", "diff", "apply"):
        said = apx(command)
        assert said.exit_code == 1
        assert "job.yaml:3: The value of the secret `shop` is typed here, where git would keep it." in said.text
        assert "Write `secret://shop` in its place." in said.text
    assert "secret shop is typed here" in panel.words("/mend/acme/job.yaml")
    assert apx.json("routines") == []
    assert not any(SECRET.encode() in file.read_bytes() for file in apx.home.glob("state/ledger.db*"))


def test_no_command_writes_a_secrets_value_into_a_file(apx, project):
    apx.ok("secrets", "set", "shop", stdin=SECRET)
    apx.ok("apply")

    assert "typed here" in apx("routines", "add", "job", "--every", "1h", f"Use {SECRET}").err
    assert "typed here" in apx("mcps", "add", "crm", "--", "crm", f"-k{SECRET}").err
    assert [file for file in project.folder.rglob("*") if file.is_file()] == []


def test_a_routine_that_was_applied_with_the_value_keeps_running_until_it_is_mended(apx, project):
    project.routine("job", action="shell", command=f"echo {SECRET} > seen.txt")
    apx.ok("apply")

    assert "acme/.apc/routines/job.yaml:2: The value" in apx.ok("secrets", "set", "shop", stdin=SECRET).err
    assert apx("apply").exit_code == 1
    apx.ok("routines", "run", "job")
    assert (project.folder / "seen.txt").read_text() == f"{SECRET}\n"

    project.routine("job", action="shell", command='echo "$KEY" > seen.txt', env={"KEY": "secret://shop"})
    apx.ok("apply")


@pytest.mark.parametrize("value", ["postgres", "1234", "/srv/backups", "shop-key-1"])
def test_a_secret_that_is_an_ordinary_word_or_its_own_name_stops_no_file(apx, project, value):
    apx.ok("secrets", "set", "shop-key-1", stdin=value)
    command = "docker exec postgres pg_dump -p 1234 > /srv/backups/shop.sql"
    project.routine("job", action="shell", command=command, env={"KEY": "secret://shop-key-1"})

    apx.ok("apply")


def test_what_was_recorded_before_it_became_a_secret_is_shown_nowhere(apx, project, panel):
    text = f"{'word ' * 10}{SECRET} " * 3
    project.routine("say", name=f"Say {SECRET}", action="message", pre=f"echo {text}", text="{{pre_output}}")
    project.routine("fail", action="shell", command=f"echo {text} >&2; exit 3")
    project.file(".apc/mcps.json", json.dumps({"crm": {"command": "crm", "args": [SECRET]}}))
    project.commit()
    apx.ok("apply")
    apx.ok("routines", "run", "say")
    apx("routines", "run", "fail")
    apx.ok("tasks", "add", text[:77])
    apx.ok("remind", "tomorrow", text)
    apx.ok("secrets", "set", "shop", stdin=SECRET)
    project.routine("new", action="shell", command=f"echo {SECRET}")

    listings = ["routines", "runs", "inbox", "tasks", "remind", "history", "status", "mcps", "diff", "check", "apply"]
    others = ["routines show say", "routines log fail", "runs show 1", "diff --base HEAD", "doctor --offline"]
    for command in (*listings, *others, "routines run say --dry-run"):
        assert SECRET[:4] not in apx(*command.split()).text, command
        assert SECRET[:4] not in json.dumps(apx.json(*command.split())), command
    pages, seen = ["/"], {"/"}
    for path in pages:
        page = panel.get(path).text
        assert SECRET[:4] not in page, path
        links = set(re.findall(r'href="(/(?!static)[^"#?]*)', page)) - seen
        pages += links
        seen |= links
    assert {"/runs/1", "/runs/2", "/mend/acme/new.yaml"} <= seen


def test_a_weak_secret_leaves_the_ids_and_times_in_json_alone(apx, project, clock):
    project.routine("job", action="message", text="acme in 2027")
    apx.ok("apply")
    apx.ok("routines", "run", "job")
    (before,) = apx.json("runs")
    for value in ("acme", "2027", "notified"):
        apx.ok("secrets", "set", f"weak-{value}", stdin=value)

    assert apx.json("runs") == [before | {"output": "[secret] in [secret]"}]


def test_a_value_that_is_too_short_to_mask_is_not_stored_in_silence(apx, panel):
    assert "cannot be masked" in apx.ok("secrets", "set", "pin", stdin="123").err
    assert "cannot be masked" in panel.ok("/secrets/pin", {"value": "123"})["message"]
