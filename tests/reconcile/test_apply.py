import os
import shutil

import pytest

BACKUP = "# Nightly.\nschedule: daily at 03:00\naction: shell\ncommand: echo backed up\n"


def changes(apx, *arguments):
    return [(change["op"], change["kind"], change["id"]) for change in apx.json("diff", *arguments)["changes"]]


def test_diff_changes_nothing_and_apply_leaves_an_empty_diff(apx, project, clock):
    project.write("backup.yaml", BACKUP)

    assert apx("diff").out == (
        "acme\n+ routine backup        daily at 03:00, next Tue 5 Jan 03:00\n"
        "    schedule: daily at 03:00\n    action: shell\n    command: echo backed up\n"
        "1 to add, 0 to change, 0 to remove.\n"
    )
    assert apx("diff", "--exit-code").exit_code == 3
    assert [each["name"] for each in apx.json("projects")] == ["home"]
    assert "No `apx serve` is running" in apx.ok("apply").err
    assert apx("diff", "--exit-code").exit_code == 0
    assert apx.json("routines")[0]["next"] == "2027-01-05T03:00:00+00:00"


def test_comments_layout_and_the_files_format_are_no_change(apx, project):
    project.write("backup.yaml", BACKUP + "env: {A: 1, B: 2}")
    apx.ok("apply")
    (project.routines / "backup.yaml").unlink()
    project.write(
        "backup.json",
        '{"env": {"B": 2, "A": 1}, "command": "echo backed up", "action": "shell",'
        ' "schedule": "daily at 3am", "retries": 0}',
    )

    assert changes(apx) == []
    apx.ok("apply")
    assert len(apx.json("history")) == 1
    apx.ok("routines", "off", "backup")


def test_a_change_of_pace_is_forecast(apx, project):
    project.routine("prs", schedule="every 1h", action="shell", command="true")
    apx.ok("apply")
    project.routine("prs", schedule="every 5m", action="shell", command="true")

    assert "schedule: every 1h → every 5m     (168 → 2,016 runs a week)" in apx("diff").out


def test_the_forecast_has_tokens_where_there_is_history(apx, project, workspace):
    project.routine("prs", schedule="every 1h", action="shell", command="true")
    project.commit()
    apx.ok("apply")
    for _ in range(2):
        apx.ok("routines", "run", "prs")
    workspace.ledger.execute("UPDATE runs SET tokens = 535")
    project.routine("prs", schedule="every 5m", action="shell", command="true")

    for said in (apx("diff"), apx("diff", "--base", "HEAD")):
        assert "about 90k → 1.1M tokens, from its last 2 runs" in said.out


def test_a_command_is_shown_whole_with_control_characters_visible(apx, project):
    project.routine("sly", action="shell", command=f"echo ok\r\x1b[2K\u202e{'x' * 500}\nrm -rf y")

    out = apx("diff").out
    assert f"| echo ok\\r\\x1b[2K\\u202e{'x' * 500}\n      | rm -rf y" in out
    assert "\x1b" not in out


def test_a_server_is_shown_whole_but_for_a_credential_that_is_written_out(apx, project):
    project.file(
        ".apc/mcps.json",
        '{"mcpServers": {"crm": {"command": "crm", "args": ["-v"], "env": {"API_KEY": "hunter2-key"}}}}',
    )

    assert '+ server crm\n    command: crm\n    args: ["-v"]\n    env.API_KEY: [secret]\n' in apx.ok("apply").out
    assert "hunter2" not in apx("history").out


def test_the_plan_notes_what_will_not_work_and_still_applies(apx, project, clock):
    apx.configure(
        channels={"phone": {"type": "telegram", "token": "1:abcdefghi", "chat_id": 1, "api_url": "http://127.0.0.1:9"}}
    )
    project.routine("pills", schedule="daily at 23:00", action="message", text="Pills")
    project.routine(
        "late", schedule="once at 2026-01-01 10:00", action="shell", command="true", env={"K": "secret://k"}
    )
    project.routine("ask", agent="nobody", prompt="Hi")

    out = apx.ok("apply").out
    assert "23:00 is in quiet hours, so it will arrive at 07:30. Set `anchor: true`" in out
    assert "That time has passed" in out
    assert "apx secrets set k" in out
    assert "nobody" in out
    assert len(apx.json("routines")) == 3


@pytest.mark.parametrize("damage", ["", "<<<<<<< HEAD\n", "schedule: never\n", "unreadable", "twin"])
def test_a_damaged_file_keeps_its_last_good_version_and_the_rest_is_applied(apx, project, clock, damage):
    file = project.write("backup.yaml", BACKUP)
    apx.ok("apply")
    if damage == "unreadable":
        file.unlink()
        os.mkfifo(file)
    elif damage == "twin":
        project.write("backup.json", '{"prompt": "x"}')
    else:
        file.write_text(damage)
    project.routine("other", action="shell", command="true")

    said = apx("apply")
    clock.advance(days=1)
    apx.ok("serve", "--once")

    assert said.exit_code == 1
    assert ".apc/routines/backup.yaml:1: " in said.err
    assert [routine["id"] for routine in apx.json("routines")] == ["backup", "other"]
    assert apx.log("backup")[0]["output"] == "backed up"


def test_a_file_that_stays_invalid_for_ten_minutes_alerts_once(apx, project, clock):
    apx.ok("apply")
    project.write("bad.yaml", "promt: x")
    for minutes, alerts in ((0, 0), (9, 0), (2, 1), (60, 1)):
        clock.advance(minutes=minutes)
        apx.ok("serve", "--once")
        assert len(apx.notices()) == alerts
    assert "bad.yaml:1" in apx.notices()[0]


def test_leftovers_are_ignored_and_odd_names_work(apx, project):
    for name in (".x.yaml.swp", "x.yaml~", ".#x.yaml", "#x.yaml#", "x.yaml.orig", "README.md", "._x.yaml"):
        project.write(name, "[")
    project.write("Cafe\u0301 del día.YML", BACKUP)

    apx.ok("apply")

    assert [routine["id"] for routine in apx.json("routines")] == ["Café del día"]
    apx.ok("routines", "run", "acme/Café del día")


def test_a_routine_that_is_put_back_continues_its_history(apx, project):
    file = project.write("backup.yaml", BACKUP)
    apx.ok("apply")
    apx.ok("routines", "run", "backup")
    file.unlink()
    apx.ok("apply")
    assert (apx.json("routines"), apx.outcomes("backup")) == ([], ["ran"])
    project.write("backup.yaml", BACKUP)
    apx.ok("apply")

    assert apx.json("routines")[0]["history"] == ["ran"]
    assert [entry["op"] for entry in apx.json("history", "backup")] == ["add", "remove", "add"]


def test_a_script_edit_is_a_change_and_its_slot_waits_while_it_is_held(apx, project, clock):
    project.script("job.sh", "echo one")
    project.routine("job", schedule="daily at 09:00", action="shell", command="./job.sh")
    apx.ok("apply", "--manual")
    project.script("job.sh", "echo two")
    assert changes(apx) == [("change", "script", "job.sh")]
    assert "\n    - echo one\n    + echo two\n" in apx("diff").out
    assert "job.sh changed" in apx("routines", "run", "job").err

    for minutes, alerts in ((61, 0), (61, 1)):
        clock.advance(minutes=minutes)
        apx.ok("serve", "--once")
        assert (apx.log("job"), len(apx.notices())) == ([], alerts)
    apx.ok("apply")
    apx.ok("serve", "--once")

    assert [run["output"] for run in apx.log("job")] == ["two"]


def test_a_script_that_changes_in_the_middle_of_a_run_does_not_run(apx, project):
    project.script("after.sh", "true")
    project.routine("job", action="shell", command='echo touch ran >> "after$(echo .sh)"', post="./after.sh")
    apx.ok("apply")

    assert "after.sh changed" in apx("routines", "run", "job").err
    assert not (project.folder / "ran").exists()


def test_a_manual_project_changes_only_on_apply_until_it_is_made_auto(apx, project):
    apx.ok("apply", "--manual")
    project.write("a.yaml", BACKUP)
    apx.ok("serve", "--once")
    assert apx.json("routines") == []

    apx.ok("apply", "--auto")
    project.write("b.yaml", BACKUP)
    apx.ok("serve", "--once")
    assert [entry["via"] for entry in apx.json("history")] == ["watcher", "apply"]


def test_apply_outside_any_project_applies_them_all(apx, project, tmp_path, monkeypatch):
    apx.ok("apply")
    project.write("a.yaml", BACKUP)
    (apx.home / "home/.apc/routines/a.yaml").write_text(BACKUP)
    monkeypatch.chdir(tmp_path)

    apx.ok("apply")

    assert "acme/a, home/a" in apx("routines", "run", "a").err
    monkeypatch.chdir(project.routines)
    assert apx.json("routines", "run", "a")["project"] == "acme"


def test_a_second_folder_of_the_same_name_needs_a_name_and_a_moved_one_does_not(apx, project, tmp_path):
    project.write("a.yaml", BACKUP)
    apx.ok("apply")
    twin = shutil.copytree(project.folder, tmp_path / "elsewhere" / "acme")
    assert "--name" in apx("apply", twin).err
    apx.ok("apply", twin, "--name", "twin")
    apx.ok("projects", "rm", "twin")

    os.chdir(tmp_path)
    shutil.rmtree(project.folder)
    assert "No changes" in apx.ok("apply", twin).out
    assert [(each["name"], each["folder"]) for each in apx.json("projects")][1:] == [("acme", str(twin))]


def test_a_renamed_or_linked_folder_does_not_become_a_second_project(apx, project, tmp_path, monkeypatch):
    project.write("a.yaml", BACKUP)
    apx.ok("apply")
    monkeypatch.chdir(tmp_path)
    project.folder.rename("store")
    assert "add `--name acme`" in apx("apply", "store").err
    apx.ok("apply", "store", "--name", "acme")

    (tmp_path / "store").rename("shop")
    (tmp_path / "store").symlink_to("shop")
    apx.ok("apply", "store")

    assert [(each["name"], each["folder"]) for each in apx.json("projects")][1:] == [("acme", str(tmp_path / "shop"))]


@pytest.mark.parametrize(
    ("keys", "note"),
    [
        ({"pre": "date", "text": "{{last_run}}"}, "Did you mean `last_success`?"),
        ({"text": "Hi", "schedule": "every 7d", "max_silence": "1d"}, "shorter than the time between"),
        ({"text": "{{pre_output}}"}, "there is no `pre`"),
        ({"text": "Hi", "post": "echo {{pre_output}}"}, "$APX_PRE_OUTPUT"),
        ({"text": "Hi", "env": {"PATH": "~/bin"}}, "is not expanded"),
        ({"text": "Hi", "pre": "./missing.sh --all"}, "./missing.sh does not exist"),
    ],
)
def test_the_plan_notes_a_likely_slip(apx, project, keys, note):
    project.routine("job", action="message", **keys)
    assert note in apx.ok("diff").out


def test_check_needs_no_home_and_makes_none(apx, project):
    project.write("a.yaml", BACKUP)
    assert apx.ok("check").out == "1 routine, and no problems.\n"
    project.write("b.yaml", "prompt: x\nschedule: every 1m")

    assert apx("check").exit_code == 1
    assert apx.json("check")["problems"][0]["line"] == 2
    assert not apx.home.exists()


def test_a_project_with_too_many_routines_is_refused_before_any_is_read(apx, project):
    folder = os.open(project.routines, os.O_RDONLY)
    for number in range(50_001):
        os.close(os.open(f"{number}.yml", os.O_CREAT, dir_fd=folder))
    os.close(folder)

    assert apx("check").err == ".apc/routines:1: There are too many routines: the limit is 50,000 a project.\n"


def test_a_problem_does_not_quote_a_secret(apx, project):
    apx.ok("secrets", "set", "shop", stdin="very-private")
    project.routine("slip", action="shell", command="true", timeout="very-private")

    for command in ("diff", "apply", "status"):
        assert "`[secret]` is not a length of time" in apx(command).text


def test_a_hold_is_released_only_by_an_apply_that_names_the_project_or_is_run_in_it(
    apx, project, monkeypatch, tmp_path
):
    apx.ok("apply", "--manual")
    project.write("backup.yaml", BACKUP)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")

    for options in ([], ["--force"]):
        refused = apx("apply", *options)
        assert refused.exit_code == 1
        assert "Run `apx apply acme`." in refused.err
    assert apx.json("routines") == []
    apx.ok("apply", "acme")
    assert [routine["id"] for routine in apx.json("routines")] == ["backup"]
