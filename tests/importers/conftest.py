import json

import pytest

from apx.spec.documents import read_document


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    home = tmp_path / "user"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    for name in ("HERMES_HOME", "HERMES_TIMEZONE", "OPENCLAW_STATE_DIR"):
        monkeypatch.delenv(name, raising=False)
    return home


class Importer:
    def __init__(self, apx, home):
        self.apx = apx
        self.home = home

    def file(self, path, content):
        path = self.home / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return path

    def __call__(self, tool, content):
        """Imports a file, and returns each job's outcome, with its routine's `keys` and its notes as one text."""
        return self.run(tool, self.file("source", content))

    def run(self, *arguments):
        outcomes = self.apx.json("import", *arguments)
        for outcome in outcomes:
            outcome["notes"] = "\n".join(outcome["notes"])
            if outcome["file"]:
                with open(outcome["file"], "rb") as file:
                    outcome["keys"] = read_document(file.read(), "a.yaml").data
        return outcomes


@pytest.fixture
def imports(apx, user_home):
    return Importer(apx, user_home)
