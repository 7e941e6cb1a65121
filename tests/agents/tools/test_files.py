import json
import os

import pytest

from apx.agents.permissions.read import ReadPolicy
from apx.errors import ApxError
from tests.support.apx import ProjectFolder


def reads(*paths):
    return [("read_file", {"path": path}) for path in paths]


def writes(*paths):
    return [("write_file", {"path": path, "content": "Written"}) for path in paths]


def allowed(paths, results):
    return [path for path, result in zip(paths, results, strict=True) if result.kind == "result"]


@pytest.mark.parametrize("in_git", [True, False])
def test_reading_stops_at_the_project_git_env_files_and_what_is_ignored(agent, project, tmp_path, in_git):
    project.file(".gitignore", "data/\n*.log")
    if in_git:
        project.commit()
    for path in (
        "data/orders.csv",
        "new/app.log",
        "new/notes.md",
        ".env",
        "app/.ENV.local",
        "../outside",
        "app/.Git/x",
    ):
        project.file(path, "needle")
    for link, target in {
        "out": "../outside",
        "keys": ".env",
        "orders": "data",
        "notes": "new/notes.md",
        "loop": ".",
    }.items():
        (project.folder / link).symlink_to(target)
    os.mkfifo(project.folder / "pipe")
    paths = [
        *(
            "../outside",
            "new/../new/notes.md",
            str(tmp_path / "outside"),
            "out",
            ".git/config",
            "app/.Git/x",
            "a\0b",
            "pipe",
        ),
        *(
            "DATA/orders.csv",
            "orders/orders.csv",
            "new/app.log",
            "app/.ENV.local",
            "keys",
            "notes",
            ".env",
            "data/orders.csv",
        ),
    ]

    *results, listing, found = agent.use(*reads(*paths), ("list_files", {}), ("search_files", {"text": "NEEDLE"}))

    assert allowed(paths, results) == ["notes"]
    assert "`tools.read: [.env]`" in results[-2].text
    assert "`tools.read: [data/]`" in results[-1].text
    assert listing.text.split() == [".apc/", ".gitignore", "app/", "loop/", "new/", "notes", "pipe"]
    assert found.text == "new/notes.md:1: needle\nnotes:1: needle"


def test_a_grant_opens_what_it_names_and_no_more(agent, project):
    project.file(".gitignore", "data/\ndatabase/\nlogs/")
    paths = ["data/shop/orders.csv", "data/other.csv", "database/x", ".env", ".env.live", "logs/a.txt", "logs/a.key"]
    for path in paths:
        project.file(path, "needle")

    *results, found = agent.use(
        *reads(*paths), ("search_files", {"text": "needle"}), tools={"read": ["./data/shop/", ".env", "logs/*.txt"]}
    )

    assert allowed(paths, results) == ["data/shop/orders.csv", ".env", "logs/a.txt"]
    assert [line.partition(":")[0] for line in found.text.splitlines()] == [
        ".env",
        "data/shop/orders.csv",
        "logs/a.txt",
    ]


def test_a_repository_inside_the_project_or_around_it_keeps_its_own_rules(workspace, project, tmp_path):
    project.file(".gitignore", "private/")
    project.commit()
    inner = ProjectFolder(project.folder / "vendor")
    inner.file(".gitignore", "*.dat")
    inner.commit()
    inner.file("a.dat", "x")
    project.file("private/shop/notes.md", "x")

    with pytest.raises(ApxError, match="ignored by git"):
        ReadPolicy(workspace.home, project.folder).resolve_readable("vendor/a.dat")
    assert (
        ReadPolicy(workspace.home, project.folder / "private/shop")
        .resolve_readable("notes.md")
        .endswith("/shop/notes.md")
    )


@pytest.mark.parametrize("repository", [None, ".", ".."])
def test_a_gitignore_that_names_everything_leaves_nothing_readable(workspace, project, repository):
    if repository:
        project.git("init", repository)
    project.file(".gitignore", "*")
    project.file("notes.md", "x")

    assert list(ReadPolicy(workspace.home, project.folder).entries(".")) == []


def test_apxs_own_files_are_out_of_reach_even_inside_the_project_and_granted(workspace, tmp_path):
    reach = ReadPolicy(workspace.home, tmp_path, ["."])

    for path in ("apx-home/config.yaml", "apx-home/state/ledger.db", "APX-HOME/State/secrets/x"):
        with pytest.raises(ApxError, match="apx's own"):
            reach.resolve_relative(path)
    assert [path for path, _ in reach.entries("apx-home")] == ["apx-home/home"]


def test_a_long_file_is_read_whole_a_page_at_a_time(agent, project):
    project.file("long.txt", "é" * 20_000 + "end")
    project.file("photo.png", b"\x89PNG\0")

    first, rest, end, photo = agent.use(
        *(("read_file", {"path": "long.txt", "offset": offset}) for offset in (0, 16_334, -3)), *reads("photo.png")
    )

    assert first.text == "é" * 16_334 + "\n[… 3,669 more characters: continue with offset=16334]"
    assert (rest.text, end.text, photo.kind) == ("é" * 3666 + "end", "end", "refused")


def test_writing_needs_a_grant_and_says_which(agent, project):
    project.file("reports/log.md", "Begun. ")
    (project.folder / "reports/up").symlink_to("..")
    paths = ["reports/new/9\u202fAM.md", "reports-old/x", "reports/up/x", "reports/../x", "reports/new"]

    *results, _ = agent.use(
        *writes(*paths),
        ("write_file", {"path": "reports/log.md", "content": "Ended.", "append": True}),
        tools={"write": ["reports/"]},
    )

    assert allowed(paths, results) == ["reports/new/9\u202fAM.md"]
    assert "`tools.write: [reports-old/]`" in results[1].text
    assert (project.folder / "reports/new/9\u202fAM.md").read_text() == "Written"
    assert (project.folder / "reports/log.md").read_text() == "Begun. Ended."


def test_no_grant_lets_an_agent_write_instructions_or_anything_that_gets_run(agent, apx, project, tmp_path):
    project.script("bin/helper", "true")
    project.file("CLAUDE.md", "Rules")
    (project.folder / "AGENTS.md").symlink_to("CLAUDE.md")
    (project.folder / ".apc/agents").symlink_to("../staff")
    (project.folder / "linked.sh").symlink_to("real")
    project.routine(
        "other",
        action="shell",
        command="cd out && sh job; python later.py data.csv; sh ../linked.sh hooks/*.sh; ./soon",
    )
    server = {"command": "node", "args": ["crm.mjs"], "envFile": "crm.vars", "enabled": False}
    project.file(".apc/mcps.json", json.dumps({"mcpServers": {"crm": server}}))
    neighbour = ProjectFolder(tmp_path / "neighbour")
    neighbour.routine("theirs", action="shell", command=f"sh {project.folder}/shared.sh; sh ../acme/também.sh")
    apx.ok("apply", neighbour.folder)
    paths = [
        *(
            ".apc/routines/x.yaml",
            ".APC/mcps.json",
            ".ap\u200cc/x",
            ".GIT/hooks/x",
            "agents.MD",
            "docs/AGENTS.md",
            "CLAUDE.md",
        ),
        *(
            "out/.gitignore",
            "staff/boss.md",
            ".env",
            "bin/helper",
            "out/job",
            "OUT/Later.py",
            "out/soon",
            "real",
            "out/hooks/a.sh",
            "crm.mjs",
        ),
        *("crm.vars", "shared.sh", "tambe\u0301m.sh", "out/data.csv", "out/unused.py", "python/notes.md"),
    ]

    results = agent.use(*writes(*paths), tools={"write": ["."]})

    assert allowed(paths, results) == ["out/data.csv", "python/notes.md"]
    assert apx.json("diff")["changes"] == []


def test_a_script_whose_name_needs_quoting_cannot_be_written(agent, project):
    commands = {
        "notes/my job": r"sh notes/my\ job",
        "notes/piped job": r"cat notes/piped\ job | sh",
        "notes/inner job": r"sh -c 'sh notes/inner\ job'",
        "notes/sum up": "awk -f 'notes/sum up' data",
        "notes/my data.csv": r"cat notes/my\ data.csv",
    }
    for number, command in enumerate(commands.values()):
        project.routine(f"other-{number}", action="shell", command=command)

    results = agent.use(*writes(*commands), tools={"write": ["notes/"]})

    assert allowed(commands, results) == ["notes/my data.csv"]


def test_a_loop_of_links_does_not_hide_one_that_leads_out(workspace, project):
    project.file("../outside/notes.md", "Private")
    for link, target in {"loop": "loop", "out": "../outside", "way": "loop/../out"}.items():
        (project.folder / link).symlink_to(target)

    for path in ("way", "way/notes.md"):
        with pytest.raises(ApxError, match="leads out"):
            ReadPolicy(workspace.home, project.folder).resolve_readable(path)


def test_appending_to_a_hard_link_leaves_the_other_file_alone(agent, project, tmp_path):
    project.file("log.md", "Begun. ")
    (tmp_path / "other").hardlink_to(project.folder / "log.md")

    agent.use(("write_file", {"path": "log.md", "content": "Ended.", "append": True}), tools={"write": ["log.md"]})

    assert (project.folder / "log.md").read_text() == "Begun. Ended."
    assert (tmp_path / "other").read_text() == "Begun. "


def test_in_a_followed_remote_the_checkout_is_in_reach_and_the_rest_of_the_state_is_not(workspace):
    checkout = workspace.home.folder("clones", "shop", "commit")
    (checkout / "notes.md").write_text("x")
    (checkout / "ledger").symlink_to("../../../ledger.db")

    assert [path for path, _ in ReadPolicy(workspace.home, checkout).files(".")] == ["notes.md"]


def test_an_offset_far_past_the_end_gives_nothing_and_the_run_goes_on(agent, project):
    (project.folder / "notes.md").write_text("Flour")

    listed, read = agent.use(("list_files", {"offset": 10**30}), ("read_file", {"path": "notes.md", "offset": 10**30}))

    assert [(step.kind, step.text) for step in (listed, read)] == [("result", "")] * 2
