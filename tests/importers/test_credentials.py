"""Credentials as they stand in people's crontabs. The keys here are made up."""

from pathlib import Path

import pytest

UUID = "5f1c2a9e-7b3d-4e8a-9c61-0d2f4b6a8e13"
COMMANDS = {
    "hunter2": [
        "mongodump -u admin -p {} --out dump",
        "docker login -u ana -p {} registry.example",
        "mosquitto_pub -h broker -P {} -t a -m b",
        "7z a -p{} a.7z docs",
        "zip -r -P {} a.zip docs",
        "curl -sSu ana:{} https://cloud.example",
        "lftp -u ana,{} ftp.example",
        "smbclient //nas/b -U ana\\%{} -c ls",
        "openssl enc -aes-256-cbc -pass pass:{} -in a",
        "echo {} | gpg --passphrase-fd 0 -c a",
        "sshpass -p '{}' rsync -a a nas:b",
        "RESTIC_PASSWORD={} restic backup docs",
        "DBPASS={} ./dump.sh",
        """curl -d '{{"password":"{}"}}' https://a.example""",
        "curl -H 'Cookie: session={}' https://a.example",
    ],
    "ana-backups": ["curl -d done ntfy.sh/{}", "ntfy publish {} done", "curl http://ha.lan:8123/api/webhook/{}"],
    "Xk3Lm9Qw2Z": ["curl 'https://kuma.lan/api/push/{}?status=up'", "curl https://nosnch.in/{}"],
    UUID: ["curl https://hc.lan/ping/{}/fail", "curl 'https://www.duckdns.org/update?token={}&ip='", "ping-check {}"],
    "Hq3v_Zk9XbT2mLw8RyPc5NfJ7dGs1AeU": ["wget https://shop.example/cron/{}", "git pull https://{}@git.example/a"],
    "wJalrXUtnFEMI/K7MDENG/bPxRfiCYq8Zr2LmX7v": ["./upload.sh {}"],
}


@pytest.mark.parametrize("value", COMMANDS)
def test_a_credential_is_known_by_its_program_its_address_or_its_randomness(imports, workspace, value):
    for command in COMMANDS[value]:
        # Each is imported alone, since one that is recognized would give the others away.
        [job] = imports("crontab", f"0 3 * * * {command.format(value)}")
        assert value not in Path(job["file"]).read_text(), command
        [name] = job["secrets"]
        assert value in workspace.secrets.get(name)
        workspace.secrets.remove(name)


def test_names_that_look_random_are_left_alone(imports):
    commands = [
        f"mount UUID={UUID} /mnt/{UUID}",
        "docker run -p 8080:80 app@sha256:9f8e7d6c5b4a39281706f5e4d3c2b1a0",
        "rsync -avzP backup-2024-01-31-full nas:HomeAssistantBackups2024",
        "aws s3 sync . s3://shop-backups-eu-west-1 --storage-class DEEP_ARCHIVE",
        "mysqldump -P3306 -p shop",
    ]
    jobs = imports("crontab", "".join(f"0 3 * * * {command}\n" for command in commands))
    assert [job["keys"]["command"] for job in jobs] == [f"cd ~\n{command}\n" for command in commands]


def test_a_credential_of_another_job_or_a_stored_one_is_known_anywhere(imports, apx, workspace):
    workspace.secrets.set("shop", "flour&water1")
    first = "# Uses hunter2025\n0 3 * * * echo hunter2025 'flour&water1' > out; true\n"
    jobs = imports("crontab", f"{first}0 4 * * * mysqldump -phunter2025 shop\n")

    text = Path(jobs[0]["file"]).read_text()
    assert ("hunter" in text, "flour" in text, "secret://shop" in text) == (False, False, True)
    apx.ok("routines", "run", jobs[0]["id"])
    assert (imports.home / "out").read_text() == "hunter2025 flour&water1\n"
    apx.ok("apply")
