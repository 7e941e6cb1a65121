import os

from tests.support.agents import declare, plain
from tests.support.models import Reply, error
from tests.trials.conftest import snapshot

FILE = ".apc/routines/job.yaml"


def test_a_try_uses_the_file_on_disk_reads_for_real_and_changes_nothing(agent, apx, project, model):
    project.file("stock.csv", "flour,2\n")
    declare(project, files=plain(project))
    agent.apply()
    tools = {"write": ["out/"], "commands": {"order": "touch ordered", "fetch_url": "touch fetched"}, "ask": ["order"]}
    keys = {"pre": "echo low", "call": "new", "post": "touch posted", "memory": True, "tools": tools}
    project.routine("job", prompt="Edited: {{pre_output}}", **keys)
    calls = [
        ("read_file", {"path": "stock.csv"}),
        ("remember", {"notes": "Seen."}),
        ("write_file", {"path": "out/a.md", "content": "A"}),
        ("task_create", {"title": "Buy flour"}),
        ("order", {"input": "flour"}),
        ("fetch_url", {}),
        ("files__write_file", {"path": "out/b.md", "content": "B"}),
    ]
    model.script(Reply(calls=calls), "Order flour.")
    before = snapshot(apx, project.folder)

    tried = apx.json("routines", "try", FILE)

    proposal = 'Proposes: order {"input": "flour"}'
    assert (tried["verdict"], tried["text"], tried["tokens"]) == ("notice", f"Order flour.\n{proposal}", 220)
    assert [made.split()[0] for made in tried["not_made"]] == [name for name, _ in calls[2:] if name != "order"]
    assert model.requests[0].prompt.startswith("Edited:")
    assert "flour,2" in model.requests[1].results[0]
    assert snapshot(apx, project.folder) == before
    assert "220" in apx.ok("usage").out


def test_a_file_that_was_never_applied_counts_against_the_days_tokens(agent, apx, project):
    agent.configure(daily_tokens=100)
    apx.ok("apply")
    file = project.routine("fresh", prompt="Look.")
    before = snapshot(apx, project.folder)

    assert "It would stay quiet" in apx.ok("routines", "try", file).out
    again = apx("routines", "try", "fresh")

    assert again.exit_code == 1
    assert "tokens are spent" in again.out
    assert "(not applied)" in apx.ok("usage").out
    assert snapshot(apx, project.folder) == before


def test_a_try_tells_a_closed_gate_a_broken_pre_and_a_failed_model_apart(agent, apx, project, model):
    agent.run(pre="echo same", call="changed")
    model.script("News.")
    assert "If the gate were open, it would speak" in apx.ok("routines", "try", "job").out

    project.routine("job", prompt="Look.", pre="true", call="output")
    assert "stop at the gate, because `pre` printed nothing" in apx.ok("routines", "try", FILE).out

    project.routine("job", prompt="Look.", pre="nosuchtool", call="output")
    assert apx.json("routines", "try", FILE)["verdict"] == "failed"
    assert len(model.requests) == 2

    project.routine("job", prompt="Look.")
    model.script(error(400))
    failed = apx("routines", "try", "job")
    assert (failed.exit_code, failed.out.splitlines()[0]) == (1, "It would fail:")


def test_a_command_is_not_tried(apx, project):
    project.routine("job", action="shell", command="touch done")

    assert "--dry-run" in apx("routines", "try", "job").err
    assert not (project.folder / "done").exists()


def test_someone_elses_branch_can_be_replayed_and_not_tried(agent, apx, project, model, tmp_path):
    project.routine("job", prompt="Look.", pre="echo 1")
    project.commit()
    agent.run(pre="echo 1")
    other = type(project)(tmp_path / "other")
    other.git("init")
    other.git("pull", project.folder)
    other.routine("job", prompt="Theirs.", pre="echo 1")
    other.commit()
    project.git("fetch", other.folder, "main:theirs")
    project.git("switch", "theirs")

    assert "not made in this clone" in apx("routines", "try", "job").err
    assert not model.asked("Theirs.")
    assert "replayed on its last run" in apx.ok("diff", "--base", "main", "--replay", 5).out
    assert model.asked("Theirs.")


def test_a_try_of_a_files_routine_leaves_its_file_new(agent, apx, project, model):
    agent.apply(files="inbox/*.txt")
    os.utime(project.file("inbox/a.txt", "An invoice."), (0, 0))
    model.script("An invoice came.")

    assert apx.json("routines", "try", "job")["verdict"] == "notice"
    assert "inbox/a.txt" in agent.run_applied("Again.").requests[0].prompt
    (replayed,) = apx.json("routines", "try", "job", "--replay", 1)["runs"]
    assert replayed["status"] == "same"
    assert model.requests[-1].prompt == model.requests[-2].prompt
