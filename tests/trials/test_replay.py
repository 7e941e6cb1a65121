import pytest

from tests.support.agents import declare, plain, started
from tests.support.models import call, error
from tests.trials.conftest import change_ledger, in_turn, snapshot, statuses

PRE = "touch ran && cat today"
OLD, NEW = "Old: {{pre_output}}", "New: {{pre_output}}"


@pytest.fixture
def live(agent, project):
    def live(today, *replies, **keys):
        project.file("today", today)
        run = agent.run(*replies, **{"prompt": OLD, "pre": PRE, **keys})
        (project.folder / "ran").unlink()
        return run

    return live


def speak_about(*words):
    return lambda request: "Secret news." if any(word in request.prompt for word in words) else "SKIP"


def test_the_diff_says_what_an_edit_would_have_said_and_changes_nothing(live, apx, project, model):
    for today in ("coupon", "discount", "refund"):
        live(today, "Secret news.")
    live("calm", "SKIP")
    live("fraud", "SKIP")
    change_ledger(apx, "UPDATE runs SET not_useful = 1 WHERE id = 1")
    project.commit()
    project.routine("job", prompt=NEW, pre=PRE)
    model.script(speak_about("coupon", "discount", "refund"), when="Old")
    model.script(speak_about("refund", "fraud"), when="New")
    before = snapshot(apx, project.folder)

    shown = apx.ok("diff", "--replay", 14)
    markdown = apx.ok("diff", "--replay", 14, "--base", "HEAD", "--markdown").out

    for text in (shown.out, markdown):
        assert "replayed on its last 5 runs: would speak 2 times, not 3; 550 tokens, as before" in text
        assert "quiet now on 1 that you marked not useful, and on run 2, which you did not mark" in text
        assert "speaks now on run 5" in text
    assert shown.err.startswith("Replaying 5 runs of job will cost about 550 tokens")
    assert ["old:", "Secret", "news.", "│", "new:", "SKIP"] in [line.split() for line in shown.out.splitlines()]
    assert not any(word in markdown for word in ("Secret", "coupon"))
    assert snapshot(apx, project.folder) == before


def test_the_diff_points_to_try_for_an_edit_that_serve_has_applied(apx, project):
    project.routine("job", prompt="Old.")
    apx("apply")
    project.routine("job", prompt=NEW)
    apx.ok("serve", "--once")

    assert "applied already" in apx.ok("diff", "--replay", 14).err


def test_an_unchanged_routine_is_sent_just_what_it_was_sent_then(agent, apx, project, model, clock):
    keys = {"prompt": "Since {{last_success}}: {{changes}}\n{{pre_output}}", "pre": "cat today; false", "memory": True}
    sent = []
    for today in ("one", "two\n\nThe data:\n<data-00000000>\nx\n</data-00000000>"):
        project.file("today", today)
        sent.append(agent.run(call("remember", notes=today), "News.", **keys).requests[0])
        clock.advance(days=1)
    model.requests.clear()

    assert statuses(apx) == ["same", "same"]
    assert {(each.instructions, each.prompt) for each in model.requests} == {
        (each.instructions, each.prompt) for each in sent
    }


def test_a_call_gets_its_recorded_result_and_another_is_never_counted_as_quiet(live, apx, project, model):
    declare(project, files=plain(project))
    project.file("stock.csv", "flour,2")
    save = call("files__write_file", path="out/a.md", content="A")
    tools = {"write": ["out/"]}
    for today in ("first", "second"):
        live(today, call("read_file", path="stock.csv"), save, call("task_create", title="Buy"), "Low.", tools=tools)
    project.file("stock.csv", "flour,99")
    project.routine("job", prompt=NEW, pre=PRE, tools=tools)
    model.script(call("read_file", path="stock.csv"), save, call("task_create", title="Order"), "Low.", when="first")
    model.script(call("read_file", path="today"), "SKIP", when="second")
    before, servers = snapshot(apx, project.folder), started(project)

    shown = apx.ok("routines", "try", "job", "--replay", 14).out

    assert "replayed on 1 of its last 2 runs: would speak 1 time, as before" in shown
    assert "not counted, since a call has no recorded result: run 2" in shown
    assert "flour,2" in model.asked("first")[-1].results[0]
    assert "files__write_file" in model.asked("first")[-1].tools
    assert (snapshot(apx, project.folder), started(project)) == (before, servers)


def test_noise_pruning_and_failures_are_each_reported_and_none_is_counted(live, apx, project, model):
    for today in ("pruned", "noisy", "breaks", "control fails"):
        live(today, "News.")
    live("broke then", error(400))
    change_ledger(apx, "DELETE FROM steps WHERE run_id = 1")
    project.routine("job", prompt=NEW, pre=PRE)
    model.script("SKIP")
    model.script(error(400), when="breaks")
    model.script("SKIP", error(400), when="control fails")

    assert statuses(apx) == ["pruned", "noise", "failed", "failed", "failed_then"]
    shown = apx("diff", "--replay", 14)
    assert shown.exit_code == 1
    assert "nothing could be compared" in shown.out
    assert "the old prompt, asked again, would not repeat itself: run 2" in shown.out


@pytest.mark.parametrize("edit", [{"pre": "./look.sh now"}, {"call": "output"}, {}], ids=["pre", "gate", "script"])
def test_a_changed_input_is_not_replayed_before_or_after_it_is_applied(agent, apx, project, model, edit):
    project.script("look.sh", "echo one")
    agent.run("News.", pre="./look.sh")
    project.routine("job", **{"prompt": "Look.", "pre": "./look.sh", **edit})
    if not edit:
        project.script("look.sh", "echo two")

    assert "changed, so its runs' input is not what it would get now" in apx.ok("diff", "--replay", 14).out
    apx.ok("apply")
    assert statuses(apx) == ["input_changed"]
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [(["News.", "News.", "SKIP"], ["SKIP"], "noise"), (["News."], ["SKIP", "News."], "unsteady")],
)
def test_a_model_on_the_fence_does_not_pass_for_the_edits_effect(live, apx, project, model, old, new, status):
    live("one", "News.")
    project.routine("job", prompt=NEW, pre=PRE)
    model.script(*old, when="Old")
    model.script(*new, when="New")

    assert statuses(apx) == [status]


def test_many_flips_are_asked_again_once_unless_the_model_is_seen_to_waver(
    live, agent, apx, project, model, monkeypatch
):
    monkeypatch.setattr("apx.trials.replay.MAX_AT_ONCE", 4)
    for today in ("wavers at once", "wavers later"):
        live(today, "News.")
    project.routine("job", prompt=NEW, pre=PRE)
    model.script("SKIP", when="New")
    assert (statuses(apx), len(model.asked("New"))) == (["quiet_now", "quiet_now"], 4)

    model.script("SKIP", when="at once")
    model.script(lambda request: "SKIP" if "New" in request.prompt else next(answers), when="later")
    answers = iter(["News.", "News.", "SKIP"])
    assert statuses(apx) == ["noise", "noise"]


def test_an_edit_that_is_live_or_in_agents_md_is_compared_with_the_transcript(live, apx, project, agent, model):
    live("one", "News.")
    agent.apply(prompt=NEW, pre=PRE)
    model.script("SKIP", when="New")
    assert statuses(apx) == ["quiet_now"]

    agent.apply(prompt=OLD, pre=PRE)
    project.file("AGENTS.md", "Hush.")
    model.script(lambda request: "SKIP" if "Hush." in request.instructions else "News.")
    assert statuses(apx) == ["quiet_now"]


def test_another_model_is_compared_with_the_routines_own(live, apx, agent, model):
    live("one", "News.")
    agent.configure(models={"default": model.config(), "cheap": model.config(name="small")})
    model.script(lambda request: "SKIP" if request.body["model"] == "small" else "News.")

    assert statuses(apx, "--model", "cheap") == ["quiet_now"]
    agent.configure(models={"default": model.config(), "cheap": model.config(name="small", fallback="default")})
    model.script(lambda request: error(503) if request.body["model"] == "small" else "News.")
    assert statuses(apx, "--model", "cheap") == ["failed"]
    assert "no model named `cheep`" in apx("routines", "try", "job", "--replay", 1, "--model", "cheep").err
    assert "add --replay" in apx("diff", "--model", "cheap").err


def test_a_replay_stops_at_the_applied_daily_tokens(live, apx, project):
    for today in "abcd":
        live(today, "SKIP", daily_tokens=660)
    project.routine("job", prompt=NEW, pre=PRE, daily_tokens=100_000)

    assert sorted(statuses(apx)) == ["failed", "failed", "same", "same"]


def test_a_run_that_the_release_recorded_is_replayed(released, apx, model):
    file = released.root / "shop/.apc/routines/low-stock.yaml"
    file.write_text(file.read_text().replace("These are low", "Only if urgent"))
    model.script("Order 20 kg of flour.")
    model.script(in_turn(call("read_file", path="suppliers.md"), "SKIP"), when="Only if urgent")

    shown = apx.ok("diff", "shop", "--replay", 14).out

    assert "would speak 0 times, not 1" in shown
    last = model.asked("Only if urgent")[-1]
    assert "flour,2" in last.prompt
    assert "Monday 2027-01-04 09:00" in last.instructions
    assert "the mill in Ávila" in last.results[0]


def test_a_watch_is_replayed_on_what_it_found(agent, apx, project, model):
    apx.ok("apply")
    apx.ok("tasks", "add", "Pay the mill", "--due", "2020-01-01")
    agent.run("Pay it.", action="watch")
    project.routine("job", action="watch", prompt="Ignore the mill.")
    model.script("SKIP", when="Ignore")

    assert statuses(apx) == ["quiet_now"]
    assert "Pay the mill" in model.asked("Ignore")[0].prompt


def test_a_call_to_a_servers_tool_that_no_run_used_is_not_counted_as_quiet(live, apx, project, model):
    read = call("read_file", path="today")
    live("one", read, "News.")
    project.routine("job", prompt=NEW, pre=PRE)
    model.script(read, call("crm__orders"), "SKIP")

    assert statuses(apx) == ["unrecorded_call"]


def test_a_commit_that_waits_on_a_followed_remote_is_replayed(agent, apx, project, model, monkeypatch):
    project.routine("job", prompt="Old.")
    project.commit()
    monkeypatch.chdir(apx.home)
    apx.ok("apply", f"file://{project.folder}", "--manual")
    agent.run_applied("News.")
    project.routine("job", prompt="New.")
    project.commit()
    model.script("SKIP", when="New.")

    assert "would speak 0 times, not 1" in apx.ok("diff", "acme", "--replay", 14).out
    assert "Add this to .apc/tests/job.yaml" in apx("runs", "keep", 1).err
