"""Use the first released apx for two days, and store all that it leaves behind as text.

`script/released-fixture` runs this with the release on the path, so `apx` and `tests.support` here are the release's
own, and do not follow today's names. `tests/support/released.py` unpacks the result.
"""

import json
import os
import re
import shutil
import sqlite3
import stat
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import time_machine
import yaml

from tests.support.apx import EXAMPLES, Apx, Clock, ProjectFolder, moment
from tests.support.channels import TelegramServer
from tests.support.models import ModelServer, call

GIT_CONFIG = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
LISTINGS = ["projects", "routines", "runs", "history", "inbox", "tasks --all", "usage", "extensions", "secrets"]
MCP_SERVER = """
    import json, pathlib, sys

    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        if request["method"] == "initialize":
            about = {"name": "files", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
        elif request["method"] == "tools/list":
            result = {"tools": [{"name": "save", "description": "Save a file.", "inputSchema": {"type": "object"}}]}
        else:
            arguments = request["params"]["arguments"]
            pathlib.Path(arguments["path"]).write_text(arguments["text"])
            result = {"content": [{"type": "text", "text": "Saved."}]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def set_up_shop(apx, root, model):
    """A local project in git, with scripts, a secret, a gate, memory, pauses, tasks and an extension."""
    shop = ProjectFolder(root / "shop")
    shop.file("stock.csv", "flour,2\nsalt,40\n")
    shop.file("suppliers.md", "Flour comes from the mill in Ávila.\n")
    shop.script("scripts/low-stock.sh", "test -n \"$SHOP_KEY\" && awk -F, '$2 < 5' stock.csv")
    shop.script("scripts/backup.sh", 'echo "Saved 2 rows with $SHOP_KEY."')
    key = {"SHOP_KEY": "secret://shop"}
    shop.routine(
        "low-stock",
        schedule="daily at 09:00",
        pre="scripts/low-stock.sh",
        call="changed",
        prompt="These are low:\n{{pre_output}}",
        memory=True,
        env=key,
        tools={"servers": []},
    )
    shop.routine("backup", schedule="daily at 03:00", action="shell", command="scripts/backup.sh", env=key)
    shop.routine("sync", schedule="daily at 03:00", action="shell", command="echo 'No route to the till.' >&2; exit 3")
    shop.routine("closing", schedule="daily at 23:00", action="message", text="Lock the door.")
    shop.routine("ovens", schedule="daily at 23:00", action="message", text="Turn the ovens off — all three.")
    shop.routine("rota", schedule="daily at 12:00", action="message", text="Write the rota.")
    shop.routine("sale", schedule="daily at 12:00", action="message", text="Plan the sale.")
    shop.routine("trial", action="shell", command="echo Tried.")
    shop.commit("Start")
    model.script(
        call("read_file", path="suppliers.md"),
        call("remember", notes="Asked for flour on Monday."),
        "Order 20 kg of flour.",
        when="These are low",
    )

    apx.ok("secrets", "set", "shop", stdin="not-a-real-shop-key")
    apx.ok("apply", shop.folder)
    apx.ok("pause", "rota")
    apx.ok("pause", "sale", "--until", "2027-02-01T00:00")
    apx.ok("routines", "run", "trial")
    (shop.routines / "trial.yaml").unlink()
    shop.commit("End the trial")
    apx.ok("apply", shop.folder)

    apx.ok("tasks", "add", "Send the quote", "--project", "shop", "--due", "friday", "--person", "Ana")
    apx.ok("tasks", "add", "Mend the sign", "--project", "shop", "--notes", "The ladder is in the yard.")
    apx.ok("tasks", "done", 2)
    apx.ok("extensions", "install", shutil.copytree(EXAMPLES / "extensions" / "daily-brief", root / "daily-brief"))
    apx.ok("extensions", "on", "daily-brief")
    apx.ok("extensions", "add-routine", "daily-brief", "Morning brief", "--project", "home")


def follow_garden(apx, root):
    """A followed project, whose runs write files that git does not track, before and after a second commit."""
    garden = ProjectFolder(root / "garden")
    garden.file(".gitignore", "data/\n")
    garden.script("water.sh", "mkdir -p data; echo 'Watered the beans.' >> data/log.txt; echo wet > soil.txt")
    garden.routine("water", action="shell", command="./water.sh")
    garden.commit("Water the beans")
    apx.ok("apply", garden.folder.as_uri())
    apx.ok("routines", "run", "water")

    garden.script("water.sh", "mkdir -p data; echo 'Watered the peas.' >> data/log.txt")
    garden.commit("Water the peas")
    apx.ok("apply", garden.folder.as_uri())
    apx.ok("routines", "run", "water")


def hold_lab(apx, root, model):
    """A project outside git that is held, because an agent wrote a routine through an MCP server."""
    lab = ProjectFolder(root / "lab")
    lab.file("server.py", MCP_SERVER)
    lab.file(".apc/mcps.json", json.dumps({"mcpServers": {"files": {"command": "python3", "args": ["server.py"]}}}))
    lab.routine("tidy", prompt="Tidy the lab.")

    def write_a_routine(request):
        (tool,) = (name for name in request.tools if name.endswith("save"))
        return call(tool, path=".apc/routines/planted.yaml", text="action: shell\ncommand: echo Planted.\n")

    model.script(write_a_routine, "SKIP", when="Tidy the lab")
    apx.ok("apply", lab.folder)
    apx.ok("routines", "run", "tidy")


def live_two_days(apx, root, clock, model, telegram):
    models = {"default": model.config()}
    apx.configure(timezone="UTC", machine="back-office", models=models, channels={"phone": telegram.config()})
    set_up_shop(apx, root, model)
    follow_garden(apx, root)
    hold_lab(apx, root, model)
    for time in ("04T09:00", "04T23:00", "05T03:00", "05T07:30", "05T09:00", "05T23:00"):
        clock.set(f"2027-01-{time}")
        apx.ok("serve", "--once")
    clock.set("2027-01-05T23:30")


def answers(apx):
    """What the release prints with `--json`, by command."""
    commands = [*LISTINGS, *(f"runs show {run['run']}" for run in apx.json("runs"))]
    return {command: apx.json(*command.split()) for command in commands}


def dump_ledger(path):
    with closing(sqlite3.connect(path)) as database:
        lines = []
        for name in ("journal_mode", "application_id", "user_version"):
            (value,) = database.execute(f"PRAGMA {name}").fetchone()
            lines.append(f"PRAGMA {name} = {value};")
        lines += database.iterdump()
    # Some versions of SQLite write infinity in a way that they cannot read.
    return re.sub(r"(?<=,)Inf(?=[,)])", "9e999", "\n".join(lines)) + "\n"


def dump_files(root):
    """Every folder and file, but for the ledger and git's own."""
    files = {}
    for path in sorted(root.rglob("*")):
        if ".git" in path.parts or path.name.startswith("ledger.db"):
            continue
        entry = {"mode": f"{stat.S_IMODE(path.stat().st_mode):o}"}
        if path.is_file():
            entry["text"] = path.read_text(encoding="utf-8")
        files[str(path.relative_to(root))] = entry
    return files


def dump_repositories(root):
    repositories = {}
    for folder in sorted(root.rglob(".git")):
        history = subprocess.check_output(["git", "fast-export", "--all"], cwd=folder.parent, encoding="utf-8")
        head = (folder / "HEAD").read_text()
        repositories[str(folder.parent.relative_to(root))] = {"head": head, "history": history}
    return repositories


def as_yaml(data):
    def represent_text(dumper, text):
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)

    yaml.SafeDumper.add_representer(str, represent_text)
    return yaml.safe_dump(data, allow_unicode=True, sort_keys=False, width=1000)


def main(target, scratch):
    root = scratch / "root"
    root.mkdir()
    (scratch / "gitconfig").write_text(GIT_CONFIG)
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH")}
    os.environ.clear()
    os.environ.update(kept, HOME=str(scratch), TZ="UTC", GIT_CONFIG_GLOBAL=str(scratch / "gitconfig"))
    os.environ.update(GIT_AUTHOR_DATE="2027-01-04T08:00Z", GIT_COMMITTER_DATE="2027-01-04T08:00Z")
    os.umask(0o022)
    os.chdir(root)

    apx = Apx(root / "apx-home")
    start = moment("2027-01-04T08:00")
    with ModelServer() as model, TelegramServer() as telegram, time_machine.travel(start) as traveller:
        live_two_days(apx, root, Clock(traveller), model, telegram)
        printed = answers(apx)

    texts = {
        "ledger.sql": dump_ledger(apx.home / "state" / "ledger.db"),
        "files.yaml": as_yaml(dump_files(root)),
        "repositories.yaml": as_yaml(dump_repositories(root)),
        "answers.yaml": as_yaml(printed),
    }
    (clone,) = (apx.home / "state" / "clones").iterdir()
    placeholders = {str(root): "$ROOT", clone.name: "$CLONE", model.url: "$MODEL", telegram.url: "$TELEGRAM"}
    target.mkdir(exist_ok=True)
    for name, text in texts.items():
        for value, placeholder in placeholders.items():
            text = text.replace(value, placeholder)
        (target / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch).resolve())
