import os
import subprocess

import pytest

CRONTAB = """\
# Edit this file to set up jobs.
#
# m h  dom mon dow   command
MAILTO=ana@example.com
GREETING = "  good morning "

# Nightly backup
# Copies the shop's books.
30 2 * * *\t/opt/shop/backup.sh --to /mnt/nas/$(date +\\%F)
CRON_TZ='Europe/Lisbon'
# 0 4 * * * /opt/shop/old.sh
@weekly cd /srv && flock -n /tmp/t.lock python3 tidy.py
@reboot /opt/shop/start.sh
61 * * * * true
"""


def test_a_crontab_becomes_routines_that_are_off_and_every_job_is_accounted_for(imports, apx):
    backup, tidy, reboot, invalid = imports("crontab", CRONTAB)

    assert backup["keys"] == {
        "name": "Nightly backup",
        "description": "Copies the shop's books.",
        "enabled": "false",
        "schedule": "30 2 * * *",
        "action": "shell",
        "command": "cd ~\n/opt/shop/backup.sh --to /mnt/nas/$(date +%F)\n",
        "timeout": "1d",
        "catch_up": "3h",
        "env": {"GREETING": "  good morning "},
    }
    assert "`MAILTO` is dropped" in backup["notes"]
    assert (tidy["id"], tidy["keys"]["timezone"]) == ("tidy", "Europe/Lisbon")
    assert (reboot["status"], reboot["place"][-3:]) == ("skipped", ":13")
    assert "`61` is not a cron minute" in invalid["notes"]
    assert {each["id"]: each["enabled"] for each in apx.json("routines")} == {"nightly-backup": False, "tidy": False}
    assert (imports.home / "source").read_text() == CRONTAB


def test_importing_again_makes_no_copies_even_of_a_routine_that_was_edited_or_moved(imports, apx, project):
    backup, tidy, *_ = imports("crontab", CRONTAB)
    apx.ok("apply")
    apx.ok("routines", "on", "nightly-backup")
    os.rename(tidy["file"], project.routines / "renamed.yaml")

    again = imports.run("crontab", imports.file("other", "5 5 * * * tidy\n" + CRONTAB), "--project", "home")

    assert backup["file"] == str(project.routines / "nightly-backup.yaml")
    assert [each["status"] for each in again[:3]] == ["imported", "already imported", "already imported"]


def test_a_file_of_the_same_name_is_never_replaced(imports, project):
    mine = project.write("tidy.yaml", "prompt: Mine\n")
    jobs = imports("crontab", "1 * * * * tidy\n2 * * * * tidy\n3 * * * * python3 -c 'print(1)'\n")
    names = {each["id"]: each["keys"]["name"] for each in jobs}
    assert names == {"tidy-2": "tidy 2", "tidy-3": "tidy 3", "line-3": "line 3"}
    assert mine.read_text() == "prompt: Mine\n"


@pytest.mark.parametrize(
    ("line", "command", "stdin"),
    [
        ("false; echo went on > out", None, ""),
        ("cat gone | sort && echo sorted > out", None, ""),
        ("echo 'a\\nb' {c,d} > out", None, ""),
        ("x=$(cat gone); pwd > out", None, ""),
        ('echo "$GREETING" $LITERAL > out # why', None, ""),
        ("date -d @0 +\\%Y > out", "date -d @0 +%Y > out", ""),
        ("cat > out%Dear Ana,%%it's 5\\% off", "cat > out", "Dear Ana,\n\nit's 5% off\n"),
        ("""echo --password='p$s w' "Bearer Abcdefgh1" 'x://u:hunter22@h' > out""", None, ""),
        ("""PGPASSWORD=a\\$bcd sh -c 'echo $PGPASSWORD "$(echo token=abcdefgh)"' > out; true""", None, ""),
        ("""echo "$(echo 'api_key=abcdefghi')" > out""", None, ""),
    ],
)
def test_a_command_does_what_it_did_under_cron(imports, apx, line, command, stdin):
    env = {"GREETING": " hi ", "LITERAL": "$HOME/bin", "PATH": os.environ["PATH"], "TZ": "UTC"}
    subprocess.run(["sh", "-c", command or line], input=stdin.encode(), cwd=imports.home, env=env, check=True)
    out = imports.home / "out"
    expected = out.read_text()
    out.unlink()

    [job] = imports("crontab", f"GREETING=' hi '\nLITERAL=$HOME/bin\n0 3 * * * {line}\n")
    apx.ok("routines", "run", job["id"])

    assert out.read_text() == expected


@pytest.mark.parametrize(
    "text",
    [
        "API_TOKEN=S3cretValue\n0 3 * * * sync",
        'DB_PASS = "S3cretValue"\n# The password is S3cretValue\n0 3 * * * sync',
        "DATABASE_URL=postgres://shop:S3cretValue@db/shop\n0 3 * * * sync",
        "0 3 * * * mysqldump -u root -pS3cretValue shop",
        "0 3 * * * curl -u ana:S3cretValue https://example.com",
        "0 3 * * * curl -H 'Authorization: Bearer S3cretValue' https://example.com",
        "0 3 * * * curl -H 'X-Api-Key: S3cretValue' https://example.com",
        "0 3 * * * curl 'https://example.com/?a=1&token=S3cretValue&b=2'",
        "0 3 * * * curl https://api.telegram.org/bot1234567:S3cretValue012345678901234567890123/getMe",
        "0 3 * * * upload --token S3cretValue",
        "0 3 * * * login%password=S3cretValue",
    ],
)
def test_a_credential_goes_to_a_secret_and_into_no_file_or_report(imports, workspace, text):
    [job] = imports("crontab", text)

    assert "S3cretValue" in workspace.secrets.get(job["secrets"][0])
    assert f"secret://{job['secrets'][0]}" in str(job["keys"]["env"])
    assert "s3cretvalue" not in str(job).lower()


def test_what_only_looks_like_a_credential_is_left_alone(imports):
    command = 'sort --key=2 a | send --token "$TOKEN" --password-file=/etc/p; mkdir -p b'
    [job] = imports("crontab", f"SSH_KEY=/home/ana/.ssh/id\nMONKEY=bananarama\n0 3 * * * {command}")
    assert (job["secrets"], command in job["keys"]["command"]) == ([], True)


def test_a_secret_that_has_the_name_already_is_kept(imports, workspace):
    workspace.secrets.set("crontab-token", "mine-mine")
    jobs = imports("crontab", "TOKEN=first-one\n1 * * * * a\n2 * * * * b\nTOKEN=second-one\n3 * * * * c\n")

    values = [workspace.secrets.resolve(job["keys"]["env"]["TOKEN"]) for job in jobs]
    assert values == ["first-one", "first-one", "second-one"]
    assert workspace.secrets.get("crontab-token") == "mine-mine"


def test_a_command_that_cron_cut_short_is_skipped_with_the_fix(imports):
    [job] = imports("crontab", "0 3 * * * tar cf backup-$(date +%F).tar shop\n")
    assert (job["status"], "Write each as `\\%`" in job["notes"]) == ("skipped", True)


def test_a_system_crontab_has_a_user_before_each_command(imports):
    imports.file("cron.d/shop", "0 3 * * * baker /opt/bake.sh\n")
    imports.file("cron.d/shop.dpkg-old", "0 4 * * * baker /opt/old.sh\n")
    [job] = imports.run("crontab", imports.home / "cron.d")
    assert (job["keys"]["command"], "ran as baker" in job["notes"]) == ("cd ~\n/opt/bake.sh\n", True)


def test_times_stay_in_the_machines_zone_when_the_config_has_another(imports, apx):
    apx.configure(timezone="Asia/Tokyo")
    [job] = imports("crontab", "0 3 * * * backup\n")
    assert job["keys"]["timezone"] != "Asia/Tokyo"


def test_with_no_path_the_users_own_crontab_is_read(imports, monkeypatch):
    imports.file("bin/crontab", "#!/bin/sh\n[ \"$1\" = -l ] && echo '*/90 * * * * poll'\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{imports.home / 'bin'}:{os.environ['PATH']}")
    [job] = imports.run("crontab")
    assert (job["id"], job["schedule"]) == ("poll", "*/60 * * * *")


def test_a_file_with_no_job_that_can_be_taken_is_a_failure(imports, apx):
    said = apx("import", "crontab", imports.file("notes", "Dear diary\n"))
    assert (said.exit_code, "notes:1" in said.out) == (1, True)
