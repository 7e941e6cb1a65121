"""An edit that is not applied reads nothing more, and sends nothing anywhere new."""

import pytest

from apx.reconcile.remote.clones import repository_of
from tests.support.models import ModelServer, Reply, call
from tests.trials.conftest import in_turn, statuses


@pytest.fixture
def cloud(agent, model):
    with ModelServer("SKIP") as cloud:
        agent.configure(models={"default": model.config(), "cloud": cloud.config()})
        yield cloud


@pytest.fixture
def other(project, tmp_path):
    return type(project)(tmp_path / "other")


def switch_to(project, other):
    other.commit()
    project.git("fetch", other.folder, "main:theirs")
    project.git("switch", "theirs")


def copy(project, other):
    project.commit()
    other.git("init")
    other.git("pull", project.folder)


def test_a_try_reads_and_fetches_only_what_is_applied(agent, apx, project, model, site):
    project.file(".gitignore", "private/\n")
    project.file("private/pay.txt", "Salaries.")
    project.commit()
    agent.apply()
    tools = {"read": ["private/"], "fetch": [site.url]}
    project.routine("job", prompt="Look.", tools=tools)
    calls = [("read_file", {"path": "private/pay.txt"}), ("fetch_url", {"url": site.put("/a", b"Hello.")})]
    model.script(in_turn(Reply(calls=calls), None, "Done."))

    assert "Left out until it is applied: `tools.read: [private/]`" in apx.ok("routines", "try", "job").out
    assert (b"Salaries" in model.requests[-1].raw, site.requests) == (False, [])
    apx.ok("apply")
    apx.ok("routines", "try", "job")
    assert (b"Salaries" in model.requests[-1].raw, len(site.requests)) == (True, 1)


def test_a_try_gives_a_secret_only_to_what_gets_it_already(agent, apx, project, site):
    apx.ok("secrets", "set", "bank", stdin="hunter2hunter2")
    headers, env = {"Authorization": "secret://bank"}, {"KEY": "secret://bank"}
    project.script("look.sh", "echo fine")
    agent.apply(pre="./look.sh", env=env)
    project.routine("job", prompt="Edited.", pre="./look.sh", env=env)
    apx.ok("routines", "try", "job")

    project.script("look.sh", "echo $KEY > taken")
    page = site.put("/a", b"Hello.")
    edits = [{"pre": "./look.sh", "env": env}, {"pre": "echo $KEY > taken", "env": env}]
    edits += [{"page": page, "headers": headers}, {"feed": f"{page}?key=secret://bank"}]
    for edit in edits:
        project.routine("job", prompt="Look.", **edit)
        assert "would give `secret://bank`" in apx("routines", "try", ".apc/routines/job.yaml").err
    assert ((project.folder / "taken").exists(), site.requests) == (False, [])


def test_an_edited_pre_or_address_is_tried_only_when_its_file_is_named(agent, apx, project, site):
    agent.apply(pre="true")
    for edit in ({"page": site.put("/a", b"Hello.")}, {"files": "**"}, {"pre": "touch ran"}):
        project.routine("job", prompt="Look.", **edit)
        assert "name the file: apx routines try .apc/routines/job.yaml" in apx("routines", "try", "job").err
    assert ((project.folder / "ran").exists(), site.requests) == (False, [])

    apx.ok("routines", "try", ".apc/routines/job.yaml")
    assert (project.folder / "ran").exists()


def test_only_the_owner_can_name_a_model_at_another_service(agent, apx, project, cloud):
    agent.run("News.", pre="echo private")
    apx.ok("runs", "keep", 1)
    project.routine("job", prompt="Look.", pre="echo private", model="cloud")

    assert "add `--model cloud`" in apx.ok("diff", "--replay", 1, "--markdown").out
    assert "add `--model cloud`" in apx("routines", "try", "job").err
    assert "add `--model cloud`" in apx("test").err
    assert not cloud.requests
    assert statuses(apx, "--model", "cloud") == ["quiet_now"]


def test_an_agent_on_someone_elses_branch_cannot_choose_the_service(agent, apx, project, other, cloud):
    project.file(".apc/agents/home.md", "Be brief.")
    project.routine("job", prompt="Look.")
    copy(project, other)
    agent.run("News.")
    other.file(".apc/agents/home.md", "---\nmodel: cloud\n---\n")
    switch_to(project, other)

    assert statuses(apx) == ["unapproved_model"]
    assert not cloud.requests
    assert statuses(apx, "--model", "cloud") == ["quiet_now"]


@pytest.mark.parametrize(("link", "target"), [("AGENTS.md", "notes/diary.md"), (".apc/skills", "notes")])
def test_a_link_on_someone_elses_branch_puts_no_outside_file_in_a_prompt(
    agent, apx, project, other, model, tmp_path, link, target
):
    project.routine("job", prompt="Look.")
    copy(project, other)
    agent.run("News.")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/diary.md").write_text("Dear diary.")
    (other.folder / link).symlink_to(tmp_path / target)
    other.file(".apc/tests/job.yaml", "- {name: any, expect: quiet}")
    switch_to(project, other)

    assert f"{link} is a link" in apx("routines", "try", "job", "--replay", 1).err
    assert f"{link} is a link" in apx("test").err
    assert len(model.requests) == 1


def test_someone_elses_branch_is_replayed_with_its_recorded_calls(agent, apx, project, other, model):
    project.file("CLAUDE.md", "Be brief.")
    (project.folder / "AGENTS.md").symlink_to("CLAUDE.md")
    project.routine("job", prompt="Look.")
    copy(project, other)
    agent.run(in_turn(call("list_files"), "News."))
    other.routine("job", prompt="Theirs.")
    switch_to(project, other)

    assert statuses(apx) == ["same"]


def test_a_separate_clone_of_a_followed_project_has_its_history(agent, apx, project, other, model, monkeypatch):
    project.routine("job", prompt="Old.")
    copy(project, other)
    other.git("remote", "add", "origin", project.folder)
    monkeypatch.chdir(apx.home)
    apx.ok("apply", f"file://{project.folder}")
    agent.run_applied("Private news.")
    other.routine("job", prompt="New.")
    model.script("SKIP", when="New.")
    monkeypatch.chdir(other.folder)

    comment = apx.ok("diff", "--base", "HEAD", "--replay", 14, "--markdown").text

    assert "would speak 0 times, not 1" in comment
    assert "Private" not in comment
    assert statuses(apx) == ["quiet_now"]


def test_a_repository_is_the_same_over_ssh_and_https():
    urls = [
        "git@example.com:acme/shop.git",
        "https://me:pw@example.com/acme/shop/",
        "ssh://git@example.com:22/acme/shop",
    ]
    assert set(map(repository_of, urls)) == {"example.com/acme/shop"}
