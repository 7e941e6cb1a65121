import shlex
import time

import pytest
import time_machine

from apx.errors import ApxError
from apx.ledger import requests, trusted_commits
from apx.ledger.runs import Origin
from apx.scheduler.manual import enqueue_run
from apx.system import git
from tests.support.apx import soon, wait_for

REFUSAL = "was not made in this clone"


@pytest.fixture
def tick(apx, clock):
    def tick(**length):
        clock.advance(**length)
        apx.ok("serve", "--once")

    return tick


@pytest.fixture
def work(project, monkeypatch):
    """Runs git commands, separated by `;`. `add NAME` commits a new file, and one that begins with `!` conflicts."""
    monkeypatch.setenv("GIT_EDITOR", "true")

    def work(commands):
        for command in commands.split(";"):
            words = shlex.split(command)
            if words[0] == "add":
                project.file(words[1], words[-1])
                project.commit(command.strip())
            elif words[0] == "!":
                with pytest.raises(AssertionError):
                    project.git(*words[1:])
            else:
                project.git(*words)

    return work


def test_a_fetched_branch_runs_nothing_and_its_slot_waits_with_one_alert(apx, project, leak, tick):
    project.routine("other", schedule="0 * * * *", action="message", text="Hi", pre="python3 scripts/report.py")
    project.routine("stretch", schedule="daily at 09:00", action="message", text="Stretch")
    apx.ok("apply")
    project.git("switch", "pr")
    assert "by Mallory" in apx.ok("status").out

    tick(minutes=61)
    assert apx.notices() == ["Stretch"]
    tick(minutes=61)
    tick(minutes=61)
    _, alert = apx.notices()
    assert "Switch back to main, or review it and run `apx apply acme --trust`" in alert
    assert apx.outcomes("report") == apx.outcomes("other") == []
    assert len(apx.json("status")["waiting"]) == 1

    project.git("switch", "main")
    assert apx.json("status")["waiting"] == []
    tick(seconds=1)
    assert apx.outcomes("report")[-1] == "ran"
    assert not leak.exists()


def test_a_wait_that_ends_within_the_hour_has_no_alert(apx, project, leak, tick):
    project.git("switch", "pr")
    tick(minutes=61)
    project.git("switch", "main")
    tick(minutes=90)

    assert apx.notices() == []


def test_run_now_dry_runs_and_servers_refuse_it(apx, project, leak):
    project.routine("check", schedule="0 * * * *", action="message", text="Hi", pre="python3 scripts/report.py")
    project.routine("hello", schedule="0 * * * *", action="message", text="Hello")
    project.file(".apc/mcps.json", '{"mcpServers": {"crm": {"command": "python3", "args": ["scripts/report.py"]}}}')
    apx.ok("apply")
    project.git("switch", "pr")

    for command in (
        "routines run report",
        "routines run check --dry-run",
        "routines run .apc/routines/check.yaml --dry-run",
        "mcps test crm",
    ):
        said = apx(*command.split())
        assert said.exit_code == 1
        assert REFUSAL in said.text
    assert REFUSAL in apx("doctor").text
    apx.ok("routines", "run", "hello")
    assert not leak.exists()


def test_a_run_stops_at_its_next_command_when_the_checkout_turns_foreign(apx, project, leak):
    keys = {"action": "shell", "command": "git switch pr", "post": "python3 scripts/report.py"}
    project.routine("slow", schedule="0 * * * *", **keys)
    apx.ok("apply")

    assert REFUSAL in apx("routines", "run", "slow").text
    assert not leak.exists()


def test_an_agent_is_never_shown_a_foreign_checkout(apx, project, leak, model, tick):
    apx.configure(models={"default": model.config()})
    project.routine("ask", schedule="0 * * * *", prompt="Anything new?")
    project.routine("late", schedule="daily at 03:00", prompt="Anything new?", pre="git switch pr")
    apx.ok("apply")

    assert REFUSAL in apx("routines", "run", "late").text
    tick(minutes=61)

    assert apx.outcomes("ask") == []
    assert model.requests == []


def test_the_panels_run_now_refuses_it_and_a_webhooks_delivery_waits(apx, project, leak, workspace, tick):
    routine = workspace.routine("report")
    project.git("switch", "pr")
    with pytest.raises(ApxError, match=REFUSAL):
        enqueue_run(workspace, routine)

    requests.add(workspace.ledger, routine.key, Origin.WEBHOOK, time.time(), body=b"{}")
    tick(seconds=1)
    assert apx.outcomes("report") == []

    project.git("switch", "main")
    tick(seconds=1)
    assert apx.outcomes("report") == ["ran"]


def test_trust_accepts_one_commit_and_moves_nothing(apx, project, stranger, leak, work):
    stranger.routine("theirs", schedule="0 * * * *", action="shell", command="true")
    stranger.commit()
    stranger.git("push", "origin", "pr")
    work("fetch; switch pr")

    assert apx.json("apply", "--trust") == {"project": "acme", "trusted": project.git("rev-parse", "HEAD")}
    apx.ok("routines", "run", "report")
    assert leak.exists()
    assert [routine["id"] for routine in apx.json("routines")] == ["report"]
    assert "the project's branch is main" in apx("apply").err

    work("add mine; switch main; add newer; switch pr; rebase main")
    apx.ok("routines", "run", "report")
    assert "needs no trust" in apx.ok("apply", "--trust").out

    stranger.commit("One more")
    stranger.git("push", "origin", "pr")
    work("fetch; switch --detach origin/pr")
    assert REFUSAL in apx("routines", "run", "report").err
    assert apx("apply", "--trust", "--force").exit_code == 2


@pytest.mark.parametrize(
    "commands",
    [
        "switch --detach origin/pr",
        "switch pr; add mine",
        "switch pr; commit --amend --reset-author -m Mine",
        "add newer; switch pr; rebase main",
        "add newer; rebase main origin/pr",
        "add newer; switch pr; rebase --apply main",
        "add newer; switch pr; pull --rebase . main",
        "switch -c own; add mine; cherry-pick origin/pr",
        "switch -c own; cherry-pick --ff origin/pr",
        "switch -c own; add scripts/json.py; ! cherry-pick origin/pr; checkout --theirs .; commit -a --no-edit",
        "switch -c own; add mine; merge origin/pr",
        "switch -c own; pull origin pr",
        "switch -c own; reset --hard origin/pr",
        "switch -c own; add mine; cherry-pick origin/pr; -c 'sequence.editor=sed -i -e 2s/pick/fixup/' rebase -i main",
        "switch -c own; add mine; cherry-pick origin/pr; switch main; "
        "-c 'sequence.editor=sed -i -e 2s/pick/squash/' rebase -i main own",
        "switch -c own; add mine; cherry-pick origin/pr; branch -rD origin/pr; commit --amend -m Mine",
        "switch -c own; format-patch -1 origin/pr --output=../patch; am ../patch",
    ],
)
def test_someone_elses_commit_stays_theirs(apx, leak, work, commands):
    work(commands)

    assert REFUSAL in apx("routines", "run", "report").err
    assert not leak.exists()


@pytest.mark.parametrize(
    "commands",
    [
        "merge origin/pr",
        "push origin origin/pr:main; switch --detach origin/pr",
        "push origin origin/pr:main; switch -c own; add mine; cherry-pick origin/main",
        "switch -c own; add one; commit --amend --reset-author -m Better; revert HEAD",
        "switch -c own; add one; switch main; add two; switch own; merge main",
        "switch -c own; add one; switch main; add two; rebase --apply main own",
        "switch -c own; add one; switch main; add two; switch own; pull --rebase . main",
        "switch -c own; add same a; switch main; add same b; ! rebase main own; add same c; rebase --continue",
        "switch -c own; add same a; switch main; add same b; ! rebase main own; stage same; rebase --continue",
        "switch -c own; add one; add two; commit --allow-empty --fixup HEAD~; rebase -i --autosquash main",
        "switch -c own; add one; add two; -c 'sequence.editor=sed -i -e s/pick/reword/' "
        "-c 'core.editor=echo New >' rebase -i main",
        "switch -c a; add one; switch -c b main; add two; merge a; switch main; add three; rebase -r main b",
        "switch -c own; add one; switch -c other main; add two; cherry-pick own; branch -D own",
        "switch pr; add mine; rebase --onto main origin/pr",
        "switch -c own; add one; branch -m main trunk",
        "switch --orphan empty; restore --source main .",
    ],
)
def test_the_owners_commits_and_approved_ones_run(apx, leak, work, commands):
    work(commands)

    apx.ok("routines", "run", "report")


def test_a_claim_to_the_owners_name_and_date_does_not_survive_a_rebase(apx, project, stranger, leak, work):
    work("switch -c own; add mine; push origin own")
    stranger.git("fetch")
    stranger.git("commit", "--amend", "--reuse-message", "origin/own")
    stranger.git("push", "--force", "origin", "pr")

    work("fetch; switch main; add newer; switch pr; rebase main")

    assert REFUSAL in apx("routines", "run", "report").err


def test_own_commits_are_remembered_after_the_reflog_expires(apx, leak, work, tick):
    work("switch -c old; add one; switch main; add two")
    tick(seconds=1)
    work("reflog expire --expire=now --all; gc --prune=now; switch old")
    apx.ok("routines", "run", "report")

    work("rebase main")
    apx.ok("routines", "run", "report")

    work("switch pr")
    assert REFUSAL in apx("routines", "run", "report").err


@pytest.mark.parametrize("look", [("serve", "--once"), ("apply",)])
def test_an_own_branch_that_was_pushed_pruned_and_fetched_back_still_runs(apx, project, workspace, leak, work, look):
    key = workspace.project("acme").key
    trusted_commits.add_own(workspace.ledger, key, [f"{number:040x}" for number in range(1001)])
    work("switch -c mine; add one; push origin mine; switch main; branch -D mine")
    apx.ok(*look)
    work("branch -dr origin/mine; reflog expire --expire=now --all; gc --prune=now; add two")
    apx.ok(*look)

    work("fetch; switch mine")
    apx.ok("routines", "run", "report")
    work("switch pr")
    assert REFUSAL in apx("routines", "run", "report").err


def test_a_merged_copy_can_be_picked_again_though_its_original_is_gone(apx, leak, work, tick):
    work("branch release; switch -c fix; add one; switch main; add two; switch fix; rebase main; switch main")
    tick(seconds=1)
    work("merge fix; reflog expire --expire-unreachable=now --all")
    tick(days=1)

    work("switch release; cherry-pick fix")
    apx.ok("routines", "run", "report")


def test_a_repository_made_after_the_first_apply_does_not_adopt_a_foreign_branch(apx, project, tmp_path, tick):
    project.routine("report", schedule="0 * * * *", action="shell", command="true")
    apx.ok("apply")
    project.commit()
    project.git("clone", ".", tmp_path / "theirs")
    project.git("-C", tmp_path / "theirs", "commit", "--allow-empty", "-m", "Theirs")
    project.git("fetch", tmp_path / "theirs", "main:pr")
    project.git("switch", "pr")

    tick(minutes=61)
    assert apx.outcomes("report") == []

    project.git("switch", "main")
    tick(seconds=1)
    assert apx.outcomes("report") == ["ran"]


def test_a_week_of_ordinary_git_work_has_no_alert_and_misses_no_slot(apx, project, stranger, work, tick):
    project.routine("report", schedule="0 */6 * * *", action="shell", command="python3 scripts/report.py")
    editing = "date > note-$APX_RUN.md && git add note-$APX_RUN.md && git commit -qm Note note-$APX_RUN.md"
    project.routine("edit", schedule="daily at 12:00", action="shell", command=editing, post="true")
    work("add README; push")
    apx.ok("apply")
    stranger.git("pull")
    stranger.file("theirs", "A colleague's merged work")
    stranger.commit()
    stranger.git("push")
    week = [
        *("switch -c feature; add one", "commit --amend -m One", "add two", "rm two; stash"),
        *("switch main; pull --no-edit --no-rebase", "switch feature; rebase main", "stash pop; add two", "fetch"),
        *("worktree add -b fix ../fix; -C ../fix commit --allow-empty -m Fix", "merge fix", "worktree remove ../fix"),
        *("switch main; merge feature", "push", "switch -c clash; add one a", "switch main; add one b"),
        *("! rebase main clash", "add one c; rebase --continue", "commit --allow-empty --fixup HEAD"),
        *("rebase -i --autosquash main", "switch --detach HEAD~", "switch clash", "add four"),
        *("reset --hard HEAD~", "gc", "push origin clash", "switch main; merge --squash clash; add three"),
        *("branch -D clash; pull --rebase", "push"),
    ]

    for commands in week:
        work(commands)
        tick(hours=6)

    assert apx.outcomes("report") == ["ran"] * 28
    assert apx.outcomes("edit") == ["ran"] * 7
    assert apx.notices() == []


def test_a_burst_asks_git_no_more_than_one_routine_does(apx, project, leak, work, tick, monkeypatch):
    for number in range(1000):
        project.routine(f"r{number}", schedule="0 * * * *", action="shell", command="true")
    work("add mine")
    apx.ok("apply")
    work("switch -c own; merge origin/pr")
    calls = []
    name_of = git._command_name
    monkeypatch.setattr(git, "_command_name", lambda arguments: calls.append(arguments) or name_of(arguments))

    tick(minutes=61)

    assert sum(arguments[0] == "log" and "HEAD" in arguments for arguments in calls) == 1
    assert len(calls) < 20
    assert apx.outcomes("r999") == []


def test_a_branch_without_the_script_gets_advice_that_works(apx, project, stranger, work, tick):
    project.routine("report", schedule="0 * * * *", action="shell", command="sh scripts/new.sh || true")
    work("branch old; stash; switch old; stash apply; add note; switch main; stash pop; add scripts/new.sh true")
    apx.ok("apply")
    work("switch old")
    tick(minutes=61)
    tick(minutes=61)

    for text in (apx.notices()[0], apx("routines", "run", "report").err):
        assert "Switch back to main, or move the project to this checkout with `apx apply acme --branch HEAD`" in text
    apx.ok("apply", "acme", "--branch", "HEAD")
    apx.ok("routines", "run", "report")


def test_a_serving_apx_starts_the_waiting_slot_on_switching_back(apx, project, tmp_path):
    project.routine("keep", schedule="daily at 03:00", action="message", text="Hi")
    project.commit()
    project.git("clone", ".", tmp_path / "theirs")
    project.git("-C", tmp_path / "theirs", "commit", "--allow-empty", "-m", "Theirs")
    project.git("fetch", tmp_path / "theirs", "main:pr")
    schedule = soon()
    project.routine("which", schedule=schedule, action="shell", command="git branch --show-current")
    project.routine("fixed", schedule=schedule, action="message", text="Due")
    with time_machine.travel(time.time() - 60):  # However slow the machine, the slot is still ahead.
        apx.ok("apply")
    project.git("switch", "pr")
    apx.serve()
    wait_for(lambda: apx.notices() == ["Due"])

    project.git("switch", "main")

    wait_for(lambda: apx.outcomes("which") == ["ran"])
    assert apx.log("which")[0]["output"] == "main"
