"""What only looks like a credential must not become a secret, or stop a file."""

import pytest

from apx.spec.interpolation import is_literal_credential
from apx.system.typed_credentials import find_credentials


def found_in(text):
    return [text[start:end] for start, end, _ in find_credentials(text, random_too=True)]


@pytest.mark.parametrize(
    "command",
    [
        "ffmpeg -i in.mp4 -pass 1 out.mp4",
        "psql --no-password shop; ansible-playbook --ask-pass site.yml",
        "aws s3api get-object --key reports/daily.csv out.csv",
        "openssl req -key server.key; gpg --default-key ana@example.org",
        "sync --sort-key created_at --private-key id_ed25519 --auth kerberos",
    ],
)
def test_a_switch_a_file_or_a_column_is_no_credential(command):
    assert found_in(command) == []


def test_a_credential_by_its_name_may_look_like_a_host_or_a_number():
    assert found_in("COOKIE=abcdef.sig LICENSE_KEY=1234-5678-9012 ./sync") == ["abcdef.sig", "1234-5678-9012"]


def test_a_topic_that_is_a_plain_word_is_taken_with_its_host():
    assert found_in("curl ntfy.sh/backups https://ntfy.home.lan/alerts") == ["ntfy.sh/backups", "ntfy.home.lan/alerts"]


@pytest.mark.parametrize("name", ["DB_PASS", "MYSQL_PWD", "GITHUB_PAT", "X-Auth", "licenseKey", "db.password"])
def test_settings_and_imports_know_the_same_names(name):
    assert is_literal_credential(name, "/Zq7xK2mPv9LtR4wN8bYc3HdF6j")


def test_a_secret_that_is_an_address_stops_no_file_unless_it_holds_a_credential(apx, project):
    harmless = ["-1001234567890", "192.168.1.10", "nas.example.com:22", "ana@example.com", "https://shop.example/api"]
    leaks = ["postgres://ana:hunter2@db/shop", "https://shop.example/Zq7xK2mPv9LtR4wN", "Tr0ub4dor&3"]
    for number, value in enumerate(harmless + leaks):
        apx.ok("secrets", "set", f"s{number}", stdin=value)
        project.routine(f"r{number}", action="message", text=f"See {value}")

    refused = [problem["file"] for problem in apx.json("check")["problems"]]
    assert refused == [f".apc/routines/r{number}.yaml" for number in (5, 6, 7)]


def test_a_plan_masks_a_password_and_shows_a_column(apx, project):
    project.routine("job", action="shell", command="true", env={"DB_PASS": "hunter2hunter2", "SORT_KEY": "created_at"})

    shown = apx("diff").text
    assert "env.DB_PASS: [secret]" in shown
    assert "env.SORT_KEY: created_at" in shown


def test_an_import_leaves_a_stored_host_alone_and_names_a_password_that_is_a_word(apx, project, tmp_path):
    apx.ok("secrets", "set", "host", stdin="nas.example.com")
    (tmp_path / "jobs").write_text("0 3 * * * mysqldump -h nas.example.com -proot shop\n")

    assert "`crontab-password` is a plain word" in apx.ok("import", "crontab", str(tmp_path / "jobs")).text
    assert "-h nas.example.com" in (project.folder / ".apc/routines/mysqldump.yaml").read_text()
