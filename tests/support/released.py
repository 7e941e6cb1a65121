"""The `released` fixture: an `APX_HOME` and its projects, as the first released apx left them after two days of use.

Import the fixture into a test module or a conftest. It fills the home of the `apx` fixture, points its config at the
`model` and `telegram` fixtures, and sets `clock` to Tuesday 5 January 2027 at 23:30 UTC. The first command upgrades it.

- `shop` is local and in git. It has scripts, a secret, a `call: changed` gate with memory, pauses, a failing routine, a
  removed one, tasks, and two notices that are held for quiet hours.
- `garden` is followed, and is at its second commit. Its runs wrote `data/log.txt`, which git ignores, and `soil.txt`.
- `lab` is held, because an agent wrote the routine `planted` through an MCP server.
- `home` has a routine from the extension `daily-brief`, which is on.

`script/released-fixture` writes the stored files again, from the story in `tests/upgrade/make_released.py`.
"""

import hashlib
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

STORED = Path(__file__).parents[1] / "upgrade" / "released"


@dataclass
class Released:
    root: Path
    """The folder that holds `shop`, `lab`, and `garden`, which is the followed project's remote."""
    answers: dict
    """What the release printed with `--json`, by command."""


@pytest.fixture
def released(apx, clock, model, telegram):
    clock.set("2027-01-05T23:30")
    return unpack(apx.home.parent, model.url, telegram.url)


def unpack(root, model_url, telegram_url):
    """Write the home to `root / "apx-home"`, with its projects beside it."""
    # The release names a followed project's folder after its remote's address.
    clone = hashlib.sha256(f"file://{root}/garden#.".encode()).hexdigest()[:16]
    values = {"$ROOT": str(root), "$CLONE": clone, "$MODEL": model_url, "$TELEGRAM": telegram_url}

    for name, entry in _load("files.yaml", values).items():
        path = root / name
        if "text" in entry:
            path.write_text(entry["text"], encoding="utf-8")
        else:
            path.mkdir(exist_ok=True)
        path.chmod(int(entry["mode"], 8))

    for name, repository in _load("repositories.yaml", values).items():
        folder = root / name
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
        subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, check=True, input=repository["history"].encode())
        (folder / ".git" / "HEAD").write_text(repository["head"])
        subprocess.run(["git", "reset", "--quiet"], cwd=folder, check=True)

    with closing(sqlite3.connect(root / "apx-home" / "state" / "ledger.db")) as database:
        database.executescript(_read("ledger.sql", values))
    return Released(root, _load("answers.yaml", values))


def _read(name, values):
    text = (STORED / name).read_text(encoding="utf-8")
    for placeholder, value in values.items():
        text = text.replace(placeholder, value)
    return text


def _load(name, values):
    return yaml.safe_load(_read(name, values))
